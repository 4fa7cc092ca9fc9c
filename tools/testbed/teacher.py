"""Script the model that proposes lessons."""

from __future__ import annotations

import json
import re
import threading
from collections.abc import Sequence
from typing import Any

from magic_hermes_governor.model import ChatModel, Completion, Usage

from .chat import Chat
from .turns import step, turn

SAID = "No, we install packages with pnpm here, never with npm."
LESSON = "Packages are installed with pnpm, never npm."
RELEASE = ["make wheels", "twine upload dist/shop.whl"]


class Teacher:
    """Answers with `script`: proposals, a text, or a function of the cancelling event.

    Its checkpoints take all that the user said for rules, unless `notes` has other lines.
    """

    def __init__(self) -> None:
        self.read: list[str] = []
        """The requests for a checkpoint."""
        self.notes: list[str] = []
        self.shown: list[str] = []
        self.tasks: list[str] = []
        self.script: Any = []

    def complete(
        self,
        conversation: ChatModel,
        wanted: str | None,
        messages: list[dict[str, str]],
        cancelled: threading.Event,
        **options: Any,
    ) -> Completion:
        if (asked := messages[0]["content"]).startswith("[checkpoint]"):
            self.read.append(asked)
            said = re.findall(r'(?m)^(?:user|Instruction): (?!"a standing)(.{1,60})', asked)
            lines = ["Goal: Work", *(self.notes or (f"Instruction: {text}" for text in said))]
            return Completion("\n".join(lines), False, Usage(len(asked) // 4, output=50))
        self.tasks.append(messages[0]["content"])
        self.shown.append(messages[1]["content"])
        answer = self.script(cancelled) if callable(self.script) else self.script
        if not isinstance(answer, str):
            answer = json.dumps({"proposals": [self._with_refs(each) for each in answer]})
        return Completion(answer, False, Usage(len(self.shown[-1]) // 4 + 500, output=50))

    def _with_refs(self, proposal: object) -> object:
        """Give a bare quotation the ref of each line that has it, as a model would."""
        if not isinstance(proposal, dict) or "quotes" not in proposal:
            return proposal
        evidence = [
            {"ref": ref, "quote": quote}
            for quote in proposal["quotes"]
            for ref in re.findall(rf"(?m)^\[(\S+)\].*{re.escape(quote)}", self.shown[-1]) or ["m0"]
        ]
        return {**proposal, "evidence": evidence}


def memory(text: str = LESSON, *quotes: str, **more: object) -> dict[str, object]:
    return {"kind": "memory", "text": text, "quotes": quotes or ["with pnpm here"], **more}


def skill(**more: object) -> dict[str, object]:
    steps = "1. Run `make wheels`.\n2. Run `twine upload dist/shop.whl`."
    about = {"name": "release-shop", "description": 'Release: the "shop" wheel', "text": steps}
    return {"kind": "skill", **about, "quotes": ["twine upload"], **more}


def work(
    chat: Chat,
    prompt: str,
    commands: Sequence[str],
    *,
    tool: str = "terminal",
    result: object = None,
    reply: str = "Done.",
) -> None:
    result = result or {"output": "ok", "exit_code": 0, "error": None}
    turn(chat, prompt, *(step(tool, {"command": each}, result) for each in commands), reply=reply)
