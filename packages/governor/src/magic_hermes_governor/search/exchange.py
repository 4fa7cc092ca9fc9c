"""Show how a conversation went on from one message, as what followed may have corrected it."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import tzinfo

from ..errors import NotFound
from ..journal.messages import HAS_OWN_WORDS, Messages, StoredMessage
from ..language.periods import day_of
from ..language.similarity import says_nothing
from .outdated import Outdated

_OUTDATED = " [The memory of this was later changed or forgotten.]"
_TURNS = 12
_PROMPT_CHARS, _REPLY_CHARS = 1_200, 500


def later_turns(messages: Messages, start: StoredMessage) -> list[StoredMessage]:
    """Return the messages with which people went on, as far as an exchange shows them."""
    return messages.after(start, HAS_OWN_WORDS, _TURNS)


def later_remarks(messages: Messages, start: StoredMessage) -> Iterator[StoredMessage]:
    """Yield the later turns that are more than thanks or a go-ahead."""
    return (turn for turn in later_turns(messages, start) if not says_nothing(turn.words))


def exchange(messages: Messages, ref: str, zone: tzinfo | None) -> str:
    """Show the turn that holds this message and the next turns, without their tool traffic."""
    if (start := messages.get(ref)) is None:
        raise NotFound(f"{ref!a} was removed, or is not the ref of a message in this scope")
    later = later_turns(messages, start)
    prompts = [each for each in [messages.prompt_of(start), *later] if each]
    shown = {
        each.ordinal: each for each in [start, *prompts, *map(messages.reply_to, prompts)] if each
    }
    outdated = Outdated(messages)
    lines = [
        _line(shown[at], zone, is_asked_for=at == start.ordinal)
        + (_OUTDATED if outdated.by(shown[at]) else "")
        for at in sorted(shown)
    ]
    if later and messages.after(later[-1], HAS_OWN_WORDS):
        lines.append(f'[It goes on: ctx_expand(ref="{later[-1].ref}", exchange=true)]')
    return "\n\n".join(lines)


def _line(message: StoredMessage, zone: tzinfo | None, *, is_asked_for: bool) -> str:
    text = message.words or f'[not typed by a person; ctx_expand(ref="{message.ref}") shows it]'
    half = (_REPLY_CHARS if message.role == "assistant" else _PROMPT_CHARS) // 2
    if len(text) > 2 * half and not is_asked_for:
        text = f"{text[:half]} … {text[-half:]}"
    role = "user" if message.words and message.role == "tool" else message.role  # a steer
    return f"({role}, {day_of(message.created, zone)}; ref={message.ref}) {message.speaker}{text}"
