"""Format 5 adds word forms, searches by date, and vectors."""

from __future__ import annotations

import sqlite3
from pathlib import Path

from . import run_script

_SCHEMA = """
CREATE INDEX messages_by_time ON messages (created);
CREATE INDEX messages_to_embed ON messages (id) WHERE indexed AND role != 'tool';

-- A view of the index's terms, in which a query looks for other forms of its words.
CREATE VIRTUAL TABLE passage_words USING fts5vocab (passages, row);

-- Has a row while messages up to this id may lack their other spellings; see backfill.py.
CREATE TABLE reindexing (up_to INTEGER NOT NULL);
INSERT INTO reindexing (up_to) SELECT coalesce(max(id), 0) FROM messages;

-- Has a row once there are vectors: the model that made them all; see vectors.py.
CREATE TABLE vector_model (
    name       TEXT NOT NULL,
    generation INTEGER NOT NULL  -- random, so that a reader notices that it must start again
);

-- The messages that the model has read, also those in which it found nothing to embed.
CREATE TABLE embedded (message INTEGER PRIMARY KEY);

CREATE TABLE vectors (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    message INTEGER NOT NULL,
    start   INTEGER NOT NULL,  -- where in the message's text this piece begins
    signs   BLOB NOT NULL,     -- a bit for each dimension
    vector  BLOB NOT NULL      -- a signed byte for each dimension
);
CREATE INDEX vectors_by_message ON vectors (message);
"""


def migrate(db: sqlite3.Connection, home: Path | None) -> None:
    run_script(db, _SCHEMA)
