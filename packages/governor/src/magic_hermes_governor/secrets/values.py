"""What a found credential is, and how a literal value differs from a reference to one."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..regex import lazy_pattern

MASK = "[redacted]"

_REFERENCE = lazy_pattern(
    r"\$(?:[{(]|[A-Za-z_]+\d?$|env:|\w+[\[./-]|\d$)|%[(\w]\w*(?:\)s|%)?$"  # a variable
    r"|[#@]?\{(?:[{%]|.*\}|\w+[(\[])|<(?:.*>|[A-Za-z-]+$)|\[[\w /-]*\]"  # a template's field
    r"|-+[A-Za-z-]+$|[*.x•…_-]+$|.*(?:\.\.\.|…|\*\*\*|[xX]{4})"  # an option, or a blank
    r"|(?:~|\.{0,2})/[\w.-]+(?:/|$)|\w+://|(?:env|file|pass):"  # a path or an address
    r"|[A-Z]+(?:_[A-Z]+)+\d?$|(?i:your[\w -]*$)"
)
_NO_VALUE = lazy_pattern(
    r"none|null|nil|undefined|true|false|yes|no|required|optional|redacted|hidden|inherit"
    r"|str|string|text|bytes|bool|boolean|number|any|unknown|value"
    r"|pass|passw(?:or)?d|secret|token|key",
    re.IGNORECASE,
)
_IDENTIFIER = lazy_pattern(r"[A-Za-z]+\d{0,4}(?:[_./-](?:[A-Za-z]+\d{0,4}|\d{1,3}))+")


class Credential(NamedTuple):
    start: int
    stop: int
    reason: str
    """What it is, in words that do not give it away."""
    is_guess: bool = False
    """Whether only the words near it suggest that it is a password."""


def is_reference(value: str) -> bool:
    """Tell whether a value is a variable, a path, a type or a placeholder."""
    return bool(_REFERENCE.match(value) or _NO_VALUE.fullmatch(value))


def is_identifier(value: str) -> bool:
    """Tell whether a value is words joined by punctuation, as the names of things are."""
    return _IDENTIFIER.fullmatch(value) is not None


def is_name(value: str) -> bool:
    """Tell whether a value has only words in it, so that a text may hold it for other reasons."""
    return re.fullmatch(r"(?:[^\W\d]|[ .-])+", value) is not None


def is_random(value: str, least: int = 16) -> bool:
    """Tell whether a value is this long, and mixes letters and digits as no name does."""
    changes = len(re.findall(r"[A-Za-z]\d|\d[A-Za-z]", value))
    is_mixed = changes >= min(least // 5, 3) and not is_identifier(value)
    return len(value) >= least and is_mixed and " " not in value
