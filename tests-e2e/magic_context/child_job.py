"""Runs inside Hermes: asks for a child as Magic Context would, so that no copy of it is needed."""

import os
import threading
from dataclasses import asdict, replace
from pathlib import Path

import magic_hermes_bridge as bridge
from magic_hermes.hermes.child_agents import HermesRunner
from magic_hermes.magic_context.callbacks import UpstreamCallbacks

RECALL = bridge.ToolSchema("ctx_search", "Search.", {"type": "object", "properties": {}})


def start(surface, name, prompt="Do the job.", tool_names=("read",), model=None, **route):
    session = surface.agent.context_compressor._session
    context, runner = session.conversation._context, HermesRunner(session.profile.settings)
    context = replace(context, model=replace(context.model, **route))
    request = bridge.ChildRequest(
        role="dreamer",
        system_prompt="You are the night shift.",
        prompt=prompt,
        model=model,
        tool_names=tuple(tool_names),
        tools=(RECALL,) if RECALL.name in tool_names else (),
        call_tool=lambda tool, arguments: bridge.ToolResult(f"{tool} found {arguments['query']}"),
        cancelled=threading.Event(),
        cwd=Path.cwd(),
    )
    results = []
    thread = threading.Thread(
        target=lambda: results.append(UpstreamCallbacks(context, runner).run_child(request))
    )
    thread.start()
    vars(surface)[f"child {name}"] = (request, thread, results)


def cancel(surface, name):
    vars(surface)[f"child {name}"][0].cancelled.set()


def result(surface, name):
    _, thread, results = vars(surface)[f"child {name}"]
    thread.join(120)
    return asdict(results[0])


def environment(surface):
    return dict(os.environ)
