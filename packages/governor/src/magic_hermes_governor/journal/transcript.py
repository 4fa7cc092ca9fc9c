"""One conversation in the journal, kept in step with the host's message list.

A transcript works in memory and writes behind: `flush` saves what changed. While the journal is
locked or full the changes wait, so refs and folds stay as they are and the conversation goes on.
It is not thread-safe; its caller holds one lock for each conversation.
"""

from __future__ import annotations

import json
import time
from collections.abc import Sequence
from typing import Any, TypeVar

from ..attribution.rules import respan
from ..attribution.spans import USER, Voice, own_words
from ..message import Message
from . import authorship, index, records, tables
from .alignment import NEW, Alignment
from .database import Journal
from .history import History
from .records import Entry, Record
from .state import Slot
from .tables import Changes, Event

T = TypeVar("T")

_RELEASED = Slot("released", 0)


class Transcript:
    def __init__(self, journal: Journal, session: str, *, scope: str = "", owner: str = "") -> None:
        self.journal = journal
        self.id = tables.conversation_of(journal, session) or session
        self.scope = scope
        stored = journal.query("SELECT owner FROM conversations WHERE id = ?", [self.id])
        self.owner: str = stored[0][0] if stored else owner
        """Who can read it. Only a turn changes that: a command may have opened it."""
        self.redact = False
        """Mask credentials in what is stored. Fingerprints stay those of the host's own text."""
        self.voice = USER
        """Who speaks in this turn."""
        self._changes = Changes()
        self._revision, self.entries, self._inexact, self._state = tables.load(journal, self.id)

    def open_turn(self, messages: Sequence[Message]) -> None:
        """Follow the host's list, which ends in the user's new message. Only this can rewind."""
        if not self._changes and tables.revision_of(self.journal, self.id) != self._revision:
            stored = tables.load(self.journal, self.id)
            self._revision, self.entries, self._inexact, self._state = stored
        self._follow(messages, opens_turn=True)

    def record(self, messages: Sequence[Message]) -> History:
        """Follow the host's list during a turn or at its end."""
        return self._follow(messages, opens_turn=False)

    def history(self, sent: Sequence[Message], *, record: bool = True) -> History:
        """Place the messages of a request, and record those at its end that are new.

        A request holds only a converted form of each message. It stands in until `record` brings
        the exact one.
        """
        alignment = self._align(sent)
        matches = alignment.matches
        if record:
            last_known = max((i for i, match in enumerate(matches) if match != NEW), default=-1)
            for at in range(last_known + 1, len(sent)):
                if sent[at].role != "system":
                    matches[at] = len(self.entries)
                    self._replace_from(len(self.entries), [self._store(sent, at, exact=False)])
        return History(self.entries, sent, matches, alignment.start, self.read)

    def inherit(self, parent: Transcript, messages: Sequence[Message]) -> bool:
        """Start as a fork of the parent, if the host's list continues the parent's."""
        matches = parent._align(messages, opens_turn=True).matches
        if self.entries or sum(match >= 0 for match in matches) < 2:
            return False
        self._changes.records.update(parent._changes.records)
        self._inexact = set(parent._inexact)
        self._replace_from(0, parent.entries)
        self._state |= parent._state
        self._changes.state |= parent._state
        return True

    def continue_as(self, session: str) -> None:
        """The host gave this conversation another session id."""
        self._changes.sessions.append(session)

    @property
    def released(self) -> int:
        return self.state(_RELEASED)

    def release(self, count: int) -> None:
        """The host's list will start after this many messages."""
        self.set_state(_RELEASED, count)

    def read(self, entry: Entry) -> Message:
        if waiting := self._changes.records.get(entry.ref):
            return records.unpack(waiting.body)
        return tables.read_message(self.journal, entry.ref)

    def message(self, ordinal: int) -> Message:
        return self.read(self.entries[ordinal - 1])

    def own_words(self, entry: Entry) -> str:
        """What a person said in this message. It is read only if there is any."""
        return own_words(self.read(entry).text, entry.spans) if entry.has_own_words else ""

    def holds(self, ordinal: int, ref: str) -> bool:
        return 0 < ordinal <= len(self.entries) and self.entries[ordinal - 1].ref == ref

    def state(self, slot: Slot[T]) -> T:
        value: T = self._state.get(slot.key, slot.default)
        return value

    def set_state(self, slot: Slot[T], value: T) -> None:
        if self._state.get(slot.key) != value:
            self._state[slot.key] = self._changes.state[slot.key] = value

    def log(self, kind: str, body: dict[str, Any]) -> None:
        self._changes.events.append(Event(kind, time.time(), body))

    def events(self, kind: str) -> list[Event]:
        waiting = [event for event in self._changes.events if event.kind == kind]
        return tables.read_events(self.journal, self.id, kind) + waiting

    def last_event(self, kind: str) -> Event | None:
        waiting = [event for event in self._changes.events if event.kind == kind]
        stored = self.journal.query(
            "SELECT created, body FROM events WHERE conversation = ? AND kind = ?"
            " ORDER BY id DESC LIMIT 1",
            [self.id, kind],
        )
        found = [Event(kind, created, json.loads(body)) for created, body in stored] + waiting
        return found[-1] if found else None

    @property
    def saved(self) -> bool:
        """Whether all of it is on disk."""
        return not self._changes and self.journal.path is not None

    def flush(self) -> None:
        if self._changes:
            self._revision = tables.save(
                self.journal, self.id, self.owner, self._revision, self.entries, self._changes
            )
            self._changes = Changes()

    def _align(self, messages: Sequence[Message], *, opens_turn: bool = False) -> Alignment:
        return Alignment(
            self.entries, messages, self.read, likely_start=self.released, opens_turn=opens_turn
        )

    def _follow(self, messages: Sequence[Message], *, opens_turn: bool) -> History:
        messages = [message for message in messages if message.role != "system"]
        alignment = self._align(messages, opens_turn=opens_turn)
        matches, old = alignment.matches, self.entries
        branch, passed = old[: alignment.start], alignment.start
        last_known = max((at for at, match in enumerate(matches) if match >= 0), default=-1)
        taken = {entry.ref for entry in old} if NEW in matches else set()
        for at, match in enumerate(matches):
            if match >= 0:
                # What the host dropped from between two messages keeps its place.
                branch += old[passed : match + 1]
                passed = match + 1
                if old[match].ref in self._inexact:
                    branch[-1] = self._store(messages, at, exact=True, entry=old[match])
            elif match == NEW:
                if at > last_known and not opens_turn:
                    branch, passed = branch + old[passed:], len(old)
                is_past = at < (len(messages) - 1 if opens_turn else last_known)
                revived = self._revive(messages[at], taken) if is_past else None
                branch.append(revived or self._store(messages, at, exact=True))
            else:
                continue
            matches[at] = len(branch) - 1
        if not opens_turn:
            branch += old[passed:]
        self._become(branch)
        return History(self.entries, messages, matches, alignment.start, self.read)

    def _revive(self, message: Message, taken: set[str]) -> Entry | None:
        """The entry that this message had before a rewind, or in another process."""
        for entry in tables.entries_with_digest(
            self.journal, self.id, records.content_hash(message)
        ):
            if entry.ref not in taken:
                taken.add(entry.ref)
                return entry
        return None

    def _store(
        self, messages: Sequence[Message], at: int, *, exact: bool, entry: Entry | None = None
    ) -> Entry:
        message = messages[at]
        entry = entry or records.new_entry(message)
        indexed = exact and not index.is_own_tool_result(messages, at)
        digest = records.content_hash(message)
        body = records.pack(message, exact=exact, redact=self.redact)
        spans = authorship.spans_at(messages, at, self._voice_at(messages, at))
        if self.redact:
            spans = respan(spans, message.role, records.unpack(body).text)
        entry = entry._replace(spans=spans)
        self._changes.records[entry.ref] = Record(entry, self.scope, digest, exact, indexed, body)
        (self._inexact.discard if exact else self._inexact.add)(entry.ref)
        return entry

    def _voice_at(self, messages: Sequence[Message], at: int) -> Voice:
        """In a shared chat, an earlier turn may have been anybody's."""
        later = (messages[k].role for k in range(at + 1, len(messages)))
        is_unknown = self.voice.shared and "user" in later
        return self.voice._replace(speaker="") if is_unknown else self.voice

    def _become(self, branch: list[Entry]) -> None:
        pairs = enumerate(zip(self.entries, branch, strict=False))
        shared = min(len(self.entries), len(branch))
        kept = next((at for at, (ours, theirs) in pairs if ours is not theirs), shared)
        if kept < max(len(self.entries), len(branch)):
            self._replace_from(kept, branch[kept:])

    def _replace_from(self, kept: int, entries: Sequence[Entry]) -> None:
        self.entries = [*self.entries[:kept], *entries]  # a new list: readers may hold the old
        waiting = self._changes.branch_from
        self._changes.branch_from = kept if waiting is None else min(waiting, kept)
