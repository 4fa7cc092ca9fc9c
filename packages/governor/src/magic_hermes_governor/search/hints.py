"""Which of a search's hits to volunteer for a message. Most often, there are none."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..journal.facts import Fact
from ..journal.messages import Messages
from ..language.similarity import is_question, key_words, resemblance, says_nothing
from ..secrets.redaction import mask
from ..text import one_line
from .afterwards import as_hit, said_later
from .hit import Hit
from .meaning import SearchOptions
from .outdated import Outdated
from .search import Search

_CANDIDATES = 8
_SAME_SUBJECT = 0.5
_MOST_SUBJECTS = 3
_MOST_MEMORIES = 2
_MOST_LINES = 7
_HINT_CHARS = 280
_READ_CHARS = 8_000
_UNATTENDED = ("cron", "delegated")
_BROUGHT_BY_A_PERSON = ("user", "paste", "quote", "attachment")


class Hint(NamedTuple):
    """One line. It quotes nothing but what its ref names, so that erasure can find it."""

    ref: str
    source: str
    text: str
    reason: str
    """For /ctx-why."""
    follows: str = ""
    """The ref of the hint that brought it along."""


class Hinter:
    def __init__(self, messages: Messages, options: SearchOptions) -> None:
        self._messages, self._options = messages, options
        self._outdated = Outdated(messages)

    def hints_for(
        self, message: str, memories: Sequence[Fact], in_view: Collection[str]
    ) -> list[Hint]:
        """Memories first, then oldest first. `in_view` has the refs of the request's messages."""
        asked = Search(
            self._messages,
            message,
            sources=("memory", "message"),
            skip=in_view,
            memories=memories,
            options=self._options,
            unasked=True,
        )
        hits = [hit for hit in asked.hits(_CANDIDATES) if self._may_be_volunteered(hit, message)]
        if not hits:
            return []
        later = asked.later_than(min(hit.created for hit in hits))
        lines: dict[str, tuple[Hit, Hint]] = {}
        for group in self._groups(hits, [*hits, *later]):
            new = {hit.ref: (hit, hint) for hit, hint in group if hit.ref not in in_view}
            # Never a hit without its sequel, even if it came as another's.
            if len(lines.keys() | new.keys()) <= _MOST_LINES or group[0][0].ref in lines:
                lines = new | lines
        in_order = sorted(lines.values(), key=lambda line: _place(line[0]))
        return [hint for _, hint in in_order]

    def _may_be_volunteered(self, hit: Hit, message: str) -> bool:
        if hit.source != "message":
            return True
        if hit.role == "user" and hit.label not in _BROUGHT_BY_A_PERSON:
            return False  # a job's prompt, a brief, or something that the host added
        says_it_again = key_words(hit.text) <= key_words(message) and not is_question(hit.text)
        return not says_it_again and not self._is_outdated(hit)

    def _is_outdated(self, hit: Hit) -> bool:
        return bool(hit.message and self._outdated.by(hit.message, hit.text))

    def _groups(
        self, hits: Sequence[Hit], found: Sequence[Hit]
    ) -> Iterator[list[tuple[Hit, Hint]]]:
        memories = [hit for hit in hits if hit.source == "memory"][:_MOST_MEMORIES]
        said = [hit for hit in hits if hit.source == "message"]
        by_people = [hit for hit in said if hit.label not in _UNATTENDED]
        stated = [key_words(h.text) for h in said if h.role == "user" and not is_question(h.text)]
        seen: list[frozenset[str]] = []
        subjects = 0
        for hit in [*memories, *(by_people or said[:1])]:
            words = key_words(hit.text)
            is_echo = hit.role == "assistant" and any(_adds_little(words, w) for w in seen + stated)
            if words in seen or is_echo or not (group := self._group(hit, found)):
                continue
            seen += [key_words(each.text) for each, _ in group]
            yield group
            if (subjects := subjects + 1) == _MOST_SUBJECTS:
                return

    def _group(self, hit: Hit, found: Sequence[Hit]) -> list[tuple[Hit, Hint]]:
        """The hit, and what it must not be shown without. Empty if that cannot be shown."""
        group = [(hit, _hint(hit, f"by {hit.found_by}"))]
        subject = hit
        if hit.role == "user" and is_question(hit.text):  # what helps is the reply that it got
            reply = hit.message and self._messages.reply_to(hit.message)
            if reply is None or says_nothing(reply.words) or self._outdated.by(reply):
                return []
            answer = as_hit(reply, reply.words, self._options)
            group.append((answer, _hint(answer, "the reply to it", hit.ref)))
            subject = replace(hit, text=f"{hit.text} {answer.text}", created=answer.created)
        for said in said_later(self._messages, subject, found, self._options):
            if not self._is_outdated(said):
                later = replace(said, label=f"{said.role}, later")
                group.append((later, _hint(later, "said afterwards", hit.ref)))
            elif hit.source == "message" and _corrects(said, subject):
                return []
        return group


def _corrects(said: Hit, hit: Hit) -> bool:
    if said.session == hit.session:
        return bool(key_words(said.text) & key_words(hit.text))
    return resemblance(said.text, hit.text) >= _SAME_SUBJECT


def _adds_little(words: frozenset[str], earlier: frozenset[str]) -> bool:
    """As "Noted: Tuesday at 10" does."""
    return len(words - earlier) <= 1 < len(words & earlier)


def _place(hit: Hit) -> tuple[bool, float, int]:
    return hit.source == "message", hit.created, hit.ordinal


def _hint(hit: Hit, reason: str, follows: str = "") -> Hint:
    masked = mask(hit.text[:_READ_CHARS])
    text = one_line(re.sub(r"<(?=/?\s*recalled)", "‹", masked, flags=re.IGNORECASE), _HINT_CHARS)
    return Hint(hit.ref, f"{hit.label or hit.source}, {hit.day}", text, reason, follows)
