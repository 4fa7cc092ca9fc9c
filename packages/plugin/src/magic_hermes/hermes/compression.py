"""Let Hermes drop the folded head of its working list, which it otherwise rereads at every request.

The journal holds those messages, and Hermes keeps them in state.db as inactive rows.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from magic_hermes_governor.conversation import Conversation
from magic_hermes_governor.hermes_db import is_resent
from magic_hermes_governor.transcript import Parent

from .internals import STORED_MARK
from .requests import read_messages

# Hermes announces each compression and rebuilds the system prompt, so this should be rare.
WORTH_MESSAGES = 400
WORTH_CHARS = 2_000_000


def is_due(conversation: Conversation) -> bool:
    if is_resent(conversation.id):
        return False
    return conversation.can_release(WORTH_MESSAGES, WORTH_CHARS)


def shortened(
    conversation: Conversation,
    history: list[dict[str, Any]],
    parents: Iterable[Parent],
    *,
    force: bool,
) -> list[dict[str, Any]]:
    """Return the messages that Hermes is to keep. `force` means the user's `/compress`."""
    if is_resent(conversation.id):
        return history
    messages = read_messages(history)
    if any(message.role == "system" for message in messages) or len(messages) != len(history):
        return history  # not a transcript as Hermes keeps it, so positions would not agree
    conversation.fork(messages, parents)
    if force:
        conversation.compact(messages)
    dropped, stand_in = conversation.release(messages)
    if not dropped:
        return history
    # Under a rotated id, Hermes stores only the messages that lack its mark.
    kept = ({k: v for k, v in each.items() if k != STORED_MARK} for each in history[dropped:])
    return [*stand_in, *kept]


def mark_stored(messages: Iterable[dict[str, Any]]) -> None:
    """Mark messages that Hermes has stored in place, or it would store them again on leaving."""
    for message in messages:
        message[STORED_MARK] = True
