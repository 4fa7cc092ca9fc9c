"""Read stored messages on a viewer's behalf.

Three rules have their only home here: which messages a viewer may see, what is masked in them,
and what becomes of a damaged one.
"""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from ..attribution.spans import Kind, Span, own_words, voice_of
from ..errors import JournalCorrupt
from ..fail_open import logger
from ..language.periods import Period
from ..language.words import index_text
from ..message import Message
from ..secrets.redaction import mask, mask_values
from ..viewer import TERMINAL, Viewer
from ..viewer.keys import CHAT_GLOB
from .audience import PARTICIPANTS, origin_sql
from .authorship import OWN_SPAN, spans_of
from .database import Journal, damage_is_repaired
from .disclosures import disclosed
from .index import PASSAGE_BITS
from .queries import find_conversation, only_match, refs_starting_with
from .records import unpack

# Kinds of message, as SQL over `messages m` and `branches b`.
_SPAN = "EXISTS (SELECT 1 FROM spans WHERE spans.message = m.id AND {})"
HAS_OWN_WORDS = _SPAN.format(OWN_SPAN)
IS_PROMPT = "m.role = 'user' AND " + _SPAN.format("spans.author = 'person'")
IS_REQUEST = "m.role = 'user' AND " + _SPAN.format(
    "(author = 'person' OR kind IN ('job', 'brief'))"
)
IS_TODO_LIST = "m.role = 'tool' AND " + _SPAN.format("spans.kind = 'todo'")
IS_CALL = "m.fingerprint GLOB 'call:*'"
IS_REPLY = f"m.role = 'assistant' AND NOT {IS_CALL} AND " + _SPAN.format("spans.kind = 'words'")
IS_ATTENDED = f"{origin_sql('b.conversation')} NOT IN ('cron', 'delegated')"

_LISTED = "(SELECT value FROM json_each(?))"
_THEIRS = f"SELECT id FROM conversations WHERE owner IN {_LISTED}"
_JOINED = (
    "SELECT c.id FROM conversations c"
    f" CROSS JOIN state s ON s.conversation = c.id AND s.name = '{PARTICIPANTS.key}'"
    f" CROSS JOIN json_each(s.value) p WHERE c.owner GLOB '{CHAT_GLOB}' AND p.key IN {_LISTED}"
)
COLUMNS = "m.ref, b.conversation, b.ordinal, m.role, m.created, m.scope"
_BY_MESSAGE = "CROSS JOIN branches b ON b.message = m.id"
_BY_BRANCH = "branches b CROSS JOIN messages m ON m.id = b.message"
_RESULTS = (
    f"SELECT j.key, m.fingerprint, m.body, {COLUMNS} FROM json_each(?) j CROSS JOIN branches b"
    " ON b.conversation = json_extract(j.value, '$[0]')"
    " AND b.ordinal BETWEEN json_extract(j.value, '$[1]') AND json_extract(j.value, '$[2]')"
    " CROSS JOIN messages m ON m.id = b.message"
)
_BATCH = 100
_FARTHEST_NEIGHBOUR = 2_000  # in messages
_NAME_CHARS = 60
_WORDS_CHARS = 20_000
_UNREADABLE = Message("system")


@dataclass(frozen=True)
class StoredMessage:
    """A message that the viewer may see. Its content is read when it is first asked for."""

    ref: str
    conversation: str
    ordinal: int
    role: str
    created: float
    scope: str
    source: Messages = field(repr=False, compare=False)
    body: bytes | None = field(default=None, repr=False, compare=False)

    @cached_property
    def words(self) -> str:
        """Return the masked text of a reply, or of any other message what a person typed."""
        text = self.unmasked.text
        said = text if self.role == "assistant" else own_words(text, self.spans)
        return self.masked(said[:_WORDS_CHARS])

    @property
    def speaker(self) -> str:
        """Return the "[Ann] " that the host puts before a message in a shared chat."""
        is_named = self.role != "assistant" and voice_of(self.spans).shared
        return self.spans[0].of(self.unmasked.text)[:_NAME_CHARS] if is_named else ""

    @cached_property
    def spans(self) -> tuple[Span, ...]:
        """Return who said each part of `unmasked.text`."""
        return spans_of(self.source.journal, self.ref)

    @cached_property
    def unmasked(self) -> Message:
        """Return the message as it is stored, or an empty one if it is damaged or just removed.

        Masking takes time and moves the spans, so code that picks a part out of a long message
        starts here, and passes that part through `masked`.
        """
        sql = "SELECT body FROM messages WHERE ref = ?"
        rows = [(self.body,)] if self.body else self.source.journal.query(sql, [self.ref])
        return readable(rows[0][0]) if rows else _UNREADABLE

    @property
    def is_readable(self) -> bool:
        return self.unmasked is not _UNREADABLE

    def masked(self, text: str) -> str:
        """Return a part of this message as the viewer may have it."""
        return self.source.shown(text, self.conversation)


@dataclass(frozen=True)
class Messages:
    """Finds the messages that one viewer may see.

    A viewer sees its own conversation. Of the others that were not deleted, it sees those with the
    same reader as far as they took place in this scope, and from a direct chat also the shared
    chats in which that person spoke.
    """

    journal: Journal
    viewer: Viewer

    def everywhere(self) -> Messages:
        """Widen the view to the same reader's conversations in every scope."""
        return replace(self, viewer=self.viewer.everywhere())

    @cached_property
    def for_recall(self) -> Messages:
        """Return the view of search and hints, with what an owner said outside any project.

        Recaps, lessons and the Dreamer do without, so that none of it ends up in a project.
        """
        if self.viewer.extent != "scope":
            return self
        return replace(self, viewer=replace(self.viewer, extent="recall"))

    def condition(self) -> tuple[str, list[object]]:
        """Return the rule as SQL over `messages m` and `branches b`, with its parameters."""
        if self.viewer.extent == "conversation":
            return "b.conversation = ?", [self.viewer.conversation]
        readers = json.dumps(self.viewer.readers)
        return (
            f"(b.conversation = ? OR ((? OR m.scope IN {_LISTED})"
            f" AND b.conversation IN ({_THEIRS})"
            f" OR ? AND m.scope GLOB '{CHAT_GLOB}' AND b.conversation IN ({_JOINED}))"
            " AND b.conversation NOT IN (SELECT conversation FROM hosted WHERE deleted))",
            [
                self.viewer.conversation,
                self._spans_scopes,
                json.dumps(self.viewer.history_keys),
                readers,
                self._sees_chats,
                readers,
            ],
        )

    def scopes_condition(self) -> tuple[str, list[object]]:
        """Return SQL over `messages m` that an index can answer, for the other conversations.

        It takes in every visible message, and may take in more.
        """
        if self.viewer.extent == "conversation":
            return "0", []
        if self._spans_scopes:
            return "1", []
        chats = f" OR m.scope GLOB '{CHAT_GLOB}'" if self._sees_chats else ""
        return f"(m.scope IN {_LISTED}{chats})", [json.dumps(self.viewer.history_keys)]

    def shown(self, text: str, conversation: str | None = None) -> str:
        """Return text from that conversation, or from a memory, as the viewer may have it.

        Pass the whole text and cut it afterwards: half a key is not recognisable.
        """
        if self.viewer.exact or conversation == self.viewer.conversation:
            return text
        if conversation is None:
            # Far from where it was given, a PIN is more likely a year or a port.
            stated = set().union(*self._disclosed.values())
            return mask_values(mask(text), (value for value in stated if not value.isdigit()))
        return mask_values(mask(text), self._disclosed.get(conversation, ()))

    def get(self, ref: str) -> StoredMessage | None:
        """Return the message with this ref, unless it is gone, damaged or not the viewer's."""
        return next((found for found in self.named([ref]) if found.is_readable), None)

    def full_ref(self, typed: str) -> str:
        """Complete the start of a visible message's ref. Any other text is returned as it is."""
        started = self.named(refs_starting_with(self.journal, typed))
        return only_match(typed, (message.ref for message in started)) or typed

    def find_conversation(self, typed: str) -> str | None:
        """Return the visible conversation with this session id, or with an id that starts so."""
        return find_conversation(self.journal, typed, lambda name: self.of_conversation(name, 1))

    def named(self, refs: Collection[str]) -> list[StoredMessage]:
        """Return the messages with these refs, newest first."""
        listed = f"m.ref IN {_LISTED}"
        return self._select(f"messages m {_BY_MESSAGE}", listed, [json.dumps(list(refs))])

    def during(self, period: Period, kind: str = "1", limit: int = -1) -> list[StoredMessage]:
        """Return a period's messages, newest first. `kind` is SQL, such as `IS_PROMPT`."""
        return self._select(
            f"messages m INDEXED BY messages_by_time {_BY_MESSAGE}",
            f"m.created >= ? AND m.created < ? AND {kind}",
            [*period],
            limit=limit,
        )

    def mentioning(self, name: str, period: Period, limit: int) -> list[StoredMessage]:
        """Return the messages that hold a form of this name, newest first, without tool output."""
        phrase = index_text(name).replace('"', " ")
        return self._select(
            f"(SELECT DISTINCT rowid >> {PASSAGE_BITS} AS id FROM passages(?)) p"
            f" CROSS JOIN messages m ON m.id = p.id {_BY_MESSAGE}",
            "m.created >= ? AND m.created < ? AND m.role != 'tool'",
            [f'"{phrase}"', *period],
            limit=limit,
        )

    def of_conversation(self, conversation: str, limit: int = -1) -> list[StoredMessage]:
        """Return a conversation's messages, newest first."""
        wanted = "b.conversation = ?"
        return self._select(_BY_BRANCH, wanted, [conversation], "b.ordinal DESC", limit)

    def between(self, conversation: str, first: int, last: int) -> list[StoredMessage]:
        """Return the messages from one ordinal to another, oldest first."""
        wanted = "b.conversation = ? AND b.ordinal BETWEEN ? AND ?"
        return self._select(_BY_BRANCH, wanted, [conversation, first, last], "b.ordinal")

    def before(self, start: StoredMessage, kind: str, limit: int = 1) -> list[StoredMessage]:
        """Return the nearest messages of a kind, going back from `start` and including it."""
        first = start.ordinal - _FARTHEST_NEIGHBOUR
        return self._beside(start, first, start.ordinal, kind, f"DESC LIMIT {limit}")

    def after(self, start: StoredMessage, kind: str, limit: int = 1) -> list[StoredMessage]:
        """Return the nearest messages of a kind that follow `start`."""
        last = start.ordinal + _FARTHEST_NEIGHBOUR
        return self._beside(start, start.ordinal + 1, last, kind, f"LIMIT {limit}")

    def prompt_of(self, reply: StoredMessage) -> StoredMessage | None:
        """Return what a person had last said by the time of this message."""
        return next(iter(self.before(reply, HAS_OWN_WORDS)), None)

    def reply_to(self, request: StoredMessage) -> StoredMessage | None:
        """Return the last thing that the assistant said before the next request."""
        following = self.after(request, IS_REQUEST)
        last = following[0].ordinal if following else request.ordinal + _FARTHEST_NEIGHBOUR
        replies = self._beside(request, request.ordinal + 1, last, IS_REPLY, "DESC LIMIT 1")
        return next(iter(replies), None)

    def with_results(
        self, calling: Sequence[StoredMessage]
    ) -> Iterator[tuple[StoredMessage, dict[str, StoredMessage]]]:
        """Yield each message with the results of its calls, keyed by their fingerprints."""
        for start in range(0, len(calling), _BATCH):
            batch = calling[start : start + _BATCH]
            places = [
                [m.conversation, m.ordinal + 1, m.ordinal + len(m.unmasked.calls)] for m in batch
            ]
            results: list[dict[str, StoredMessage]] = [{} for _ in batch]
            for at, fingerprint, body, *row in self.journal.query(_RESULTS, [json.dumps(places)]):
                results[at][fingerprint] = self.from_row(row, body)
            yield from zip(batch, results, strict=True)

    def unattended_kinds(self, requests: Sequence[StoredMessage]) -> dict[str, Kind]:
        """Return, by ref, the kind of each request that a schedule or another agent made."""
        found = self.journal.query(
            "SELECT ref, kind FROM messages CROSS JOIN spans ON message = id"
            f" WHERE ref IN {_LISTED} AND kind IN ('job', 'brief')",
            [json.dumps([request.ref for request in requests])],
        )
        return {ref: Kind(kind) for ref, kind in found}

    def has_moved(self, message: StoredMessage) -> bool:
        """Say whether a part of this message's conversation took place in another scope."""
        sql = f"SELECT 1 FROM {_BY_BRANCH} WHERE b.conversation = ? AND m.scope != ? LIMIT 1"
        return bool(self.journal.query(sql, [message.conversation, message.scope]))

    def count(self, period: Period) -> int:
        """Count everybody's messages in a period, which the index alone can answer."""
        sql = "SELECT count(*) FROM messages WHERE created >= ? AND created < ?"
        return int(self.journal.query(sql, [*period])[0][0])

    def from_row(self, row: Sequence[Any], body: bytes | None = None) -> StoredMessage:
        """Make a message from `COLUMNS`, which the caller has selected under `condition`."""
        ref, conversation, ordinal, role, created, scope = row
        return StoredMessage(ref, conversation, ordinal, role, created, scope, self, body)

    def _select(
        self,
        tables: str,
        wanted: str,
        parameters: list[object],
        order: str = "m.created DESC, m.id DESC",
        limit: int = -1,
    ) -> list[StoredMessage]:
        """Return each visible message once, although every fork that shares it has a row."""
        visible, readers = self.condition()
        sql = (
            f"SELECT {COLUMNS}, b.conversation = m.conversation FROM {tables}"
            f" WHERE {wanted} AND {visible} ORDER BY {order} LIMIT ?"
        )
        asked = limit
        while True:
            rows = self.journal.query(sql, [*parameters, *readers, asked])
            found: dict[str, StoredMessage] = {}
            for *row, is_first_seen in rows:
                if is_first_seen or row[0] not in found:
                    found[row[0]] = self.from_row(row)
            if len(rows) != asked or len(found) >= limit:
                return list(found.values())[: None if limit < 0 else limit]
            asked *= 2

    def _beside(
        self, known: StoredMessage, first: int, last: int, kind: str, order: str
    ) -> list[StoredMessage]:
        # Whoever sees a message sees the others of its conversation and scope.
        rows = self.journal.query(
            f"SELECT {COLUMNS} FROM {_BY_BRANCH} WHERE b.conversation = ?"
            f" AND b.ordinal BETWEEN ? AND ? AND m.scope = ? AND {kind} ORDER BY b.ordinal {order}",
            [known.conversation, first, last, known.scope],
        )
        return [self.from_row(row) for row in rows]

    @cached_property
    def _disclosed(self) -> dict[str, set[str]]:
        return disclosed(self.journal, *self.condition())

    @property
    def _sees_chats(self) -> bool:
        return self.viewer.extent == "everywhere" or self.viewer.reader != TERMINAL

    @property
    def _spans_scopes(self) -> bool:
        # A private conversation can move to a shared chat, and its earlier part stays private.
        return self.viewer.extent == "everywhere" and not self.viewer.is_shared


def readable(body: bytes) -> Message:
    """Decode a stored body. A damaged one reads as empty, unless the caller will repair it."""
    try:
        return unpack(body)
    except JournalCorrupt:
        if damage_is_repaired.get():
            raise
        logger.warning("magic-hermes: skipped a damaged message; run `magic-hermes repair`")
        return _UNREADABLE
