"""A conversation for `certify` to test a copy with. A script stands in for every model."""

from __future__ import annotations

import json
import sqlite3
import threading
import time
from contextlib import closing
from pathlib import Path
from typing import Any

from ._dry_run import filler_summary
from ._environment import throwaway_site
from ._files import Json
from ._host import Host
from ._pool import PoolAtSite
from ._runtime import Runtime
from ._session import Session
from ._types import ChildRequest, ChildResult, Entry, Model, Render

MODEL = Model("scripted", "model", context_window=64_000, max_tokens=4_000)
SUMMARY = "Surveyed the harbour ledgers"
SECONDS = 120
_PROMPT = "You are a coding assistant."
# Embeddings download a model. The rest switches on every feature that a wrapper serves.
_CONFIG = {
    "embedding": {"provider": "off"},
    "dreamer": {},
    "mural": {"enabled": True},
    "memory": {"injection_budget_tokens": 500},
}


class TrialFailed(Exception):
    """The copy did not do what we rely on."""


def expect(condition: object, problem: str) -> None:
    if not condition:
        raise TrialFailed(problem)


def text_of(render: Render) -> str:
    return json.dumps([each.message for each in render.messages], ensure_ascii=False)


class Sandbox:
    """A throwaway home and store, and the sidecars that run one copy on them."""

    def __init__(self, runtime: Runtime, directory: Path) -> None:
        self.runtime, self.directory = runtime, directory
        self._site = throwaway_site(directory, json.dumps(_CONFIG).encode())
        self.pool = PoolAtSite(self._site, quiet_seconds=0)

    def sql(self, statement: str, *values: object) -> list[Any]:
        with closing(sqlite3.connect(self._site.store, timeout=SECONDS)) as store, store:
            store.create_function("mc_privileged_writer", 0, lambda: 0)  # for 0.33's triggers
            return store.execute(statement, values).fetchall()


class ScriptedChat(Host):
    """One session, and the host that answers it and keeps its children's prompts."""

    def __init__(
        self,
        sandbox: Sandbox,
        name: str,
        *,
        project: str = "",
        model: Model = MODEL,
        is_owner: bool = True,
    ) -> None:
        folder = sandbox.directory / "projects" / (project or name)
        folder.mkdir(parents=True, exist_ok=True)
        self.session = Session(
            sandbox.runtime, name, folder, model, self, user_profile=is_owner, pool=sandbox.pool
        )
        self.branch: list[Entry] = []
        self.prompts: list[str] = []
        self.may_answer = threading.Event()
        self.may_answer.set()

    def run_child(self, request: ChildRequest) -> ChildResult:
        self.prompts.append(request.prompt)
        self.may_answer.wait(SECONDS)
        if request.role == "historian" and (answer := filler_summary(request.prompt, SUMMARY)):
            observed = f"<user_observations>\n* Is called {self.session.id}.\n</user_observations>"
            return ChildResult(answer.replace("</output>", f"{observed}</output>"))
        return ChildResult(error="Only the historian is scripted.")

    def ask(self, text: str) -> Render:
        self.say(text)
        return self.render()

    def say(self, text: str) -> None:
        self._append({"role": "user", "content": [{"type": "text", "text": text}]})

    def render(self, tokens: int | None = None, timeout: float = SECONDS) -> Render:
        return self.session.render(self.branch, _PROMPT, tokens=tokens, timeout=timeout)

    def reply(self, request: Render) -> None:
        size = len(request.system_prompt + text_of(request)) // 4
        usage = {"input": size, "output": 2, "cacheRead": 0, "cacheWrite": 0}
        self._append(
            {
                "role": "assistant",
                "content": [{"type": "text", "text": f"Entered as line {len(self.branch)}."}],
                "provider": MODEL.provider,
                "model": MODEL.id,
                "stopReason": "stop",
                "usage": {**usage, "totalTokens": size + 2},
            }
        )
        self.session.end_turn(self.branch, timeout=SECONDS)

    def long_turn(self) -> Render:
        """Hold one turn of about a thousand tokens, and return its request."""
        turn = len(self.branch) // 2
        words = (f"cargo {turn}-{item} was weighed and entered." for item in range(100))
        self.reply(request := self.ask(" ".join(words)))
        return request

    def talk_until_summarised(self) -> None:
        for _ in range(80):
            request = self.long_turn()
            expect(self.session.wait_idle(SECONDS), "Its background work does not end.")
            if SUMMARY in text_of(request):
                return
        raise TrialFailed("No summary reached a request as the window filled.")

    def tool(self, name: str, **arguments: object) -> str:
        result = self.session.call_tool(self.branch, name, arguments, timeout=SECONDS)
        expect(not result.is_error, f"{name} failed: {result.text}")
        return result.text

    def _append(self, message: Json) -> None:
        self.branch.append(Entry(f"m{len(self.branch)}", int(time.time() * 1000), message))
