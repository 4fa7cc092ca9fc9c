"""Hold the conversation that `certify` tests a copy with. A script stands in for every model."""

from __future__ import annotations

import json
import re
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from ._dry_run import OFFLINE_CONFIG, filler_summary
from ._environment import throwaway_site
from ._files import Json
from ._host import Host
from ._pool import PoolAtSite
from ._runtime import Runtime
from ._session import Session
from ._types import ChildRequest, ChildResult, Entry, Model, Render

_TOOLS = {"ctx_expand", "ctx_memory", "ctx_note", "ctx_reduce", "ctx_search"}
_COMMANDS = {"ctx-flush", "ctx-status", "ctx-wrapup"}
_MODEL = Model("scripted", "model", context_window=64_000, max_tokens=4_000)
_PROMPT = "You are a coding assistant."
_MEMORY = "Releases are cut from the marmalade branch."
_SUMMARY = "Surveyed the harbour ledgers"
_SECONDS = 120


class TrialFailed(Exception):
    """The copy did not do what we rely on."""


def _expect(condition: object, problem: str) -> None:
    if not condition:
        raise TrialFailed(problem)


def _text(render: Render) -> str:
    return json.dumps([each.message for each in render.messages], ensure_ascii=False)


class _Historian(Host):
    def run_child(self, request: ChildRequest) -> ChildResult:
        if request.role == "historian" and (answer := filler_summary(request.prompt, _SUMMARY)):
            return ChildResult(answer)
        return ChildResult(error="Only the historian is scripted.")


class Trial:
    """Tests one copy in steps. Each builds on the ones before it, and raises if the copy fails."""

    def __init__(self, runtime: Runtime, directory: Path) -> None:
        self._site = throwaway_site(directory, OFFLINE_CONFIG)
        self.pool = PoolAtSite(self._site)
        project = directory / "project"
        project.mkdir()
        self._session = Session(runtime, "trial", project, _MODEL, _Historian(), pool=self.pool)
        self._branch: list[Entry] = []

    def steps(self) -> dict[str, Callable[[], None]]:
        return {
            "load": self._load,
            "tags": self._tags,
            "tools": self._tools,
            "historian": self._historian,
            "compact": self._compact,
            "restart": self._restart,
        }

    def _load(self) -> None:
        handshake = self._session.handshake(timeout=_SECONDS)
        offered = {each.name for each in handshake.tools} | {c.name for c in handshake.commands}
        missing = sorted((_TOOLS | _COMMANDS) - offered)
        _expect(not missing, f"It does not register {', '.join(missing)}.")
        _expect(handshake.harness_edit, "It has no setHarness function to name Hermes in.")
        _expect(handshake.historian_edit, "It has no resolveHistorianFromConfig function.")
        _expect(handshake.store_path.is_file(), "It did not create its store where we expect it.")

    def _tags(self) -> None:
        render = self._ask("Start with the ledger of the Kestrel.")
        _expect("ctx_reduce" in render.system_prompt, "The system prompt has no guidance.")
        _expect(re.search(r"§\d+§ Start with", _text(render)), "The message has no tag.")
        _expect(render.messages[-1].entry_id == self._branch[-1].id, "The back-pointer is lost.")
        with closing(sqlite3.connect(f"{self._site.store.as_uri()}?mode=ro", uri=True)) as store:
            harnesses = store.execute("SELECT DISTINCT harness FROM tags").fetchall()
        _expect(harnesses == [("hermes",)], "Its tags are not recorded as Hermes'.")
        self._reply(render)

    def _tools(self) -> None:
        self._tool("ctx_memory", action="write", category="PROJECT_RULES", content=_MEMORY)
        self._tool("ctx_note", action="write", content="Audit the moorings.")
        _expect("moorings" in self._tool("ctx_note", action="read"), "A note was not read back.")
        status = self._session.run_command(self._branch, "ctx-status", timeout=_SECONDS)
        _expect(status.text, "/ctx-status gave no text.")

    def _historian(self) -> None:
        for turn in range(80):
            words = (f"cargo {turn}-{item} was weighed and entered." for item in range(100))
            render = self._ask(" ".join(words))
            self._reply(render)
            _expect(self._session.wait_idle(_SECONDS), "Its background work does not end.")
            if _SUMMARY in _text(render):
                return
        raise TrialFailed("No summary reached a request as the window filled.")

    def _compact(self) -> None:
        for turn in range(10):
            self._reply(self._ask(f"Berth {turn} holds timber, salt and rope. " * 100))
        before = self._ask("Sum up.")
        compaction = self._session.compact(self._branch, keep=2, timeout=_SECONDS)
        _expect(compaction.progressed, "/ctx-wrapup summarised nothing.")
        after = self._render()
        _expect(len(after.messages) < len(before.messages), "The request did not shrink.")

    def _restart(self) -> None:
        before = self._render()
        self.pool.close()
        _expect(self._render() == before, "The request changed across a restart.")
        _expect("Kestrel" in self._tool("ctx_expand", start=1, end=2), "History is not expanded.")
        other = Session(
            self._session.runtime, "other", self._session.project, _MODEL, Host(), pool=self.pool
        )
        recalled = other.render(self._branch[:1], _PROMPT, timeout=_SECONDS)
        _expect(_MEMORY in _text(recalled), "A memory did not reach a second conversation.")

    def _ask(self, text: str) -> Render:
        self._append({"role": "user", "content": [{"type": "text", "text": text}]})
        return self._render()

    def _render(self) -> Render:
        return self._session.render(self._branch, _PROMPT, timeout=_SECONDS)

    def _reply(self, request: Render) -> None:
        size = len(request.system_prompt + _text(request)) // 4
        usage = {"input": size, "output": 2, "cacheRead": 0, "cacheWrite": 0}
        self._append(
            {
                "role": "assistant",
                "content": [{"type": "text", "text": f"Entered as line {len(self._branch)}."}],
                "provider": _MODEL.provider,
                "model": _MODEL.id,
                "stopReason": "stop",
                "usage": {**usage, "totalTokens": size + 2},
            }
        )
        self._session.end_turn(self._branch, timeout=_SECONDS)

    def _append(self, message: Json) -> None:
        self._branch.append(Entry(f"m{len(self._branch)}", int(time.time() * 1000), message))

    def _tool(self, name: str, **arguments: object) -> str:
        result = self._session.call_tool(self._branch, name, arguments, timeout=_SECONDS)
        _expect(not result.is_error, f"{name} failed: {result.text}")
        return result.text
