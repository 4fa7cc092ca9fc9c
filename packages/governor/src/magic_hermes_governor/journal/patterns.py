"""Find an erased text however it is spaced or encoded, without keeping the text.

A text is read twice: as it is, and with its escapes undone. Each reading is reduced to the
characters that count, and a pattern holds the length of its own reduction, salted hashes, and one
character at which to try them.
"""

from __future__ import annotations

import base64
import hashlib
import html
import json
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import Literal, NamedTuple

from ..language.words import UNSPACED
from ..regex import lazy_pattern

Form = Literal["words", "letters", "base64", "literal"]
"""How a pattern compares. Case never counts, and only `base64` may match part of a word.

`words`: the same words and punctuation, with any spacing between them.
`letters`: the same letters and digits. Only a long text is unmistakable by those alone.
`base64`: a part of the text's encoding.
`literal`: the very characters. Journals of format 7 have these.
"""
Stretch = tuple[int, int]

_HEAD_CHARS = 32
_UNMISTAKABLE_LETTERS = 10
_LEAST_ENCODED_BYTES = 6
_LONG_LITERAL = 12
_CONTEXT_CHARS = 32
_COMMONEST_FIRST = ' etaoinsrhldcu\n.,0mfp1gw2yb"_-/:3456789vkxjqz'
_LOOKALIKES = dict(zip("‘’‚“”„‐‑‒–—−İı", "'''\"\"\"------ii", strict=True))
_SPACED_LETTER = rf"[^\W_{UNSPACED}\u1100-\u11ff]"  # the last range is decomposed Hangul
_IDLE_SPACE = lazy_pattern(rf"(?<!{_SPACED_LETTER}) | (?!{_SPACED_LETTER})")
_DECIMAL_POINT = lazy_pattern(r"(?<=\d)\.(?=\d)")
_MARGIN = r"(?:[ \t]*(?:\d+[|→\t]|[>#*]|//))"  # a line's number, or its mark as a quote or comment
_ESCAPE = lazy_pattern(
    rf"""\\\\*(?: u001b\[[\d;]*[mK] | u[dD][89abAB]\w\w\\+u[dD][c-fC-F][0-9a-fA-F]{{2}}
                | u[0-9a-fA-F]{{4}} | n{_MARGIN}* | [rt"'/] )?
      | %(?:25)*(?: [0-7][0-9a-fA-F] | [c-fC-F][0-9a-fA-F](?:%(?:25)*[89abAB][0-9a-fA-F])+ )
      | =[C-F][0-9A-F](?:=[89AB][0-9A-F])+
      | &(?:amp;)*\#?\w{{1,10}};
      | </?[a-z]{{1,6}}[ ]?/?>
      | \x1b\[[\d;]*[mK]
      | \n{_MARGIN}+
      | \+(?<=\w\+)(?=\w)""",
    re.VERBOSE,
)


class _Table(dict[int, str]):
    """A table for `str.translate` that folds case and look-alikes, and drops what is not kept."""

    def __init__(self, is_kept: Callable[[str], bool]) -> None:
        self._is_kept = is_kept

    def __missing__(self, code: int) -> str:
        plain = unicodedata.normalize("NFKD", _LOOKALIKES.get(chr(code), chr(code))).casefold()
        visible = (char for char in plain if unicodedata.category(char) != "Cf")
        self[code] = kept = "".join(filter(self._is_kept, visible))
        return kept


_EVERYTHING = _Table(lambda char: True)
_NO_SPACES = _Table(lambda char: not char.isspace())
_TABLES = {"words": _NO_SPACES, "base64": _NO_SPACES, "letters": _Table(str.isalnum)}


class Pattern(NamedTuple):
    anchor: int
    position: int
    """Where the anchor is in the reduced text. -1 if it must be a whole string."""
    length: int
    salt: bytes
    """Shared by the patterns of one erasure."""
    head: bytes
    whole: bytes
    form: Form = "literal"

    @classmethod
    def of(cls, text: str, form: Form, salt: bytes) -> Pattern:
        reduced = _reduced(text, form)
        head = reduced[:_HEAD_CHARS]
        rarest = max(head, key=lambda char: _COMMONEST_FIRST.find(char) % 100)
        hashes = _hash(head, salt), _hash(_canonical(text, form), salt)
        return cls(ord(rarest), head.index(rarest), len(reduced), salt, *hashes, form)

    def is_all_of(self, text: str) -> bool:
        if self.form == "literal" and len(text) != self.length:
            return False
        return _hash(_canonical(text, self.form), self.salt) == self.whole

    def starts(self, reduced: str, known: str | None) -> Iterator[int]:
        """Yield where it may be in a reduced text. Its own reduction, if `known`, is quicker."""
        if self.position < 0:
            yield from [0] if len(reduced) == self.length else []
            return
        sought, offset = (known, 0) if known else (chr(self.anchor), self.position)
        head = min(self.length, _HEAD_CHARS)
        at = reduced.find(sought, offset)
        while 0 <= (start := at - offset) <= len(reduced) - self.length:
            if known or _hash(reduced[start : start + head], self.salt) == self.head:
                yield start
            at = reduced.find(sought, at + 1)

    @property
    def needs_whole_words(self) -> bool:
        """A long literal may be part of a key, whose erasure an upgrade must not take back."""
        return self.length < _LONG_LITERAL if self.form == "literal" else self.form != "base64"


def patterns_of(text: str, salt: bytes) -> dict[Pattern, str]:
    """Return the patterns that find a text, each with the reduction that it stands for."""
    spellings: set[tuple[str, Form]] = {(part, "base64") for part in _base64_parts(text)}
    for spelling in {text, unescaped(text)}:
        is_long = len(_reduced(spelling, "letters")) >= _UNMISTAKABLE_LETTERS
        if is_long:
            spellings.add((spelling, "letters"))
        if not (is_long and spelling[0].isalnum() and spelling[-1].isalnum()):
            spellings.add((spelling, "words"))
    reduced = {(each, form): _reduced(each, form) for each, form in spellings}
    return {Pattern.of(*key, salt): known for key, known in reduced.items() if len(known) > 2}


def matches(
    text: str, patterns: Iterable[Pattern], known: Mapping[Pattern, str]
) -> Iterator[tuple[Stretch, bool]]:
    """Yield each stretch that a pattern matches, and whether it counts: part of a word does not."""
    plain = unescaped(text)
    for reading in [_Reading(text, text), *([_Reading(text, plain)] if plain != text else [])]:
        for pattern in patterns:
            if pattern.form != "literal" or reading.plain is text:
                for stretch in reading.find(pattern, known.get(pattern)):
                    yield stretch, not pattern.needs_whole_words or is_whole(text, *stretch)


def is_whole(text: str, start: int, stop: int) -> bool:
    """Tell whether a stretch begins and ends with a word or a number, and not inside one."""
    inside = unescaped(text[start:stop]) or " "
    before = unescaped(text[max(start - _CONTEXT_CHARS, 0) : start])[::-1]
    after = unescaped(text[stop : stop + _CONTEXT_CHARS])
    return not _goes_on(inside[0], before) and not _goes_on(inside[-1], after)


def unescaped(text: str) -> str:
    """Undo the escapes of JSON, URLs, HTML and mail, and drop colours and the margins of lines."""
    return _ESCAPE.sub(lambda escape: _meaning(escape[0]), text)


def lowered(text: str) -> str:
    """Return the text in lower case, with each character in its place."""
    return text.lower() if text.isascii() else text.replace("İ", "i").lower().replace("ς", "σ")


class _Reading:
    """One reading of a text, which traces a match back to the text's own characters."""

    def __init__(self, text: str, plain: str) -> None:
        self._text, self.plain = text, plain
        self._reduced: dict[Form, str] = {}
        self._ends: dict[Form, list[int]] = {}

    def find(self, pattern: Pattern, known: str | None) -> Iterator[Stretch]:
        form = "words" if pattern.form == "base64" else pattern.form  # they are reduced alike
        if form not in self._reduced:
            self._reduced[form] = _reduced(self.plain, form)
        for at in pattern.starts(self._reduced[form], known):
            start, stop = self._in_plain(form, at, at + pattern.length)
            if pattern.is_all_of(self.plain[start:stop]):
                yield self._in_text(start)[0], self._in_text(stop - 1)[1]

    def _in_plain(self, form: Form, start: int, stop: int) -> Stretch:
        if form == "literal":
            return start, stop
        if form not in self._ends:
            kept = map(_TABLES[form].__getitem__, map(ord, self.plain))
            self._ends[form] = list(accumulate(map(len, kept)))
        start, last = (bisect_right(self._ends[form], at) for at in (start, stop - 1))
        while form == "letters" and _is_accent(self.plain[last + 1 : last + 2]):
            last += 1
        return start, last + 1

    def _in_text(self, at: int) -> Stretch:
        """Return the stretch of the text from which one character of the reading came."""
        count = bisect_right(self._escapes, at, key=lambda escape: escape[0][0])
        if not count:
            return at, at + 1
        (_, plain_stop), written = self._escapes[count - 1]
        shifted = written[1] + at - plain_stop
        return written if at < plain_stop else (shifted, shifted + 1)

    @cached_property
    def _escapes(self) -> list[tuple[Stretch, Stretch]]:
        """List where each escape is in the reading, and in the text."""
        found, shift = [], 0
        for escape in _ESCAPE.finditer(self._text) if self.plain is not self._text else ():
            start, size = escape.start() + shift, len(_meaning(escape[0]))
            found.append(((start, start + size), escape.span()))
            shift += size - len(escape[0])
        return found


@lru_cache(maxsize=4_096)
def _meaning(escape: str) -> str:
    if escape[0] == "&":
        return html.unescape(re.sub(r"^&(?:amp;)+(?=.)", "&", escape))
    if escape[0] in "%=":
        return bytes.fromhex(re.sub(r"%(?:25(?=..))*|=", "", escape)).decode(errors="replace")
    if escape[0] != "\\":
        return "" if escape[0] == "\x1b" else " "
    rest = escape.lstrip("\\")
    if rest.startswith("u001b["):
        return ""
    if re.fullmatch(r"u[0-9a-fA-F]{4}(\\+u.{4})?", rest):
        return str(json.loads('"' + re.sub(r"\\+", r"\\", escape) + '"'))
    return " " if rest.startswith(("n", "r", "t")) else rest or "\\"


def _reduced(text: str, form: Form) -> str:
    return lowered(text) if form == "literal" else text.translate(_TABLES[form])


def _canonical(text: str, form: Form) -> str:
    """Return what two matching texts have in common: the reduction, and the breaks that count."""
    if form == "words":
        return _IDLE_SPACE.sub("", " ".join(text.translate(_EVERYTHING).split()))
    if form == "letters":
        return ".".join(_reduced(part, form) for part in _DECIMAL_POINT.split(text))
    return _reduced(text, form)


def _base64_parts(text: str) -> Iterator[str]:
    """Yield the part of its encoding that depends on no neighbour, at each of three offsets."""
    data = text.encode("utf-8", "surrogatepass")
    for offset in range(3) if len(data) >= _LEAST_ENCODED_BYTES else ():
        encoded = base64.b64encode(bytes(offset) + data).decode()
        yield encoded[(0, 2, 3)[offset] : (offset + len(data)) * 4 // 3]


def _goes_on(edge: str, beyond: str) -> bool:
    if edge.isdecimal() and beyond[:1] == "." and beyond[1:2].isdecimal():
        return True
    return all(re.match(_SPACED_LETTER, char) or _is_accent(char) for char in (edge, beyond[:1]))


def _is_accent(char: str) -> bool:
    is_mark = bool(char) and unicodedata.category(char) in ("Mn", "Mc")
    return is_mark and not re.match(f"[{UNSPACED}\ufe00-\ufe0f]", char)


def _hash(text: str, salt: bytes) -> bytes:
    return hashlib.blake2s(salt + text.encode("utf-8", "surrogatepass"), digest_size=8).digest()
