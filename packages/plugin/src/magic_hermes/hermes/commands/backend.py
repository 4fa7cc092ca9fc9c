"""The commands that the backend answers, whichever ones a copy of Magic Context has."""

from __future__ import annotations

from . import Call


def run(call: Call) -> str:
    output = call.session.conversation.run_command(call.name, call.arguments)
    unsent = [prompt for prompt in output.prompts if not call.send(prompt)]
    return "\n\n".join(filter(None, [output.text, *unsent]))


def status(call: Call) -> str:
    return "\n\n".join(filter(None, [call.session.conversation.status(), run(call)]))
