"""Text made fit for a line, a database or a terminal."""

from __future__ import annotations

import re


def one_line(text: str, chars: int) -> str:
    """Shorten a text to one line. Mask it first, since half a key is not recognisable."""
    line = " ".join(text.split())
    return line if len(line) <= chars else f"{line[:chars]}…"


def both_ends(text: str, chars: int) -> str:
    """Shorten a text by leaving out its middle. Mask it first, as for `one_line`."""
    if len(text) <= chars:
        return text
    head, tail = text[: chars // 2], text[len(text) - chars // 2 :]
    # Half a word could read as another, so it goes too, unless the text has hardly any spaces.
    head, tail = re.sub(r" \S{0,30}\Z", "", head), re.sub(r"\A\S{0,30} ", "", tail)
    return f"{head} […] {tail}"


def storable(text: str, errors: str = "replace") -> str:
    """Replace lone surrogates, which stand for bytes that are not UTF-8. SQLite refuses them."""
    return text.encode("utf-8", errors).decode()


def printable(text: str) -> str:
    """Spell out control characters, so that stored text cannot steer a terminal."""
    return "".join(c if _is_harmless(c) else ascii(c)[1:-1] for c in text.replace("\r\n", "\n"))


def _is_harmless(character: str) -> bool:
    return character in "\n\t" or " " <= character <= "~" or character >= "\xa0"
