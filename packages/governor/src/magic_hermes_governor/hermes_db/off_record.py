"""Remember which of Hermes' sessions are off the record, as Hermes itself still stores them.

Each has an empty file. A row would not do: it must hold while the journal is locked or lost.
"""

from __future__ import annotations

import hashlib
from pathlib import Path

from .reader import host_sessions, is_branch

_FOLDER = Path("magic-hermes", "off-the-record")


def mark(home: Path, session: str) -> None:
    for folder in (_FOLDER.parent, _FOLDER):
        (home / folder).mkdir(mode=0o700, parents=True, exist_ok=True)
    _marker(home, session).touch(mode=0o600)


def is_marked(home: Path, session: str) -> bool:
    return _marker(home, session).exists()


def covers(home: Path, session: str) -> bool:
    """Tell whether a session is off the record, or is a branch or a task of one that is."""
    seen: set[str] = set()
    while session and session not in seen and (home / _FOLDER).exists():
        if is_marked(home, session):
            return True
        seen.add(session)
        for row in host_sessions(home, id=session):
            if is_branch(row) or row["source"] == "subagent":
                session = row.get("parent_session_id") or ""
    return False


def _marker(home: Path, session: str) -> Path:
    return home / _FOLDER / hashlib.sha256(session.encode("utf-8", "surrogatepass")).hexdigest()
