"""The manifest: which package we host, and which of its series we have run."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import NamedTuple

from ._files import read_object


class Manifest(NamedTuple):
    package: str
    tested_version: str
    accepted_series: tuple[str, ...]
    lanes: dict[str, int]
    """The lanes of the versions that we have run, so that none is fetched in vain."""


@cache
def manifest() -> Manifest:
    fields = read_object(Path(__file__).with_name("magic_context_compat.json"))
    accepted = tuple(fields["accepted_series"])
    return Manifest(fields["package"], fields["tested_version"], accepted, fields["lanes"])
