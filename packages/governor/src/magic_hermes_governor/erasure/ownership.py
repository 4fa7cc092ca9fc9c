"""Decide whose a message or a memory is, so that nobody erases what is another's."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from ..journal.audience import PARTICIPANTS
from ..journal.database import Journal
from ..journal.erased import EVERYONE, reader_key
from ..journal.facts import Version
from ..journal.state import read_state
from ..viewer import TERMINAL, Reader, ScopeKey, Viewer


@dataclass
class Ownership:
    """What one person may erase. The default is everything, as the machine's owner may ask."""

    keys: Collection[str] = (EVERYONE,)
    """For whom an erased text stays out from now on; see `erased.reader_key`."""
    conversations: set[str] | None = None
    """The conversations that are wholly theirs. None stands for all."""
    scopes: set[str] = field(default_factory=set)
    """The scopes that are wholly theirs."""
    shared: set[str] = field(default_factory=set)
    """The conversations of shared chats, in which only their own turns are theirs."""
    people: Collection[str] = ()
    """The ids under which they speak."""
    only_scope: str = ""
    """Set in a shared chat, whose members must not be shown a memory from elsewhere."""

    @classmethod
    def of(cls, journal: Journal, viewer: Viewer, speaker: str = "") -> Ownership:
        """Work out what is this viewer's. In a shared chat, `speaker` names one member."""
        if viewer.reader == TERMINAL:
            return cls()
        readers = dict(journal.query("SELECT id, owner FROM conversations"))
        theirs = {name for name, reader in readers.items() if reader in viewer.readers}
        if viewer.is_shared and speaker:
            return cls((), set(), shared=theirs, people=[speaker], only_scope=viewer.scope.key)
        keys = [reader_key(reader) for reader in viewer.readers]
        if viewer.is_shared:
            return cls(keys, theirs, {viewer.scope.key}, only_scope=viewer.scope.key)

        people = [Reader(reader) for reader in viewer.readers]
        scopes: set[str] = {*map(ScopeKey.own, people), *map(ScopeKey.personal, people)}
        if viewer.is_owner:
            stored = journal.query("SELECT DISTINCT holder FROM facts WHERE kind = 'memory'")
            scopes |= {key for (key,) in stored if not ScopeKey(key).is_private}
        chats = (name for name, reader in readers.items() if Reader(reader).kind == "chat")
        joined = {name for name in chats if read_state(journal, name, PARTICIPANTS).keys() & people}
        return cls(keys, theirs, scopes, joined, list(filter(None, people)))

    @property
    def is_everything(self) -> bool:
        return self.conversations is None

    def owns(self, holder: str) -> bool:
        """Tell whether a conversation or a scope is wholly theirs."""
        return self.conversations is None or holder in self.conversations or holder in self.scopes

    def owns_message(self, journal: Journal, message_id: int) -> bool:
        """Tell whether a message is in a conversation of theirs, or in a turn that they opened."""
        holders = conversations_with(journal, [message_id])
        return any(map(self.owns, holders)) or (
            bool(holders & self.shared) and self._opened_turn(journal, message_id)
        )

    def owns_wording(self, journal: Journal, scope: str, version: Version) -> bool:
        """Tell whether a memory is in a scope of theirs, or got this wording from them."""
        if self.owns(scope):
            return True
        if self.only_scope not in ("", scope):
            return False
        prompts = journal.query("SELECT id FROM messages WHERE ref = ?", [version.source])
        is_from_their_turn = any(self.owns_message(journal, prompt) for (prompt,) in prompts)
        is_by_them = version.author.removeprefix("user ") in self.people
        return is_by_them or self.owns(version.made_in) or is_from_their_turn

    def _opened_turn(self, journal: Journal, message_id: int) -> bool:
        [(conversation,)] = journal.query(
            "SELECT conversation FROM messages WHERE id = ?", [message_id]
        )
        speakers = journal.query(
            "SELECT DISTINCT speaker FROM spans WHERE author = 'person' AND message = ("
            " SELECT id FROM messages WHERE +conversation = ? AND id <= ? AND role = 'user'"
            " ORDER BY id DESC LIMIT 1)",
            [conversation, message_id],
        )
        return any(speaker in self.people for (speaker,) in speakers)


def conversations_with(journal: Journal, messages: Iterable[int]) -> set[str]:
    """Return the conversations in which these messages were first seen, or that share them."""
    rows = journal.query(
        "SELECT conversation FROM messages WHERE id IN (SELECT value FROM json_each(?1))"
        " UNION SELECT conversation FROM branches"
        " WHERE message IN (SELECT value FROM json_each(?1))",
        [json.dumps(list(messages))],
    )
    return {conversation for (conversation,) in rows}


def messages_in(journal: Journal, conversations: Iterable[str], after: int = 0) -> set[int]:
    """Return the ids of these conversations' messages, including the undone and the shared."""
    sql = (
        "SELECT id FROM messages WHERE conversation = ?1 AND +id > ?2"
        " UNION SELECT message FROM branches WHERE conversation = ?1 AND +message > ?2"
    )
    return {at for name in conversations for (at,) in journal.query(sql, [name, after])}
