"""One conversation on Magic Context, in Hermes and then in Pi: is the cost ours, or its own?"""

from __future__ import annotations

import json
import sys
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import magic_hermes_bridge as bridge

from ..hermes import Hermes
from ..pi import HISTORIAN_MODEL, Pi, install_pi
from ..provider import Provider
from ..summariser import summarise
from ..workload import Task, Workload
from .comparison import SUMMARISER_SECONDS, throwaway_home
from .cost import Cost, cost_of
from .engines import BUILT_IN, magic_context
from .table import table

_REPLAY = Path(__file__).with_name("replay.mjs")
_summarise = partial(summarise, seconds=SUMMARISER_SECONDS)


@dataclass(frozen=True)
class Recording:
    system_prompt: str
    tools: list[dict[str, Any]]
    results: dict[str, str]
    """By the id of their call."""
    turns: list[tuple[Task, float]]
    """Each with the seconds that it took."""


def compare_hosts(runtime: bridge.Runtime, turns: int, seed: int) -> dict[str, Cost]:
    in_hermes, recording = _record_in_hermes(runtime, turns, seed)
    return {"Hermes": in_hermes, "Pi": _replay_in_pi(runtime, recording)}


def show_hosts(costs: dict[str, Cost]) -> str:
    rows = [[host, *(f"{n / 1e6:.2f}M" for n in (*its, its.total))] for host, its in costs.items()]
    return table([("", "Uncached", "Cached / 10", "Historian", "Cost"), *rows])


def _record_in_hermes(runtime: bridge.Runtime, turns: int, seed: int) -> tuple[Cost, Recording]:
    print("Running Hermes ...", file=sys.stderr, flush=True)
    with throwaway_home(magic_context(runtime)) as home, Hermes(home) as hermes:
        provider = home.provider
        provider.auxiliary = _summarise
        home.configure({"magic_hermes": {"auto_reduce": False}})  # Pi has no such thing
        tasks = [Task("Hello.", ["Hello."]), *Workload(home.project, turns, seed=seed)]
        done = [hermes.say(task.prompt, *task.replies) for task in tasks]
        if any(turn.failed for turn in done):
            raise SystemExit(f"A turn failed in Hermes. Refused: {provider.rejected}")
        stored = "SELECT tool_call_id, content FROM messages WHERE role = 'tool'"
        tools = [tool["function"] for tool in provider.requests[0].tools]
        recording = Recording(
            hermes.ask("evaluate", expression="surface.agent._cached_system_prompt"),
            [tool for tool in tools if not tool["name"].startswith("ctx_")],
            dict(home.query(home.hermes / "state.db", stored)),
            [(task, turn.seconds) for task, turn in zip(tasks, done, strict=True)],
        )
        return cost_of(provider.requests, provider.auxiliary_requests), recording


def _replay_in_pi(runtime: bridge.Runtime, recording: Recording) -> Cost:
    print("Running Pi ...", file=sys.stderr, flush=True)
    pi = Pi(runtime.node.path, install_pi(runtime.node.path), runtime.copy.root)
    with throwaway_home(BUILT_IN) as home, Provider() as historian:
        provider, historian.default = home.provider, _summarise
        home.configure_upstream({"historian": {"model": HISTORIAN_MODEL}})
        prompt, answers = home.root / "prompt.txt", home.root / "recording.json"
        prompt.write_text(recording.system_prompt, "utf-8")
        answers.write_text(json.dumps({"tools": recording.tools, "results": recording.results}))
        environment = {**home.environment, **home.private_store, "RECORDING": str(answers)}
        options = ("--no-builtin-tools", "--extension", _REPLAY, "--system-prompt", prompt)
        with pi.conversation(home.project, environment, provider, historian, options) as say:
            for task, seconds in recording.turns:
                # The pace decides in which turn a summary arrives.
                due = time.monotonic() + seconds
                provider.will(*task.replies)
                say(task.prompt)
                time.sleep(max(due - time.monotonic(), 0))
        expected = sum(len(task.replies) for task, _ in recording.turns)
        if provider.rejected or len(provider.requests) != expected:
            made = f"{len(provider.requests)} requests where Hermes made {expected}"
            raise SystemExit(f"Pi made {made}. Refused: {provider.rejected}")
        return cost_of(provider.requests, historian.requests)
