"""Let Hermes drop the folded head of its working list, which it otherwise rereads at every request.

The journal holds those messages, and Hermes keeps them in state.db as inactive rows.
"""

from __future__ import annotations

from magic_hermes_governor.conversation.conversation import Conversation
from magic_hermes_governor.journal.history import History

from .session import AgentSession, HostMessages, read_messages

# Hermes announces each compression and rebuilds the system prompt, so this should be rare.
WORTH_MESSAGES = 400
WORTH_CHARS = 2_000_000


def is_due(conversation: Conversation) -> bool:
    if conversation.latest is None:
        return False
    history = conversation.latest.request.history
    if history.released < conversation.transcript.released:
        return False  # done since that request
    head = history.sent[: _sheddable(conversation, history)]
    if len(head) < WORTH_MESSAGES and sum(len(m.text) for m in head) < WORTH_CHARS:
        return False
    conversation.save()
    return conversation.transcript.saved


def compress(seat: AgentSession, messages: HostMessages, *, force: bool) -> int:
    """How many leading messages Hermes may drop. `force` is the user's `/compress`."""
    read = read_messages(messages)
    if any(message.role == "system" for message in read) or len(read) != len(messages):
        return 0  # not a transcript as Hermes keeps it, so positions would not agree

    def shed(conversation: Conversation) -> int:
        if force:
            _compact(seat, conversation, messages)
        history = conversation.transcript.record(read)
        conversation.save(urgent=True)
        count = _sheddable(conversation, history) if conversation.transcript.saved else 0
        if count:
            conversation.transcript.release(history.matches[count])
            conversation.save(urgent=True)
        return count

    return seat.using(shed)


def _compact(seat: AgentSession, conversation: Conversation, messages: HostMessages) -> None:
    requests = conversation.transcript.events("request")
    after = conversation.compact(read_messages(messages)).fitted
    before = after.receipt.tokens_before if after.receipt else 0
    before = before or (requests[-1].body["tokens"] if requests else after.tokens)
    if after.tokens < before:
        seat.tell_user(f"magic-hermes: history shrank by {before - after.tokens:,} tokens")


def _sheddable(conversation: Conversation, history: History) -> int:
    """Up to the start of the turn in which the latest request's history begins."""
    if conversation.latest is None:
        return 0
    items = conversation.latest.fitted.items
    first_shown = next((item.position for item in items if item.ref), 0)
    if not conversation.transcript.holds(first_shown, next((i.ref for i in items if i.ref), "")):
        return 0
    for index in range(min(history.index_after(first_shown - 1), len(history.sent) - 1), 0, -1):
        if history.sent[index].role == "user" and history.matches[index] >= 0:
            return index
    return 0
