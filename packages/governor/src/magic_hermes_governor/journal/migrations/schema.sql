-- Format 1. The modules beside this file make the later ones.

-- A conversation is named after its first session; the host may rotate through later ones.
CREATE TABLE conversations (
    id       TEXT PRIMARY KEY,
    owner    TEXT NOT NULL,     -- the gateway user, or ''
    revision INTEGER NOT NULL,  -- raised with each change of branch, so other processes notice
    created  REAL NOT NULL,
    updated  REAL NOT NULL
);

CREATE TABLE sessions (
    id           TEXT PRIMARY KEY,
    conversation TEXT NOT NULL
);

-- Conversations that the host stores too; see hosted.py.
CREATE TABLE hosted (
    conversation TEXT PRIMARY KEY,
    session      TEXT NOT NULL,     -- its latest
    high_water   INTEGER NOT NULL,  -- how many messages the host had ever stored by then
    deleted      INTEGER NOT NULL
);

-- Every message ever seen. A rewind takes it off its branch and leaves it here.
CREATE TABLE messages (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    ref          TEXT NOT NULL UNIQUE,
    conversation TEXT NOT NULL,     -- where it was first seen
    scope        TEXT NOT NULL,
    role         TEXT NOT NULL,
    fingerprint  TEXT NOT NULL,     -- survives the host's edits
    digest       TEXT NOT NULL,     -- of the content
    exact        INTEGER NOT NULL,  -- 0 while we have only the form that went to the provider
    indexed      INTEGER NOT NULL,
    created      REAL NOT NULL,
    body         BLOB NOT NULL      -- the host's message: JSON, UTF-8, zlib
);
CREATE INDEX messages_by_digest ON messages (conversation, digest);
CREATE INDEX messages_by_scope ON messages (scope);

-- What each conversation holds now. Forks share messages.
CREATE TABLE branches (
    conversation TEXT NOT NULL,
    ordinal      INTEGER NOT NULL,
    message      INTEGER NOT NULL,
    PRIMARY KEY (conversation, ordinal)
) WITHOUT ROWID;
CREATE INDEX branches_by_message ON branches (message);

-- JSON values that make the next request extend the last, also after a restart.
CREATE TABLE state (
    conversation TEXT NOT NULL,
    name         TEXT NOT NULL,
    value        TEXT NOT NULL,
    PRIMARY KEY (conversation, name)
);

-- Receipts of folds, sizes of requests, errors.
CREATE TABLE events (
    id           INTEGER PRIMARY KEY,
    conversation TEXT NOT NULL,
    kind         TEXT NOT NULL,
    created      REAL NOT NULL,
    body         TEXT NOT NULL
);
CREATE INDEX events_by_conversation ON events (conversation, kind);

-- Memories belong to a scope, notes to a conversation.
CREATE TABLE facts (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    kind     TEXT NOT NULL,
    holder   TEXT NOT NULL,
    category TEXT NOT NULL,
    content  TEXT NOT NULL,
    active   INTEGER NOT NULL,
    created  REAL NOT NULL,
    updated  REAL NOT NULL
);
CREATE INDEX facts_by_holder ON facts (kind, holder);

-- The rowid is a message's id and a passage's number; see index.py.
CREATE VIRTUAL TABLE passages USING fts5 (
    terms, content = '', tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* M* Co'"
);
CREATE VIRTUAL TABLE fact_terms USING fts5 (
    terms, tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* M* Co'"
);
