"""Choose what to volunteer for a user's message. Most often that is nothing.

Code cannot tell a correction ("they moved it to Friday") from a change of subject. So a message is
quoted only together with all that might correct it. Otherwise the hint points to its exchange.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from ..journal.facts import Fact
from ..journal.messages import Messages, StoredMessage
from ..language.similarity import is_question, key_words, says_nothing
from ..secrets.redaction import mask
from ..text import one_line
from .exchange import later_remarks, later_turns
from .hit import Hit, hit_of
from .meaning import SearchOptions
from .outdated import Outdated
from .query import is_unspaced
from .search import Search

_CANDIDATES = 8
_MOST_SUBJECTS = 3
_MOST_MEMORIES = 2
_MOST_LATER = 2
_HINT_CHARS = 500
_READ_CHARS = 8_000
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
    """Chooses the hints for one message. `in_view` has the refs of the request's messages."""

    def __init__(
        self, messages: Messages, options: SearchOptions, prompt: str, in_view: Collection[str]
    ) -> None:
        self._messages, self._options, self._prompt = messages.for_recall, options, prompt
        self._in_view, self._outdated = in_view, Outdated(self._messages)

    def hints(self, memories: Sequence[Fact]) -> list[Hint]:
        """Return the hints, with memories first and then the oldest first."""
        search = Search(
            self._messages,
            self._prompt,
            sources=("memory", "message"),
            skip=self._in_view,
            memories=memories,
            options=self._options,
            unasked=True,
        )
        if not (hits := self._chosen(search.hits(_CANDIDATES))):
            return []
        later = [
            hit
            for hit in search.later_than(min(each.created for each in hits))
            if not hit.is_unattended and self._may_be_shown(hit) and self._tells(hit, self._prompt)
        ]
        quoted: dict[str, Hit] = {}
        doubtful = []
        for hit in sorted(hits, key=_place, reverse=True):
            if hit.source == "memory" or self._is_last_word(hit, later, quoted):
                quoted[hit.ref] = hit
            else:
                doubtful.append(hit)
        lines = {
            each.ref: (each, hint) for hit in quoted.values() for each, hint in self._quote(hit)
        }
        doubtful += [hit for hit in sorted(later, key=_place) if hit.ref not in lines][
            -_MOST_LATER:
        ]
        lines = {hit.ref: (hit, _pointer(hit)) for hit in self._exchanges(doubtful)} | lines
        return [hint for _, hint in sorted(lines.values(), key=lambda line: _place(line[0]))]

    def _chosen(self, hits: Sequence[Hit]) -> list[Hit]:
        """Keep the best few that say different things. A job's result yields to people."""
        memories = [hit for hit in hits if hit.source == "memory"][:_MOST_MEMORIES]
        said = [hit for hit in hits if self._may_be_shown(hit) and self._is_worth_a_hint(hit)]
        by_people = [hit for hit in said if not hit.is_unattended]
        stated = [key_words(h.text) for h in said if h.role == "user" and not is_question(h.text)]
        distinct: dict[frozenset[str], Hit] = {}
        for hit in [*memories, *(by_people or said[:1])]:
            words = key_words(hit.text)
            known = [*distinct, *stated] if hit.role == "assistant" else []
            if not any(len(words - each) <= 1 < len(words & each) for each in known):
                distinct.setdefault(words, hit)  # unless it is "Noted: Tuesday at 10"
        return list(distinct.values())[:_MOST_SUBJECTS]

    def _is_worth_a_hint(self, hit: Hit) -> bool:
        if hit.role == "user" and is_question(hit.text):  # what helps is the reply that it got
            return self._reply(hit) is not None
        return not key_words(hit.text) <= key_words(self._prompt)

    def _tells(self, hit: Hit, known: str) -> bool:
        """Say whether a later match adds to what is known, or leads on to something that may."""
        is_news = not key_words(hit.text) <= key_words(known)
        return is_news or any(self._remarks_after(hit))

    def _remarks_after(self, hit: Hit) -> Iterator[StoredMessage]:
        """Yield what people said next, apart from the question that is being asked again."""
        for remark in later_remarks(self._messages, hit.message) if hit.message else ():
            if key_words(remark.words) != key_words(self._prompt):
                yield remark

    def _is_last_word(self, hit: Hit, later: Sequence[Hit], quoted: Collection[str]) -> bool:
        """Say whether everything that might correct this hit is quoted, or in view."""
        refs = {remark.ref for remark in self._remarks_after(hit)}
        refs |= {o.ref for o in later if _place(o) > _place(hit) and self._tells(o, hit.text)}
        if reply := self._reply(hit):
            refs.discard(reply.ref)
        return all(ref in quoted or ref in self._in_view for ref in refs)

    def _quote(self, hit: Hit) -> Iterator[tuple[Hit, Hint]]:
        yield hit, _hint(hit, hit.text, f"by {hit.found_by}")
        if (reply := self._reply(hit)) and reply.ref not in self._in_view:
            yield reply, _hint(reply, reply.text, "the reply to it", hit.ref)

    def _reply(self, hit: Hit) -> Hit | None:
        """Return the reply that closed this hit's turn, if it does more than acknowledge."""
        reply = self._messages.reply_to(hit.message) if hit.message else None
        if reply is None or says_nothing(reply.words) or self._outdated.by(reply):
            return None
        is_telling = is_question(hit.text) or len(key_words(reply.words) - key_words(hit.text)) > 1
        return hit_of(reply, reply.words, self._options) if is_telling else None

    def _exchanges(self, hits: Sequence[Hit]) -> Iterator[Hit]:
        """Yield the hits that the exchange of an earlier one does not show as well."""
        shown: set[str] = set()
        for hit in sorted(hits, key=_place):
            prompt = hit.message and (self._messages.prompt_of(hit.message) or hit.message)
            if hit.message and prompt and prompt.ref not in shown:
                yield hit
                shown.update(t.ref for t in [prompt, *later_turns(self._messages, hit.message)])

    def _may_be_shown(self, hit: Hit) -> bool:
        """Rule out what was forgotten, a job's prompt, a brief, and whatever the host added."""
        is_spoken = hit.role == "assistant" or hit.label in _BROUGHT_BY_A_PERSON
        return bool(is_spoken and hit.message and not self._outdated.by(hit.message, hit.text))


def _place(hit: Hit) -> tuple[bool, float, int]:
    return hit.source == "message", hit.created, hit.ordinal


def _pointer(hit: Hit) -> Hint:
    """Point to an exchange. The only words that this shows are those of the user's own message."""
    words = " ".join(word for word in hit.words if not is_unspaced(word))
    subject = f'mentions "{words}"' if words else "may bear on this"
    text = f'[An exchange that {subject}: ctx_expand(ref="{hit.ref}", exchange=true)]'
    return _hint(hit, text, f"by {hit.found_by}")._replace(source=f"not quoted, {hit.day}")


def _hint(hit: Hit, text: str, reason: str, follows: str = "") -> Hint:
    masked = mask(text[:_READ_CHARS])
    line = one_line(re.sub(r"<(?=/?\s*recalled)", "‹", masked, flags=re.IGNORECASE), _HINT_CHARS)
    return Hint(hit.ref, f"{hit.label or hit.source}, {hit.day}", line, reason, follows)
