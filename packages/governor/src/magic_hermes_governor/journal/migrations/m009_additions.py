"""Format 9 keeps all that we add to a conversation's requests in one slot."""

from __future__ import annotations

import sqlite3
from pathlib import Path

from . import run_script

_MOVE = """
INSERT OR REPLACE INTO state (conversation, name, value)
    SELECT conversation, 'additions', json_group_object(
        CASE name WHEN 'facts shown' THEN 'facts' WHEN 'continued brief' THEN 'brief'
            WHEN 'revisions seen' THEN 'revision' ELSE name END,
        json(value))
    FROM state WHERE name IN ('facts shown', 'continued brief', 'revisions seen', 'hints')
        AND json_valid(value)
    GROUP BY conversation;
DELETE FROM state WHERE name IN ('facts shown', 'continued brief', 'revisions seen', 'hints');
"""


def migrate(db: sqlite3.Connection, home: Path | None) -> None:
    run_script(db, _MOVE)
