"""Let Hermes drop the folded head of its working list, which it otherwise rereads at every request.

The journal holds those messages, and Hermes keeps them in state.db as inactive rows.
"""

from __future__ import annotations

from collections.abc import Callable

from magic_hermes_governor.conversation import Conversation

from .messages import HostMessages, read_messages

# Hermes announces each compression and rebuilds the system prompt, so this should be rare.
WORTH_MESSAGES = 400
WORTH_CHARS = 2_000_000


def is_due(conversation: Conversation) -> bool:
    return conversation.can_release(WORTH_MESSAGES, WORTH_CHARS)


def compress(
    conversation: Conversation,
    history: HostMessages,
    tell_user: Callable[[str], None],
    *,
    force: bool,
) -> int:
    """How many leading messages Hermes may drop. `force` is the user's `/compress`."""
    messages = read_messages(history)
    if any(message.role == "system" for message in messages) or len(messages) != len(history):
        return 0  # not a transcript as Hermes keeps it, so positions would not agree
    if force and (saved := conversation.compact(messages)):
        tell_user(f"magic-hermes: history shrank by {saved:,} tokens")
    return conversation.release(messages)
