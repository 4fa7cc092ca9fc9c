"""Stable versions. Ours and Magic Context's are both plain X.Y.Z, tagged vX.Y.Z."""

import re

from packaging.version import Version

from .errors import ReleaseError

_NUMBER = r"(?:0|[1-9][0-9]{0,8})"
_STABLE = re.compile(rf"{_NUMBER}\.{_NUMBER}\.{_NUMBER}")


def parse_version(text: object, where: str) -> Version:
    if not isinstance(text, str) or not _STABLE.fullmatch(text):
        raise ReleaseError(f"{where} must have the form X.Y.Z, not {text!r}")
    return Version(text)


def version_of_tag(tag: str) -> Version | None:
    """Return a tag's version, or None for a prerelease or a tag like `dashboard-v1.2.3`."""
    return Version(tag) if tag.startswith("v") and _STABLE.fullmatch(tag[1:]) else None


def series_of(version: Version) -> str:
    return f"{version.major}.{version.minor}"


def next_patch(version: Version) -> Version:
    return Version(f"{series_of(version)}.{version.micro + 1}")
