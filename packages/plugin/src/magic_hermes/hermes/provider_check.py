"""Run the steps of `doctor --provider` inside Hermes' interpreter.

Each step reads and prints one JSON value. `route` runs in the user's home, to get the credentials.
`talk` runs in a throwaway home, which gets them through a pipe and never on disk.
"""

from __future__ import annotations

import json
import os
import sys
from contextlib import redirect_stdout
from typing import Any

from magic_hermes_governor.errors import describe
from magic_hermes_governor.secrets import mask

Json = dict[str, Any]

_MOST_STEPS = 4


def route(_: Json) -> Json:
    from hermes_cli.env_loader import load_hermes_dotenv

    load_hermes_dotenv()
    from hermes_cli.config import load_config
    from hermes_cli.runtime_provider import resolve_runtime_provider

    config, runtime = load_config(), resolve_runtime_provider()
    model = config.get("model") or ""
    settings = model if isinstance(model, dict) else {"default": model}
    if callable(runtime.get("api_key")):
        return {"error": "its key is issued for each request, and cannot be lent to the check"}
    arguments = {
        name: runtime.get(name) for name in ("provider", "base_url", "api_key", "api_mode")
    }
    return {
        "agent": arguments | {"model": settings.get("default") or settings.get("model") or ""},
        "max_tokens": settings.get("max_tokens"),
        "effort": (config.get("agent") or {}).get("reasoning_effort") or "",
        "environment": dict(os.environ),
    }


def talk(plan: Json) -> Json:
    """Send every prompt in turn, with `/compress` before the last."""
    from hermes_constants import parse_reasoning_effort
    from hermes_state import SessionDB
    from run_agent import AIAgent

    agent = AIAgent(
        **plan["agent"],
        session_id=plan["session"],
        session_db=SessionDB(),
        enabled_toolsets=["context_engine"],
        max_iterations=_MOST_STEPS,
        max_tokens=plan["max_tokens"],
        reasoning_config=parse_reasoning_effort(str(plan["effort"])),
        platform="cli",
        quiet_mode=True,
        skip_context_files=True,
    )
    outcome: Json = {"replies": []}
    history: list[Json] = []
    for prompt in plan["prompts"]:
        if prompt is plan["prompts"][-1]:
            agent.context_compressor.compress(list(history), force=True)
        result = agent.run_conversation(prompt, conversation_history=history)
        if result.get("failed") or result.get("error"):
            outcome["error"] = mask(str(result.get("error") or result.get("final_response")))
            break
        history = result["messages"]
        outcome["replies"].append(result.get("final_response") or "")
    agent.shutdown_memory_provider(history)
    return outcome | {
        "used_tools": any(message.get("tool_calls") for message in history),
        "output_tokens": agent.session_completion_tokens,
        "dollars": float(agent.session_estimated_cost_usd or 0),
    }


def main(step: str) -> None:
    with redirect_stdout(sys.stderr):
        try:
            answer = {"route": route, "talk": talk}[step](json.load(sys.stdin))
        except Exception as error:  # noqa: BLE001  (doctor reports it)
            answer = {"error": mask(describe(error))}
    print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
