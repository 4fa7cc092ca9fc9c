"""A scripted auxiliary model, and turns that run commands."""

import json
import re
from itertools import count

from magic_hermes_governor.model import Completion, Usage

from ..support import run_json

SAID = "No, we install packages with pnpm here, never with npm."
LESSON = "Packages are installed with pnpm, never npm."
RELEASE = ["make wheels", "twine upload dist/shop.whl"]
_CALLS = count(1)


class Teacher:
    """Answers with `script`: proposals, a text, or a function of the cancelling event."""

    def __init__(self):
        self.shown, self.tasks, self.script = [], [], []

    def complete(self, model, wanted, messages, cancelled, **options):
        self.tasks.append(messages[0]["content"])
        self.shown.append(messages[1]["content"])
        answer = self.script(cancelled) if callable(self.script) else self.script
        if not isinstance(answer, str):
            answer = json.dumps({"proposals": [self._with_refs(each) for each in answer]})
        return Completion(answer, False, Usage(len(self.shown[-1]) // 4 + 500, output=50))

    def learn(self, *proposals, options=()):
        self.script = proposals
        return run_json("learn", *options)

    def _with_refs(self, proposal):
        """A bare quotation gets the ref of each line that has it, as a model would give it."""
        if not isinstance(proposal, dict) or "quotes" not in proposal:
            return proposal
        evidence = [
            {"ref": ref, "quote": quote}
            for quote in proposal["quotes"]
            for ref in re.findall(rf"(?m)^\[(\S+)\].*{re.escape(quote)}", self.shown[-1]) or ["m0"]
        ]
        return {**proposal, "evidence": evidence}


def memory(text=LESSON, *quotes, **more):
    return {"kind": "memory", "text": text, "quotes": quotes or ["with pnpm here"], **more}


def skill(**more):
    steps = "1. Run `make wheels`.\n2. Run `twine upload dist/shop.whl`."
    about = {"name": "release-shop", "description": 'Release: the "shop" wheel', "text": steps}
    return {"kind": "skill", **about, "quotes": ["twine upload"], **more}


def work(chat, prompt, commands, *, tool="terminal", result=None, reply="Done."):
    chat.messages.append({"role": "user", "content": prompt})
    chat.conversation.open_turn(chat._read(), chat._viewer())
    for command in commands:
        function = {"name": tool, "arguments": json.dumps({"command": command})}
        call = {"id": f"lesson_{next(_CALLS)}", "function": function}
        content = json.dumps(result or {"output": "ok", "exit_code": 0, "error": None})
        chat.messages.append({"role": "assistant", "content": "", "tool_calls": [call]})
        chat.messages.append({"role": "tool", "tool_call_id": call["id"], "content": content})
    chat.messages.append({"role": "assistant", "content": reply})
    chat.conversation.close_turn(chat._read())


def waiting(*options):
    return [proposal["text"] for proposal in run_json("review", *options)]


def remembered(*options):
    return [each["text"] for each in run_json("memories", *options)]
