"""/ctx-handoff."""

from __future__ import annotations

from magic_hermes_governor.conversation import save_handoff

from . import NO_CONVERSATION, Call


def run(call: Call) -> str:
    conversation = call.session.conversation
    if not conversation.transcript.entries:
        return NO_CONVERSATION
    brief = conversation.handoff(call.arguments)
    folder = call.session.profile.home / "magic-hermes" / "handoffs"
    try:
        return f"{brief}\nSaved as {save_handoff(brief, folder)}"
    except OSError as error:
        return f"{brief}\nIt could not be saved as a file: {error.strerror}"
