"""Token estimates without a tokenizer. The governor corrects them from the provider's usage.

A tokenizer cuts text into words, numbers and runs of punctuation, and cuts unfamiliar words again.
Counting those signs takes a few passes in C. `python -m testbed.token_fit` fits their weights to
o200k, and measures the result.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from string import ascii_letters, ascii_lowercase, ascii_uppercase, digits, punctuation

from .message import Message

_TOKENS_PER_IMAGE = 1_600
_TOKENS_PER_ENVELOPE = 8
_SAMPLES, _SAMPLE_CHARS = 24, 500
_REMEMBERED = 50_000


def _classes(**members: Iterable[int] | str) -> bytes:
    """Build a table that turns each byte into its class's name, and any other into a space."""
    table = bytearray(b" " * 256)
    for name, chosen in members.items():
        for byte in chosen.encode() if isinstance(chosen, str) else chosen:
            table[byte] = ord(name)
    return bytes(table)


_SIGNS = punctuation + "".join(map(chr, [*range(9), *range(14, 32)]))
_HIGH = range(128, 256)
_DIGITS = _classes(d=digits)
_REPEATS = re.compile(r"(\D)\1{3,}")

Weights = dict[bytes, dict[str, float]]
"""For each way of classing bytes, the tokens that each occurrence of a pattern adds."""

ASCII_WEIGHTS: Weights = {
    _classes(a=ascii_lowercase, A=ascii_uppercase, d=digits, p=_SIGNS, n="\r\n", t="\t", x=_HIGH): {
        "a": 0.1, "A": 0.24, "p": 0.33, "n": 0.4, "t": 1.07, " d": 1.25, "  ": 0.86, "p ": 0.5,
        "dp": 0.63, "dn": 1.03, "da": 0.34,
    },
    _classes(a=[*ascii_letters.encode(), *_HIGH]): {" a": 0.3},
    _classes(a=ascii_letters): {" a": 0.17},
    # Clusters, open endings and rare letters mark random strings and languages other than English.
    _classes(c=ascii_letters, v="aeiouyAEIOUY"): {"cccc": 2.42, "v ": 0.24},
    _classes(k="jkzJKZ", q="qxQX"): {"k": 1.14, "q": 0.21},
}  # fmt: skip
SCRIPT_WEIGHTS: Weights = {
    # The first byte of a character in UTF-8 tells its script.
    _classes(
        L=range(0xC2, 0xCE),  # accented Latin
        G=range(0xCE, 0xD0),  # Greek
        C=range(0xD0, 0xD4),  # Cyrillic
        H=range(0xD4, 0xD8),  # Armenian, Hebrew
        A=range(0xD8, 0xE0),  # Arabic
        I=range(0xE0, 0xE2),  # Indic, Thai, Georgian, Vietnamese
        S=[0xE2, 0xEE, 0xEF],  # symbols
        J=[0xE3],  # kana
        Z=range(0xE4, 0xEA),  # Han
        K=range(0xEA, 0xEE),  # Hangul
        E=range(0xF0, 0xF8),  # emoji
        x=range(0x80, 0xC0),  # the bytes that follow
    ): {
        "L": 0.6, "G": 0.38, "C": 0.15, "H": 0.41, "A": 0.32, "I": 0.36, "S": 1.32, "J": 0.67,
        "Z": 0.84, "K": 0.64, "E": 1.7, " C": 0.56,
    },
    # The second byte tells the scripts that o200k hardly knows, and spells out byte by byte.
    _classes(
        A=[0xE0], B=[0xE1], T=[0xDE], e=range(0x88, 0x9A), o=[0xAC, 0xAD], t=range(0xBA, 0xC0)
    ): {"Be": 1.7, "At": 1.2, "Ao": 0.7, "T": 1.7},  # Ethiopic, Lao and Tibetan, Odia, Thaana
    # Other languages in Cyrillic cost more than Russian, which has little use for these letters.
    bytes(range(256)): {"\u0456": 1.63, "\u044a": 3.84},
}  # fmt: skip

_known: dict[int, int] = {}
"""By hash, so that it keeps no text alive. Every request counts the same messages again."""


def text_tokens(text: str) -> int:
    if (tokens := _known.get(key := hash(text))) is None:
        if len(_known) >= _REMEMBERED:
            _known.clear()
        sample = _sample(text)
        tokens = _known[key] = round(weigh(sample) * len(text) / len(sample)) if text else 0
    return tokens


def message_tokens(message: Message) -> int:
    tokens = _TOKENS_PER_ENVELOPE + text_tokens(message.text)
    for call in message.calls:
        tokens += 2 * _TOKENS_PER_ENVELOPE + text_tokens(call.name) + text_tokens(call.arguments)
    return tokens + len(message.images) * _TOKENS_PER_IMAGE + message.reasoning_chars // 4


def chars_within(text: str, tokens: int) -> int:
    """Return how many characters of this text make that many tokens, on average."""
    return len(text) * max(tokens, 0) // max(text_tokens(text), 1)


def largest_within(most: int, cost: Callable[[int], int], tokens: int) -> int:
    """Return the largest number up to `most` whose cost fits, or 0. The cost grows with it."""
    return bisect_right(range(1, most + 1), tokens, key=cost)


def weigh(text: str) -> float:
    plain, runs = _REPEATS.subn(r"\1", text)  # a rule or an indent is about one token
    data = b" " + plain.encode("utf-8", "surrogatepass")
    numbers = data.translate(_DIGITS).replace(b"ddd", b"d ").count(b" d")  # three digits to each
    tokens = numbers + runs / 2 + (len(text) - len(plain)) / 24
    for weights in (ASCII_WEIGHTS,) if text.isascii() else (ASCII_WEIGHTS, SCRIPT_WEIGHTS):
        for table, patterns in weights.items():
            classed = data.translate(table)
            for pattern, weight in patterns.items():
                tokens += weight * classed.count(pattern.encode())
    return tokens


def _sample(text: str) -> str:
    if len(text) <= _SAMPLES * _SAMPLE_CHARS:
        return text
    starts = (n * (len(text) - _SAMPLE_CHARS) // (_SAMPLES - 1) for n in range(_SAMPLES))
    return "".join(text[start : start + _SAMPLE_CHARS] for start in starts)
