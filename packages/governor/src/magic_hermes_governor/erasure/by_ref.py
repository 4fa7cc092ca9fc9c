"""Erase one message or one fact, and what quotes it. The same words stay everywhere else."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from ..attribution.spans import Kind
from ..errors import NotFound
from ..hermes_db import read_session_ids, sessions_of
from ..journal import authorship, rewriting
from ..journal.database import Journal, home_of
from ..journal.erased import MARK, blanked
from ..message import Message, from_chat
from . import quotations
from .erasure import Erasure, facts_with_versions
from .ownership import Ownership, conversations_with, messages_in
from .target import Target, texts_of

_TELLING_CHARS = 24  # whoever repeats this much of a message is quoting it


class MessageErasure(Erasure):
    def __init__(self, journal: Journal, ownership: Ownership, ref: str) -> None:
        ids = [at for (at,) in journal.query("SELECT id FROM messages WHERE ref = ?", [ref])]
        found = dict(rewriting.messages_of(journal, ids))
        if not (found and ownership.owns_message(journal, ids[0])):
            raise NotFound(f"there is no {ref} of yours here")
        [(self._id, message)] = found.items()
        # A long argument with no space in it is a path, which other calls need.
        telling = [t for t in texts_of(message) if " " in t or t == message.text.strip()]
        super().__init__(journal, ownership, Target(t for t in telling if len(t) >= _TELLING_CHARS))
        self._in_results = Target([*self.target.texts, message.text.strip()])
        self._is_echoed = message.role != "assistant"  # which repeats itself without quoting
        self.holders = conversations_with(journal, ids)
        """The conversations that have the message."""
        stored = read_session_ids(home_of(journal.path)) if journal.path else None
        self.hermes_sessions = {*sessions_of(journal, [*self.holders])} & {
            *(stored.sessions if stored else ())
        }
        self.refs.add(ref)
        self._plan(journal, self._id, message, blanked)
        self._search(journal, self._id)
        self._plan_values(journal)

    def reaches(self, conversation: str) -> bool:
        return conversation in self.holders

    def _search(self, journal: Journal, after: int) -> None:
        later = messages_in(journal, self.holders, after)
        for message_id, message in rewriting.messages_of(journal, later):
            if self.target.is_in(message.source) and self._quotes(journal, message_id, message):
                self._plan(journal, message_id, message, self._erased)
        for fact, versions in facts_with_versions(
            journal, 0 if after == self._id else self._started
        ):
            if self.holders & {fact.holder, *(version.made_in for version in versions)}:
                self._plan_fact(fact, versions, self.target.eraser.text)
        self._plan_quotations(journal, after)
        # Magic Context's own tools quote without a ref.
        for message_id, result in quotations.own_results(journal, after):
            if message_id in later:
                self._plan(journal, message_id, result, self._out_of_result, is_copy=False)

    def _quotes(self, journal: Journal, message_id: int, message: Message) -> bool:
        """Tell whether a message that repeats the text is an echo of it, or a reply to it."""
        if message.role == "assistant":
            return self._is_echoed
        [(ref,)] = journal.query("SELECT ref FROM messages WHERE id = ?", [message_id])
        spans = authorship.spans_of(journal, ref)
        return {s.kind for s in spans if self.target.is_in(s.of(message.text))} == {Kind.QUOTE}

    def _out_of_result(self, result: Message) -> Message:
        text = self._in_results.erased_from_excerpt(result.text)
        return result if text == result.text else from_chat(result.source | {"content": text})


class CarriedErasure(Erasure):
    """Gives messages the form in which another machine's erasures by ref have left them."""

    def __init__(self, journal: Journal, forms: Mapping[str, Message]) -> None:
        super().__init__(journal, Ownership(), Target())
        sql = "SELECT id FROM messages WHERE ref = ? AND id NOT IN (SELECT message FROM withheld)"
        ids = {at: form for ref, form in forms.items() for (at,) in journal.query(sql, [ref])}
        for message_id, message in rewriting.messages_of(journal, ids):
            self._plan(journal, message_id, message, partial(_instead, ids[message_id]))
        if ids:
            self._search(journal, min(ids))
            self._plan_values(journal, ["state"])


def _instead(new: Message, _: Message) -> Message:
    return new


class FactErasure(Erasure):
    def __init__(
        self, journal: Journal, ownership: Ownership, ref: str, wording: str = "", spared: str = ""
    ) -> None:
        """Erase each of a fact's wordings but the `spared` one.

        `wording` names the fact if the ref has another backend's number for it.
        """
        theirs = [
            (fact, versions)
            for fact, versions in facts_with_versions(journal)
            if (fact.ref == ref or fact.content == wording)
            and ownership.owns_wording(journal, fact.holder, versions[-1])
        ]
        if not theirs:
            raise NotFound(f"there is no {ref} of yours here")
        fact, versions = theirs[0]
        super().__init__(journal, ownership, Target({each.content for each in versions} - {spared}))
        self.holders = {fact.holder, *(version.made_in for version in versions)}
        """The conversations in which it was written."""
        self.refs.add(ref)
        self._plan_fact(fact, versions, lambda text: text if text == spared else MARK)
        self._search(journal, 0)
        self._plan_values(journal)

    def reaches(self, conversation: str) -> bool:
        return False

    def _search(self, journal: Journal, after: int) -> None:
        """Find the calls that saved it and the results that list it. Nothing else quotes it."""
        self._plan_quotations(journal, after)
        for message_id, result in quotations.own_results(journal, after):
            if self.ownership.owns_message(journal, message_id):
                self._plan(journal, message_id, result, self._erased, is_copy=False)
                for caller_id, caller in quotations.caller_of(journal, message_id):
                    self._plan(journal, caller_id, caller, self._erased, is_copy=False)
