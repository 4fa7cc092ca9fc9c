"""Look at a journal as a reader in a scope that has no folder."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from magic_hermes_governor.journal import Journal, Messages
from magic_hermes_governor.viewer import Reader, Scope, ScopeKey, Viewer


def viewing(
    journal: Journal, scope: str, conversation: str = "", reader: str = "", **fields: Any
) -> Messages:
    viewer = Viewer(
        Scope(ScopeKey(scope), Path()), Reader(reader), conversation=conversation, **fields
    )
    return Messages(journal, viewer)
