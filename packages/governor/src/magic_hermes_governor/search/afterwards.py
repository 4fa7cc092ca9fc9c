"""What was said about a hit afterwards. Without it, a stale value would pass for the present one.

A correction seldom names its subject ("they moved it to Friday"), and no list of words finds one in
every language. So this goes by place and by shared words, and the model judges what it is shown.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ..journal.visibility import Visibility
from ..language.periods import day_of
from ..language.similarity import is_number, is_question, key_words, says_nothing
from ..text import one_line
from .hit import Hit
from .options import SearchOptions
from .outdated import Outdated, Retired
from .turns import Said, Turns

_MOST = 4
_TURNS_READ = 12
_NEARBY_STATEMENTS = 3
_BRIEF_WORDS = 16
_STRONG = 0.4  # of the hit's relevance; a weaker match counts only in a brief message
_AS_SURE = 0.15
_CHARS = 240
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？\n])")

# How sure we are that it bears on the hit.
_NEXT, _ON_THE_SUBJECT, _AFTER_THAT, _ECHO, _NEARBY = 5.0, 3.0, 2.5, 2.0, 1.0


def afterwards(
    visibility: Visibility, hit: Hit, found: Sequence[Hit], options: SearchOptions
) -> list[Hit]:
    """Oldest first. `found` has the other hits of the same search, weak ones too."""
    later = [as_hit(said, options) for said in said_later(Turns(visibility), hit, found)]
    if hit.source == "message" and (retired := Outdated(visibility).by(as_said(hit))):
        later.append(_notice(visibility, retired, options))
    return sorted(later, key=lambda each: each.created)


def said_later(turns: Turns, hit: Hit, found: Sequence[Hit]) -> list[Said]:
    if hit.label == "tool":
        return []
    subject = key_words(hit.text)
    scored = list(_in_its_conversation(turns, hit, subject)) if hit.source == "message" else []
    elsewhere = sorted(_elsewhere(turns, hit, found), key=lambda pair: pair[1].created)
    scored += elsewhere
    if elsewhere:  # the last word on it counts most, and may have been taken back at once
        surest = max(score for score, _ in elsewhere)
        last = [said for score, said in elsewhere if score >= surest - _AS_SURE][-1]
        scored.append((_NEXT, last))
        scored += [(_AFTER_THAT, s) for s in _telling(turns, last)[:1] if _is_brief(s)]
    best: dict[frozenset[str], Said] = {}
    for _, said in sorted(scored, key=lambda pair: (-pair[0], -pair[1].created)):
        if said.ref != hit.ref:
            best.setdefault(key_words(said.text), said)
    chosen = {said.ref: said for said in list(best.values())[:_MOST]}.values()
    clipped = (said._replace(text=_clipped(said.text, subject)) for said in chosen)
    return sorted(clipped, key=lambda said: (said.created, said.ordinal))


def as_said(hit: Hit) -> Said:
    return Said(hit.ref, hit.session, hit.ordinal, hit.role, hit.created, hit.text)


def as_hit(said: Said, options: SearchOptions) -> Hit:
    place = (said.ref, said.conversation, said.ordinal, said.role)
    day = day_of(said.created, options.zone)
    text = said.speaker + said.text
    return Hit("message", text, *place, created=said.created, day=day, label=said.role)


def _in_its_conversation(
    turns: Turns, hit: Hit, subject: frozenset[str]
) -> Iterator[tuple[float, Said]]:
    has_number, since_related = any(map(is_number, subject)), 0
    for at, said in enumerate(_telling(turns, as_said(hit))):
        words, asks = key_words(said.text), is_question(said.text)
        since_related += not asks
        gives_a_number = has_number and any(map(is_number, words - subject))
        if at == 0:
            yield _NEXT, said
        elif (words & subject and not asks) or (gives_a_number and _is_brief(said)):
            yield _ECHO + len(words & subject) / len(words) + gives_a_number / 2, said
            since_related = 0
        elif since_related <= _NEARBY_STATEMENTS and _is_brief(said) and not asks:
            yield _NEARBY / since_related, said


def _elsewhere(turns: Turns, hit: Hit, found: Sequence[Hit]) -> Iterator[tuple[float, Said]]:
    """People's statements with the same rare words, in them or in the reply that they got."""
    subject = key_words(hit.text)
    for other in found:
        is_later = other.source == "message" and other.created > hit.created
        is_weak = other.relevance < _STRONG * hit.relevance and not other.by_meaning
        if not is_later or (is_weak and not (other.relevance and _is_brief(as_said(other)))):
            continue
        words, score = key_words(other.text), _ON_THE_SUBJECT + other.relevance
        if not (words & subject or other.by_meaning):
            continue
        if other.label == "user" and words - subject and not is_question(other.text):
            yield score, as_said(other)
        elif other.label == "assistant" and (
            prompt := turns.prompt_of(other.session, other.ordinal)
        ):
            if prompt.created <= hit.created:
                continue
            if key_words(prompt.text) & words - subject and not says_nothing(prompt.text):
                yield score, prompt  # the reply took up something new from it
            elif any(map(is_number, words - subject)):
                yield score - 1, as_said(other)


def _telling(turns: Turns, after: Said) -> list[Said]:
    following = turns.people_after(after.conversation, after.ordinal, _TURNS_READ)
    return [said for said in following if not says_nothing(said.text)]


def _is_brief(said: Said) -> bool:
    return len(said.text.split()) <= _BRIEF_WORDS and len(said.text) <= _CHARS


def _clipped(text: str, subject: frozenset[str]) -> str:
    """Of a long message, from the sentence that has most of the subject, and its conclusion."""
    if len(text) > _CHARS:
        sentences = _SENTENCE_END.split(text)
        best = max(range(len(sentences)), key=lambda at: len(key_words(sentences[at]) & subject))
        text = " ".join(["…", *sentences[best:]] if best else sentences)
    line = " ".join(text.split())
    return line if len(line) <= _CHARS else f"{line[: _CHARS // 2]} … {line[-_CHARS // 2 :]}"


def _notice(visibility: Visibility, retired: Retired, options: SearchOptions) -> Hit:
    memory = retired.successor
    text = "The memory of this was forgotten: it may no longer hold."
    if memory.active:
        text = f"The memory of this now reads: {one_line(visibility.shown(memory.content), _CHARS)}"
    day = day_of(memory.updated, options.zone)
    return Hit("memory", text, memory.ref, created=memory.updated, day=day, label="memory")
