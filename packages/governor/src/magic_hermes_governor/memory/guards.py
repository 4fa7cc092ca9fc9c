"""Decide whether a text may become a memory, and what it rests on."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..activity.steps import Step
from ..attribution.spans import Kind
from ..errors import ToolError
from ..journal.facts import SAID, Fact, storable_fact
from ..journal.messages import IS_CALL, Messages, StoredMessage
from ..language.similarity import is_number, key_words
from ..message import Item, fields_of, strings_in
from ..secrets import credential_in, mask
from ..text import one_line, printable

MAX_FACT_CHARS = 8_000

_RECENT_MESSAGES = 300
_READ_CHARS = 200_000  # of each
_PASSAGE_CHARS = 600
_BEST_PASSAGES = 10
_SOURCE_CHARS = 100
_BROUGHT = {
    Kind.PASTE: "a pasted text",
    Kind.QUOTE: "a quoted message",
    Kind.ATTACHMENT: "an attachment",
    Kind.INSTRUCTIONS: "a skill or a folder's instructions",
    Kind.JOB: "a job's prompt",
    Kind.BRIEF: "another agent's brief",
    Kind.REPORT: "another agent's report",
}
_OWN_TOOLS = ("ctx_memory", "ctx_note", "ctx_reduce")


class HostMemory(NamedTuple):
    """An entry of a memory file that the host itself puts into every prompt."""

    file: str
    content: str


class MemoryHost:
    """The host's own memory and its guards. This base class stands for a host that has none."""

    def entries(self) -> list[HostMemory]:
        return []

    def threat_in(self, text: str) -> str:
        """Name the kind of attack that the host's scan finds in a text, or return ""."""
        return ""

    def needs_approval(self) -> bool:
        """Say whether a model's change to memory must wait for a person."""
        return False


class HoldsCredential(ToolError):
    """A text was not saved, and a person may insist."""


def checked_content(content: str) -> str:
    """Return the text as it will be saved, or raise `ToolError` if it is empty or too long."""
    if not content.strip():
        raise ToolError("there is nothing to remember: the text is empty")
    if len(content.strip()) > MAX_FACT_CHARS:
        raise ToolError(f"a memory holds at most {MAX_FACT_CHARS:,} characters; split it")
    return storable_fact(content)


def refuse_credential(content: str, messages: Messages | None = None) -> None:
    """Raise if the text holds a credential, or a value that one of `messages` states to be one."""
    credential = credential_in(content)
    if not credential and messages and messages.shown(content) not in (content, mask(content)):
        credential = "a value that a conversation gave as a secret"
    if credential:
        raise HoldsCredential(
            f"nothing was saved, as the text holds {credential}. Say where it is kept instead"
        )


def refuse_threat(host: MemoryHost, content: str) -> None:
    if threat := host.threat_in(content):
        raise ToolError(
            f"nothing was saved: a memory goes into later prompts, and Hermes' scan for prompt"
            f" injection matches this text ({threat})"
        )


def basis_of_rewording(content: str, earlier: Iterable[Fact], otherwise: str) -> str:
    """Return the basis of the memory whose words a text mostly has, if it adds no number."""
    words = key_words(content)
    source = max(earlier, key=lambda memory: len(key_words(memory.content) & words), default=None)
    added = words - key_words(source.content) if source else words
    is_same = source and 2 * len(added) <= len(words) and not any(map(is_number, added))
    return source.basis if source and is_same else otherwise


class _Passage(NamedTuple):
    words: frozenset[str]
    message: StoredMessage


class Evidence:
    """What was lately said and read in a conversation, on which a model's memory may rest."""

    def __init__(self, messages: Messages, conversation: str) -> None:
        self._messages = messages
        recent = messages.of_conversation(conversation, _RECENT_MESSAGES)
        spoken = (message for message in recent if message.role != "assistant")
        self._said: list[tuple[str, StoredMessage]] = []
        self._read: list[tuple[str, StoredMessage]] = []
        for message in spoken:
            self._said.append((message.words, message))
            if (text := _outside_text(message)) and self._source_of(message):
                self._read.append((text[:_READ_CHARS], message))

    def basis_of(self, content: str) -> str:
        """Return `SAID` if the text is in the user's words, or else what the model had read.

        Words are only compared, so any doubt makes an observation, which binds nobody.
        """
        words = key_words(content)
        said: frozenset[str] = max(
            (each.words for each in _passages(self._said, words)), key=len, default=frozenset()
        )
        read = _passages(self._read, words)
        added = words - said
        takes_from_outside = any(_supplies(each.words, added, len(said)) for each in read)
        if said and len(said) >= len(added) and not takes_from_outside:
            return SAID
        if not self._read:
            return ""
        closest = max(read, key=lambda each: len(each.words), default=None)
        source = closest.message if closest and len(closest.words) > 1 else self._read[0][1]
        return f"after {one_line(printable(mask(self._source_of(source))), _SOURCE_CHARS)}"

    def _source_of(self, message: StoredMessage) -> str:
        """Name the call that a result answers, or what else brought a text. Ours have no name."""
        if message.role != "tool":
            return next(_BROUGHT[span.kind] for span in message.spans if span.kind in _BROUGHT)
        result = message.unmasked
        for caller in self._messages.before(message, IS_CALL):
            for call in caller.unmasked.calls:
                if call.id == result.call_id:
                    step = Step.of(call, Item(result, message.ordinal))
                    return "" if step.call.name in _OWN_TOOLS else step.subject
        return "a tool's output"


def _outside_text(message: StoredMessage) -> str:
    """Return the part of a message that neither a person nor the host wrote."""
    text = message.unmasked.text
    if message.role == "tool" and not any(span.kind is Kind.ANSWER for span in message.spans):
        return "\n".join(strings_in(fields_of(text) or text))
    return "\n".join(span.of(text) for span in message.spans if span.kind in _BROUGHT)


def _passages(texts: Sequence[tuple[str, StoredMessage]], words: frozenset[str]) -> list[_Passage]:
    """Return the passages that hold most of these words, each with the words that it holds."""

    def windows() -> Iterator[tuple[str, StoredMessage]]:
        for text, message in texts:
            for start in range(0, len(text), _PASSAGE_CHARS // 2):
                yield text[start : start + _PASSAGE_CHARS], message

    def rough_count(window: tuple[str, StoredMessage]) -> int:
        """Count without stemming, which would be too slow for all of a conversation's output."""
        return sum(map(window[0].casefold().__contains__, words))

    best = sorted(windows(), key=rough_count, reverse=True)[:_BEST_PASSAGES]
    return [_Passage(key_words(text) & words, message) for text, message in best]


def _supplies(passage: frozenset[str], added: frozenset[str], said: int) -> bool:
    """Say whether a passage accounts for what a memory adds to the `said` words of the user's."""
    taken = passage & added
    is_much = len(taken) > 1 and 2 * len(taken) >= len(added)
    return is_much or any(map(is_number, taken)) or (bool(taken) and len(passage) >= said)
