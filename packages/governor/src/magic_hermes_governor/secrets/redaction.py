"""Mask credentials, for display or for good. A secret with no shape and no name gets through.

Masking twice changes nothing more, and JSON stays JSON.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from .assignments import assigned_credentials
from .passwords import spoken_credentials
from .shapes import shaped_credentials
from .values import MASK, Credential, is_name


def mask(text: str) -> str:
    """Hide every credential, and every guess at one, in a text that is about to be shown."""
    return _replaced(text, _credentials(text))


def redact(text: str) -> str:
    """Remove the credentials from a text that is about to be stored. A guess changes nothing."""
    return _replaced(text, _certain(text))


def credential_in(text: str) -> str | None:
    """Name the first credential in a text, such as "an API key". A guess does not count."""
    return next((found.reason for found in _certain(text)), None)


def secrets_in(text: str) -> set[str]:
    """Return the values that a text states to be secrets, unless they could be ordinary words."""
    values = (text[found.start : found.stop] for found in _certain(text))
    return {value for value in values if len(value) >= 4 and not is_name(value)}


def mask_values(text: str, values: Iterable[str]) -> str:
    """Hide these values wherever they stand as whole words."""
    for value in sorted(values, key=len, reverse=True):
        if value in text:
            text = re.sub(rf"(?<![A-Za-z0-9]){re.escape(value)}(?![A-Za-z0-9])", MASK, text)
    return text


def _credentials(text: str) -> Iterator[Credential]:
    yield from shaped_credentials(text)
    yield from assigned_credentials(text)
    yield from spoken_credentials(text)


def _certain(text: str) -> Iterator[Credential]:
    return (found for found in _credentials(text) if not found.is_guess)


def _replaced(text: str, credentials: Iterable[Credential]) -> str:
    parts: list[str] = []
    at = 0
    for found in sorted(credentials):
        if found.start >= at:
            parts += [text[at : found.start], MASK]
        at = max(at, found.stop)
    return "".join(parts) + text[at:]
