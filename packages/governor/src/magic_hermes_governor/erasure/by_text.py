"""Erase a text wherever one person has it, and keep it out from then on."""

from __future__ import annotations

import json
import sqlite3
import unicodedata
from collections.abc import Collection, Iterator

from ..hermes_db.reader import as_chat, read_host_rows, sessions_of
from ..journal import erased, records, rewriting
from ..journal.database import Journal, home_of
from ..journal.patterns import Pattern
from ..journal.tables import conversation_of
from ..message import Message, from_chat
from .erasure import Erasure, facts_with_versions
from .ownership import Ownership, conversations_with, messages_in
from .target import Target


class TextErasure(Erasure):
    """In a chat that others share, the text is not banned: they may go on saying it."""

    def __init__(self, journal: Journal, ownership: Ownership, target: Target) -> None:
        super().__init__(journal, ownership, target)
        self.in_longer_words = 0
        """How many of the person's messages have it only as part of a word or a number."""
        self._known_as: list[tuple[str, str, int]] = []
        self._search(journal, 0)
        self._plan_values(journal)
        self._search_hermes(journal)

    def reaches(self, conversation: str) -> bool:
        return self.ownership.owns(conversation) or conversation in self._theirs_in

    def _search(self, journal: Journal, after: int) -> None:
        for message_id, message in self._candidates(journal, after):
            found = self.target.occurrences(message.source)
            if found and self.ownership.owns_message(journal, message_id):
                self.in_longer_words += True not in found
                is_banned = any(map(self.ownership.owns, conversations_with(journal, [message_id])))
                self._plan(journal, message_id, message, self._erased, withholds=not is_banned)
        self._theirs_in = self.touched & self.ownership.shared

        for fact, versions in facts_with_versions(journal, self._started if after else 0):
            first = next((each for each in versions if self.target.is_in(each.content)), None)
            if first and (
                self.reaches(fact.holder)
                or self.ownership.owns_wording(journal, fact.holder, first)
            ):
                self._plan_fact(fact, versions, self.target.eraser.text)
        holds = self.target.is_in if self.ownership.is_everything and not after else None
        self._plan_quotations(journal, after, self._erased_from_excerpts, holds)

    def _candidates(self, journal: Journal, after: int) -> Iterator[tuple[int, Message]]:
        if (theirs := self.ownership.conversations) is None:
            return rewriting.messages_after(journal, after)
        ids = messages_in(journal, theirs | self.ownership.shared, after)
        return rewriting.messages_of(journal, ids)

    def _erased_from_excerpts(self, message: Message) -> Message:
        text = self.target.erased_from_excerpt(message.text)
        return message if text == message.text else from_chat(message.source | {"content": text})

    def _search_hermes(self, journal: Journal) -> None:
        """Find Hermes' copies. One that we store masked is known by its text there."""
        theirs = self.ownership.conversations
        sessions = None if theirs is None else sessions_of(journal, [*theirs])
        rows = read_host_rows(home_of(journal.path), sessions) if journal.path else ()
        for row in filter(self.target.is_in, rows):
            self.hermes_sessions.add(row["session_id"])
            conversation = conversation_of(journal, row["session_id"])
            for (reader,) in journal.query(
                "SELECT owner FROM conversations WHERE id = ?", [conversation]
            ):
                brought, earlier = (
                    from_chat(as_chat(row)),
                    erased.eraser_for(journal, reader, conversation or ""),
                )
                old = earlier.message(brought)
                new = erased.Eraser([*earlier.patterns, *self.target.eraser.patterns]).message(
                    brought
                )
                ids = journal.query(
                    "SELECT id FROM messages WHERE conversation = ? AND digest = ?"
                    " AND (? OR id NOT IN (SELECT message FROM withheld))",
                    [conversation, records.content_hash(old), old.text != brought.text],
                )
                known_as = records.fingerprint(new), records.content_hash(new)
                self._known_as += [(*known_as, message_id) for (message_id,) in ids]

    def _finish(self, journal: Journal, db: sqlite3.Connection) -> None:
        db.executemany(
            "UPDATE messages SET fingerprint = ?, digest = ? WHERE id = ?", self._known_as
        )
        for key in self.ownership.keys:
            # A rerun must not pile up patterns, as each costs time in every request.
            kept = [pattern for holder, pattern in erased.stored_patterns(journal) if holder == key]
            current = [pattern for pattern in kept if pattern.form != "literal"]
            if not (self.target.texts and all(_describing(current, t) for t in self.target.texts)):
                erased.keep(db, key, set(self.target.eraser.patterns) - set(kept))


def allow(journal: Journal, text: str, ownership: Ownership) -> bool:
    """Let an erased text be said again. Return False if this person had not erased it."""
    theirs = [
        pattern
        for key, pattern in erased.stored_patterns(journal)
        if ownership.is_everything or key in ownership.keys
    ]
    salts = {salt for each in Target.of_text(text).texts for salt in _describing(theirs, each)}
    if salts:
        with journal.rewrite() as db:
            db.executemany(
                "DELETE FROM erased WHERE salt = ?"
                " AND (? OR reader IN (SELECT value FROM json_each(?)))",
                [(salt, ownership.is_everything, json.dumps([*ownership.keys])) for salt in salts],
            )
    return bool(salts)


def _describing(patterns: Collection[Pattern], text: str) -> set[bytes]:
    """Return the salts of the erasures of this text. A literal pattern has only one spelling."""
    found = {text, " ".join(text.split()), text.replace("\n", "\r\n")}
    found |= {unicodedata.normalize(form, each) for each in found for form in ("NFC", "NFD")}
    for _ in range(2):
        found |= {json.dumps(s, ensure_ascii=only)[1:-1] for s in found for only in (True, False)}
    return {pattern.salt for pattern in patterns if any(map(pattern.is_all_of, found))}
