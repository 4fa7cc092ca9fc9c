"""Work out the scope and reader that a Hermes session would have had with the plugin installed."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ..hermes_db.places import audience_of, place_of
from ..viewer import Origin, resolve_viewer


class Placement(NamedTuple):
    scope: str
    owner: str
    origin: Origin = "imported"
    speakers: tuple[str, ...] = ()
    """The gateway users who are known to have taken part."""


Placer = Callable[[Mapping[str, Any]], Placement]


def place(
    home: Path, explicit: str | None, session: Mapping[str, Any], fallback: Path
) -> Placement:
    """Placer a session. `fallback` is the folder for one with no user and no folder on record."""
    origin, owner = audience_of(session)
    recorded = [session.get(name) for name in ("cwd", "git_repo_root")]
    folders = [Path(f) for f in recorded if isinstance(f, str) and f.isprintable() and f]
    existing = [folder for folder in folders if os.path.isdir(folder)]  # noqa: PTH112
    folder = next(iter(existing + folders[::-1]), Path.home() if owner else fallback)
    viewer = resolve_viewer(home, folder, owner, origin, explicit=explicit)
    where = place_of(session)
    speakers = (where.person,) if where and where.person else ()
    return Placement(
        viewer.scope.key, owner, origin if session.get("source") else "imported", speakers
    )
