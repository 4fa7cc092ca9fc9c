"""What was said about a hit afterwards. Without it, a stale value would pass for the present one.

A correction seldom names its subject ("they moved it to Friday"), and no list of words finds one in
every language. So this goes by place and by shared words, and the model judges what it is shown.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..journal.messages import HAS_OWN_WORDS, Messages, StoredMessage
from ..language.periods import day_of
from ..language.similarity import is_number, is_question, key_words, says_nothing
from ..text import one_line
from .hit import Hit, hit_of
from .meaning import SearchOptions
from .outdated import Outdated, Retired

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
    messages: Messages, hit: Hit, found: Sequence[Hit], options: SearchOptions
) -> list[Hit]:
    """Oldest first. `found` has the other hits of the same search, weak ones too."""
    later = said_later(messages, hit, found, options)
    if hit.message and (retired := Outdated(messages).by(hit.message, hit.text)):
        later.append(_notice(messages, retired, options))
    return sorted(later, key=lambda each: each.created)


def said_later(
    messages: Messages, hit: Hit, found: Sequence[Hit], options: SearchOptions
) -> list[Hit]:
    if hit.label == "tool":
        return []
    subject = key_words(hit.text)
    scored = (
        list(_in_its_conversation(messages, hit.message, subject, options)) if hit.message else []
    )
    elsewhere = sorted(_elsewhere(messages, hit, found, options), key=lambda pair: pair[1].created)
    scored += elsewhere
    if elsewhere:  # the last word on it counts most, and may have been taken back at once
        surest = max(score for score, _ in elsewhere)
        last = [said for score, said in elsewhere if score >= surest - _AS_SURE][-1]
        scored.append((_NEXT, last))
        scored += [
            (_AFTER_THAT, s) for s in _telling(messages, last.message, options)[:1] if _is_brief(s)
        ]
    best: dict[frozenset[str], Hit] = {}
    for _, said in sorted(scored, key=lambda pair: (-pair[0], -pair[1].created)):
        if said.ref != hit.ref:
            best.setdefault(key_words(said.text), said)
    chosen = {said.ref: said for said in list(best.values())[:_MOST]}.values()
    clipped = (
        replace(
            said, words=(), by_meaning=False, text=_speaker(said) + _clipped(said.text, subject)
        )
        for said in chosen
    )
    return sorted(clipped, key=lambda said: (said.created, said.ordinal))


def as_hit(said: StoredMessage, text: str, options: SearchOptions) -> Hit:
    role = "assistant" if said.role == "assistant" else "user"
    return replace(hit_of(said, text, options), role=role, label=role)


def _in_its_conversation(
    messages: Messages, start: StoredMessage, subject: frozenset[str], options: SearchOptions
) -> Iterator[tuple[float, Hit]]:
    has_number, since_related = any(map(is_number, subject)), 0
    for at, said in enumerate(_telling(messages, start, options)):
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


def _elsewhere(
    messages: Messages, hit: Hit, found: Sequence[Hit], options: SearchOptions
) -> Iterator[tuple[float, Hit]]:
    """People's statements with the same rare words, in them or in the reply that they got."""
    subject = key_words(hit.text)
    for other in found:
        is_later = other.source == "message" and other.created > hit.created
        is_weak = other.relevance < _STRONG * hit.relevance and not other.by_meaning
        if not is_later or (is_weak and not (other.relevance and _is_brief(other))):
            continue
        words, score = key_words(other.text), _ON_THE_SUBJECT + other.relevance
        if not (words & subject or other.by_meaning):
            continue
        if other.label == "user" and words - subject and not is_question(other.text):
            yield score, other
        elif (
            other.label == "assistant"
            and other.message
            and (asked := messages.prompt_of(other.message))
        ):
            prompt = as_hit(asked, asked.words, options)
            if prompt.created <= hit.created:
                continue
            if key_words(prompt.text) & words - subject and not says_nothing(prompt.text):
                yield score, prompt  # the reply took up something new from it
            elif any(map(is_number, words - subject)):
                yield score - 1, other


def _telling(messages: Messages, start: StoredMessage | None, options: SearchOptions) -> list[Hit]:
    following = messages.after(start, HAS_OWN_WORDS, _TURNS_READ) if start else []
    return [as_hit(said, said.words, options) for said in following if not says_nothing(said.words)]


def _speaker(said: Hit) -> str:
    return said.message.speaker if said.message and said.text == said.message.words else ""


def _is_brief(said: Hit) -> bool:
    return len(said.text.split()) <= _BRIEF_WORDS and len(said.text) <= _CHARS


def _clipped(text: str, subject: frozenset[str]) -> str:
    """Of a long message, from the sentence that has most of the subject, and its conclusion."""
    if len(text) > _CHARS:
        sentences = _SENTENCE_END.split(text)
        best = max(range(len(sentences)), key=lambda at: len(key_words(sentences[at]) & subject))
        text = " ".join(["…", *sentences[best:]] if best else sentences)
    line = " ".join(text.split())
    return line if len(line) <= _CHARS else f"{line[: _CHARS // 2]} … {line[-_CHARS // 2 :]}"


def _notice(messages: Messages, retired: Retired, options: SearchOptions) -> Hit:
    memory = retired.successor
    text = "The memory of this was forgotten: it may no longer hold."
    if memory.active:
        text = f"The memory of this now reads: {one_line(messages.shown(memory.content), _CHARS)}"
    day = day_of(memory.updated, options.zone)
    return Hit("memory", text, memory.ref, created=memory.updated, day=day, label="memory")
