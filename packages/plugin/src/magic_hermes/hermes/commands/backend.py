"""The commands that the backend answers, whichever ones a copy of Magic Context has."""

from __future__ import annotations

from ..interruption import interrupt, interruptible
from . import Call


def run(call: Call) -> str:
    # The command that is waiting holds the conversation, so this one cannot ask the backend.
    if (call.name, call.arguments.lower()) == ("ctx-wrapup", "stop") and interrupt(call.session.id):
        return "Stopping."
    with interruptible(call.session.id):
        output = call.session.conversation.run_command(call.name, call.arguments)
    unsent = [prompt for prompt in output.prompts if not call.send(prompt)]
    return "\n\n".join(filter(None, [output.text, *unsent]))


def status(call: Call) -> str:
    return "\n\n".join(filter(None, [call.session.conversation.status(), run(call)]))
