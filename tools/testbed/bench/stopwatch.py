"""Runs in Hermes' interpreter: times our own code, called as Hermes calls it, and prints JSON."""

from __future__ import annotations

import copy
import json
import sys
from collections.abc import Callable
from importlib import import_module
from statistics import median
from time import perf_counter
from typing import Any

_REQUESTS = 15


def timed(work: Callable[[], object]) -> float:
    started = perf_counter()
    work()
    return perf_counter() - started


def new_engine() -> Any:
    engine = copy.deepcopy(import_module("hermes_cli.plugins").get_plugin_context_engine())
    route = import_module("hermes_cli.config").load_config()["model"]
    endpoint = {name: route[name] for name in ("provider", "base_url", "api_key")}
    engine.update_model("scripted", 100_000, api_mode="chat_completions", **endpoint)
    return engine


def load() -> dict[str, float]:
    manager = import_module("hermes_cli.plugins").PluginManager
    original, spent = manager._load_plugin, {}

    def load_plugin(self: Any, manifest: Any) -> None:
        spent[manifest.name] = timed(lambda: original(self, manifest))

    manager._load_plugin = load_plugin
    import_module("hermes_cli.commands")  # as the terminal and the gateway do, with or without us
    import_module("run_agent")
    import_module("hermes_cli.plugins").discover_plugins()
    first_agent = timed(lambda: new_engine().get_tool_schemas())
    return {"loading the plugin": spent["magic-hermes"], "setting up the first agent": first_agent}


def turn(number: int) -> list[dict[str, Any]]:
    words = " ".join(f"item {number}.{n} was weighed and entered" for n in range(10))
    function = {"name": "read_file", "arguments": json.dumps({"path": f"src/{number}.py"})}
    call = {"id": f"call_{number}", "type": "function", "function": function}
    return [
        {"role": "user", "content": f"Task {number}: {words}"},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call["id"], "content": words * 3},
        {"role": "assistant", "content": f"Answer {number}: {words}"},
    ]


def request(count: int) -> dict[str, float]:
    """The worst case: Hermes still holds every message, as on the first turn after an install."""
    import_module("openai")  # as an agent has; else a checkpoint would load it under the clock
    engine, session = new_engine(), f"stopwatch{count}"
    hooks, middleware = (import_module(f"magic_hermes.hermes.{n}") for n in ("hooks", "middleware"))
    peer, waited = import_module("magic_hermes_bridge._peer").Peer, [0.0]
    original_wait = peer.wait

    def wait(*arguments: Any) -> Any:
        started = perf_counter()
        try:
            return original_wait(*arguments)
        finally:
            waited[0] += perf_counter() - started

    peer.wait = wait
    engine.bind_session_state(None, session)
    tools = [{"type": "function", "function": schema} for schema in engine.get_tool_schemas()]
    history = [message for number in range(count // 4) for message in turn(number)]
    uses_sidecar = engine.get_status()["backend"] != "embedded"
    if uses_sidecar:  # the steady state is timed, so the first sight of the history is waited for
        renderer = import_module("magic_hermes.magic_context.renderer")
        vars(renderer).update(LONG_HISTORY=2 * count, RENDER_SECONDS=600)
        vars(import_module("magic_hermes.magic_context.compaction")).update(WAIT_SECONDS=600)
    engine.compress(history, force=uses_sidecar)
    engine._session.conversation._transcript.release(0)
    ours, sidecar = [], []
    for number in range(count // 4, count // 4 + _REQUESTS):
        opening, *step, reply = turn(number)
        history += [opening]
        hooks.on_turn_start(session_id=session, conversation_history=history)
        history += step
        body = {"messages": [{"role": "system", "content": "Be brief."}, *history], "tools": tools}
        waited[0], started = 0.0, perf_counter()
        middleware.on_request(body, session_id=session, api_mode="chat_completions")
        ours.append(perf_counter() - started - waited[0])
        sidecar.append(waited[0])
        history += [reply]
        hooks.on_turn_end(session_id=session, conversation_history=history)
    if uses_sidecar and not all(sidecar):
        raise SystemExit("Magic Context was left out of a request, so this timed the fallback.")
    in_sidecar = {"time in the sidecar": median(sidecar)} if uses_sidecar else {}
    return {"our time per request": median(ours), **in_sidecar}


if __name__ == "__main__":
    print(json.dumps(load() if sys.argv[1] == "load" else request(int(sys.argv[2]))))
