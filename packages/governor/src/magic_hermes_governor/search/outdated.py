"""Which messages say what a memory no longer does, as it was changed or forgotten since.

Nothing is marked in the journal. It follows from the versions, so undoing a change lifts it.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from ..journal.facts import (
    Fact,
    Facts,
    Version,
    is_source_of_a_memory,
    read_versions,
    revised_memories,
)
from ..journal.messages import Messages, StoredMessage
from ..language.similarity import is_number, key_words

_ABOUT_IT = 0.5  # of a wording's key words
_SAYS_IT = 0.75
_MOSTLY = 0.6  # of a message's


class Retired(NamedTuple):
    """Describes a wording of a memory that no longer holds."""

    words: frozenset[str]
    dropped: frozenset[str]
    """Those that the memory has lost; only the numbers, if there are any among them."""
    added: frozenset[str]
    sources: frozenset[str]
    ended: float
    successor: Fact
    """The memory as it is now: inactive, if it was forgotten."""


class Outdated:
    def __init__(self, messages: Messages) -> None:
        self._messages = messages

    def by(self, message: StoredMessage, text: str | None = None) -> Retired | None:
        """Return the retired wording that a message states, or that `text` from it states.

        A reply is judged together with the message that it answered.
        """
        if not self._retired:
            return None
        text = message.words if text is None else text
        prompt = self._messages.prompt_of(message) if message.role == "assistant" else None
        for retired in self._retired:
            if prompt is None:
                if self._states(message, text, retired):
                    return retired
            elif self._states(prompt, prompt.words, retired) or _repeats(
                text, prompt.words, retired
            ):
                return retired
        return None

    @property
    def forgotten(self) -> list[Retired]:
        return [retired for retired in self._retired if not retired.successor.active]

    def _states(self, said: StoredMessage, text: str, retired: Retired) -> bool:
        if said.ref in retired.sources:
            return True
        is_typed = said.role == "user" or (said.role == "tool" and text == said.words)
        # Whoever says it again afterwards means it.
        is_meant = is_typed and said.created > retired.ended
        words = key_words(text)
        if is_meant or not _holds_the_old_value(words, retired):
            return False
        if (share := _share(words, retired)) < _ABOUT_IT:
            return False
        # With half of the words, it may be about something else that has the same value.
        says_little_else = len(words & retired.words) >= _MOSTLY * len(words)
        is_telling = any(map(is_number, retired.dropped)) or (retired.added and says_little_else)
        says_it = share >= (_ABOUT_IT if is_telling else _SAYS_IT)
        return says_it and not is_source_of_a_memory(self._messages.journal, said.ref)

    @cached_property
    def _retired(self) -> list[Retired]:
        """Return the retired wordings, latest first."""
        journal, scopes = self._messages.journal, self._messages.viewer.readable_keys
        if not (revised := revised_memories(journal, scopes)):
            return []
        facts = {f.id: f for scope in scopes for f in Facts(journal, "memory", scope).all()}
        versions = read_versions(journal, [facts[n] for n in revised if n in facts])
        in_force = {fact.content for fact in facts.values() if fact.active}
        found = [
            _retired(old, end, facts.get(each[-1].merged_into, facts[fact_id]))
            for fact_id, each in versions.items()
            for old, end in _endings(each)
            if old.content not in in_force
        ]
        return sorted((each for each in found if each.dropped), key=lambda retired: -retired.ended)


def _endings(versions: list[Version]) -> Iterator[tuple[Version, Version]]:
    return ((old, end) for old, end in pairwise(versions) if old.active)


def _retired(old: Version, end: Version, successor: Fact) -> Retired:
    # One turn may both save a memory and correct it. One that asks to forget it names it again.
    sources = (
        {old.source} - {"", end.source} if successor.active else {old.source, end.source} - {""}
    )
    words, now = key_words(old.content), key_words(successor.content if successor.active else "")
    dropped = frozenset(filter(is_number, words - now)) or words - now
    return Retired(words, dropped, now - words, frozenset(sources), end.created, successor)


def _holds_the_old_value(words: frozenset[str], retired: Retired) -> bool:
    return bool(words & retired.dropped) and not (retired.added and retired.added <= words)


def _repeats(answer: str, prompt: str, retired: Retired) -> bool:
    """Say whether an answer gives the old value, perhaps leaving the subject to the question."""
    asked, answered = key_words(prompt), key_words(answer)
    is_about_it = _share(asked | answered, retired) >= _ABOUT_IT
    return is_about_it and _holds_the_old_value(answered - asked, retired)


def _share(words: frozenset[str], retired: Retired) -> float:
    return len(words & retired.words) / len(retired.words)
