"""The scope and the owner that a Hermes session would have had with the plugin installed."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ..journal.audience import Origin
from ..memory.scope import resolve_scope
from ..text import storable


class Placement(NamedTuple):
    scope: str
    owner: str
    origin: Origin = "imported"


Place = Callable[[Mapping[str, Any]], Placement]


def place(
    home: Path, explicit: str | None, session: Mapping[str, Any], fallback: Path
) -> Placement:
    """`fallback` is the folder of a session that has no user and no folder on record."""
    owner = owner_of(session)
    recorded = [session.get(name) for name in ("cwd", "git_repo_root")]
    folders = [Path(f) for f in recorded if isinstance(f, str) and f.isprintable() and f]
    existing = [folder for folder in folders if os.path.isdir(folder)]  # noqa: PTH112
    folder = next(iter(existing + folders[::-1]), Path.home() if owner else fallback)
    return Placement(resolve_scope(home, folder, explicit=explicit, user=owner).key, owner)


def owner_of(session: Mapping[str, Any]) -> str:
    """A gateway chat whose user is not known belongs to nobody, rather than to everybody."""
    if not session.get("source") or not (session.get("user_id") or session.get("session_key")):
        return ""
    owner = f"{session['source']}:{session.get('user_id') or ''}"
    return storable(owner)
