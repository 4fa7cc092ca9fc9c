"""Text made fit for a line, a database or a terminal."""

from __future__ import annotations


def one_line(text: str, chars: int) -> str:
    """Mask credentials first: half a key is not recognisable."""
    line = " ".join(text.split())
    return line if len(line) <= chars else f"{line[:chars]}…"


def storable(text: str, errors: str = "replace") -> str:
    """Bytes that are not UTF-8 reach us as lone surrogates, which SQLite refuses."""
    return text.encode("utf-8", errors).decode()


def printable(text: str) -> str:
    """With control characters spelled out, so that stored text cannot steer a terminal."""
    return "".join(c if _is_harmless(c) else ascii(c)[1:-1] for c in text.replace("\r\n", "\n"))


def _is_harmless(character: str) -> bool:
    return character in "\n\t" or " " <= character <= "~" or character >= "\xa0"
