"""Carry out an erasure in the journal, without keeping a running Hermes waiting.

All searching is done first, with no lock. A small erasure is then one transaction. A large one
rewrites its older messages in short steps. The last transaction searches what has arrived since,
and makes every running process read its conversations again.
"""

from __future__ import annotations

import json
import sqlite3
import time
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Any, NamedTuple

from .. import checkpoints
from ..journal import rewriting
from ..journal.database import Journal
from ..journal.erased import MARK
from ..journal.facts import Fact, Version, read_versions
from ..journal.state import decoded, quotes_messages
from ..message import Message, from_chat, strings_in
from . import quotations
from .ownership import Ownership, conversations_with
from .target import Target

STEP_SECONDS = 0.25
PAUSE_SECONDS = 0.12  # a writer that waits for SQLite's lock tries again every 0.1 s
_MESSAGES_AT_THE_END = 100
_ROWS_AT_ONCE = 500
_LISTED = "(SELECT value FROM json_each(?))"
_VALUES = {"state": ("name", "value"), "events": ("kind", "body")}


class ErasedCopy(NamedTuple):
    ref: str
    holder: str
    """A conversation or a scope."""
    kind: str
    """A role, `memory` or `note`."""
    text: str
    """As it reads once erased."""


class _Rewrite(NamedTuple):
    edit: Callable[[Message], Message]
    withholds: bool
    """False if the host's copy will be edited in the same way, as the text is banned."""


class Erasure:
    """What one erasure changes. A subclass finds that, and `apply` carries it out."""

    def __init__(self, journal: Journal, ownership: Ownership, target: Target) -> None:
        self.ownership, self.target = ownership, target
        self.copies: list[ErasedCopy] = []
        """The messages and facts that the person asked for, apart from our quotations of them."""
        self.refs: set[str] = set()
        """The refs of those, in each of their wordings."""
        self.cited: set[str] = set()
        """Whatever cites one of these is withdrawn: the `refs`, and those that are `retold`."""
        self.retold: set[str] = set()
        """The refs of the checkpoints that are discarded, as they may retell it."""
        self.touched: set[str] = set()
        """The conversations in which a message changes."""
        self.withheld_texts: dict[str, str] = {}
        """The new text of each message that is rewritten on its own, by ref and by call id."""
        self.wordings: dict[tuple[str, str], str] = {}
        """The new form of each wording of a fact, by its holder and its old form."""
        self.hermes_sessions: set[str] = set()
        """The sessions in which Hermes' own store has a copy."""
        self._rewrites: dict[int, list[_Rewrite]] = {}
        self._facts: dict[int, Callable[[str], str]] = {}
        self._rows: dict[str, set[int]] = {table: set() for table in _VALUES}
        self._started = time.time()
        [(self._last_message, self._last_event)] = journal.query(
            "SELECT (SELECT coalesce(max(id), 0) FROM messages),"
            " (SELECT coalesce(max(id), 0) FROM events)"
        )

    def __bool__(self) -> bool:
        return bool(self._rewrites or self._facts or self.retold or any(self._rows.values()))

    def reaches(self, conversation: str) -> bool:
        """Tell whether the target is erased from all that was derived from this conversation."""
        return conversation in self.touched

    def apply(self, journal: Journal) -> None:
        # Quotations go first: once its source is erased, a rerun cannot find one.
        waiting = sorted(self._rewrites, key=lambda at: (not self._rewrites[at][-1].withholds, at))
        waiting.reverse()
        if len(waiting) > _MESSAGES_AT_THE_END:
            with journal.transaction() as db:
                self._erase_derived(db)
        while len(waiting) > _MESSAGES_AT_THE_END:
            time.sleep(PAUSE_SECONDS)
            with journal.transaction():
                deadline = time.monotonic() + STEP_SECONDS
                while len(waiting) > _MESSAGES_AT_THE_END and time.monotonic() < deadline:
                    self._rewrite(journal, waiting.pop())
        with journal.rewrite() as db:
            self._catch_up(journal)
            for message_id in list(self._rewrites):
                self._rewrite(journal, message_id)
            self._erase_derived(db)
            self._erase_facts(db)
            self._finish(journal, db)

    # For subclasses

    def _search(self, journal: Journal, after: int) -> None:
        """Plan the changes to the messages whose ids are past this one, and to the facts."""
        self._plan_quotations(journal, after)

    def _finish(self, journal: Journal, db: sqlite3.Connection) -> None:
        """Add to the last transaction."""

    def _erased(self, message: Message) -> Message:
        return from_chat(self.target.eraser.value(message.source))

    def _plan(
        self,
        journal: Journal,
        message_id: int,
        old: Message,
        edit: Callable[[Message], Message],
        *,
        withholds: bool = True,
        is_copy: bool = True,
    ) -> None:
        """Plan to rewrite a message, if `edit` changes it."""
        earlier = self._rewrites.get(message_id, [])
        for each in earlier:
            old = each.edit(old)
        if (new := edit(old)).source == old.source:
            return
        self._rewrites[message_id] = [*earlier, _Rewrite(edit, withholds)]
        sql = "SELECT ref, conversation FROM messages WHERE id = ?"
        [(ref, conversation)] = journal.query(sql, [message_id])
        self.touched |= conversations_with(journal, [message_id])
        if withholds:
            self.withheld_texts |= dict.fromkeys(filter(None, (ref, new.call_id)), new.text)
        if is_copy and not earlier:
            marked = (text for text in strings_in(new.source) if MARK in text)
            self.copies.append(ErasedCopy(ref, conversation, new.role, next(marked, new.text)))
            self.refs.add(ref)

    def _plan_quotations(
        self,
        journal: Journal,
        after: int,
        edit: Callable[[Message], Message] | None = None,
        holds: Callable[[str], bool] | None = None,
    ) -> None:
        """Plan to discard checkpoints, and to withdraw or `edit` the messages that quote it."""
        self.retold |= checkpoints.retelling(journal, self.refs, holds)
        self.cited |= self.refs | self.retold
        found = list(quotations.quoting_messages(journal, self.cited, after)) if self.cited else []
        edit = edit or partial(quotations.withdrawn, refs=self.cited)
        for message_id, message in rewriting.messages_of(journal, found):
            self._plan(journal, message_id, message, edit, is_copy=False)

    def _plan_fact(self, fact: Fact, versions: list[Version], edit: Callable[[str], str]) -> None:
        changed = {v.content: new for v in versions if (new := edit(v.content)) != v.content}
        if changed and fact.id not in self._facts:
            self._facts[fact.id] = edit
            self.wordings |= {(fact.holder, old): new for old, new in changed.items()}
            self.refs |= {fact._replace(content=old).ref for old in changed}
            self.copies.append(
                ErasedCopy(fact.ref, fact.holder, fact.kind, [*changed.values()][-1])
            )

    def _plan_values(self, journal: Journal, tables: Collection[str] = _VALUES) -> None:
        """Find the slots and events that cite a ref or hold the text."""
        for table in tables:
            name, column = _VALUES[table]
            sql = (
                f"SELECT rowid, conversation, {name}, {column} FROM {table}"
                f" WHERE rowid > ? ORDER BY rowid LIMIT {_ROWS_AT_ONCE}"
            )
            rows = journal.query(sql, [0])
            while rows:
                self._rows[table] |= {row[0] for row in rows if self._edited(*row[1:])}
                rows = journal.query(sql, [rows[-1][0]])

    # Writing

    def _catch_up(self, journal: Journal) -> None:
        self._search(journal, self._last_message)
        active = "SELECT id FROM conversations WHERE updated >= ?"
        slots = journal.query(
            f"SELECT rowid FROM state WHERE conversation IN ({active})", [self._started]
        )
        events = journal.query("SELECT id FROM events WHERE id > ?", [self._last_event])
        self._rows["state"] |= {rowid for (rowid,) in slots}
        self._rows["events"] |= {rowid for (rowid,) in events}

    def _rewrite(self, journal: Journal, message_id: int) -> None:
        for edit, withholds in self._rewrites.pop(message_id):
            for _, old in rewriting.messages_of(journal, [message_id]):
                rewriting.replace(journal, message_id, old, edit(old), withhold=withholds)

    def _erase_derived(self, db: sqlite3.Connection) -> None:
        """Drop the folds and checkpoints that cover a changed message, and withdraw quotations."""
        sql = f"SELECT rowid, name FROM state WHERE conversation IN {_LISTED}"
        slots = db.execute(sql, [json.dumps(list(self.touched))]).fetchall()
        covering = [[rowid] for rowid, name in slots if quotes_messages(name)]
        db.executemany("DELETE FROM state WHERE rowid = ?", covering)
        for table, (name, column) in _VALUES.items():
            sql = f"SELECT rowid, conversation, {name}, {column} FROM {table}"
            sql += f" WHERE rowid IN {_LISTED}"
            rows = db.execute(sql, [json.dumps(list(self._rows[table]))]).fetchall()
            changes = [(new, row[0]) for row in rows if (new := self._edited(*row[1:]))]
            db.executemany(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", changes)
        checkpoints.discard(db, self.retold)
        quotations.erase_proposals(
            db,
            lambda scope, body: (
                quotations.cites(body, self.cited)
                or (self.reaches(scope) and self.target.is_in(body))
            ),
        )
        rewriting.note_residue(db)

    def _edited(self, conversation: str, name: str, stored: str) -> str | None:
        """Return a slot's or an event's new JSON, or None if it stays as it is."""
        quotes = quotes_messages(name)
        is_citing = quotes and quotations.cites(stored, self.cited)
        is_holding = self.reaches(conversation) and self.target.is_in(stored)
        if not (is_citing or is_holding):
            return None
        value = old = decoded(stored)
        if is_citing:
            value = quotations.without_citing(value, self.cited)
        if is_holding:
            # A string without a space is an id or a setting, unless the slot holds quotations.
            erase = self.target.erased_from_excerpt
            value = in_strings(value, lambda text: erase(text) if quotes or " " in text else text)
        return None if value == old else json.dumps(value)

    def _erase_facts(self, db: sqlite3.Connection) -> None:
        for fact, edit in self._facts.items():
            sql = "SELECT rowid, content FROM fact_versions WHERE fact = ?"
            versions = [(edit(content), rowid) for rowid, content in db.execute(sql, [fact])]
            db.executemany("UPDATE fact_versions SET content = ? WHERE rowid = ?", versions)
            for (old,) in db.execute("SELECT content FROM facts WHERE id = ?", [fact]).fetchall():
                if (new := edit(old)) != old:
                    # The time changes, so that a backend which mirrors it takes the new wording.
                    db.execute(
                        "UPDATE facts SET content = ?, active = active AND ?, updated = ?"
                        " WHERE id = ?",
                        [new, new != MARK, time.time(), fact],
                    )


def facts_with_versions(journal: Journal, since: float = 0) -> Iterator[tuple[Fact, list[Version]]]:
    """Yield each memory and note that has changed since then, with all of its wordings."""
    facts = [
        Fact(*row)
        for row in journal.query(
            "SELECT id, kind, category, content, active, updated, holder FROM facts"
            " WHERE updated >= ? ORDER BY kind, id",
            [since],
        )
    ]
    versions = read_versions(journal, facts)
    return ((fact, versions[fact.id]) for fact in facts)


def in_strings(value: Any, edit: Callable[[str], str]) -> Any:
    """Return JSON with each of its strings edited."""
    if isinstance(value, dict):
        return {key: in_strings(inner, edit) for key, inner in value.items()}
    if isinstance(value, list):
        return [in_strings(inner, edit) for inner in value]
    return edit(value) if isinstance(value, str) else value
