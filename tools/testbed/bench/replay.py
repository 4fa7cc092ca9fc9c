"""A recorded conversation through the real Hermes. No tool runs: each answers as recorded."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from magic_hermes_governor.message import Message, ToolCall, fields_of, from_chat
from magic_hermes_governor.replay import Recording, Score

from ..hermes import Hermes
from ..provider import Call, Reply, Request
from ..summariser import summarise
from .comparison import require_selected_engine, throwaway_home
from .cost import cost_of
from .engines import Engine
from .table import table

_HERMES_TOOLS = ("read_file", "write_file", "patch", "search_files", "terminal")
_ANSWER_AS_RECORDED = """
import json, pathlib, run_agent
results = json.loads(pathlib.Path({path!r}).read_text())
run_agent.handle_function_call = lambda *_, tool_call_id, **__: results[tool_call_id]
"""


class Run(NamedTuple):
    engine: str
    window: int
    score: Score


def read_recording(path: Path) -> Recording:
    """OpenAI-style messages, one a line."""
    lines = filter(str.strip, path.read_text("utf-8-sig").split("\n"))
    return Recording(_as_whole_turns([from_chat(json.loads(line)) for line in lines]))


def replay(recording: Recording, engine: Engine, window: int) -> Run:
    print(f"Replaying on {engine.name}, {window:,} tokens ...", file=sys.stderr, flush=True)
    sent: list[tuple[int, Request]] = []

    def answer(step: int, request: Request) -> Reply:
        sent.append((step, request))
        message = recording.messages[step]
        calls = [Call(c.name, fields_of(c.arguments), c.id) for c in message.calls]
        return Reply(message.text, calls)

    with throwaway_home(engine, window) as home, Hermes(home) as hermes:
        provider, results = home.provider, home.root / "results.json"
        provider.auxiliary = summarise
        home.configure({"agent": {"verify_on_stop": False}})  # it would add steps of its own
        results.write_text(json.dumps({m.call_id: m.text for m in recording.messages if m.call_id}))
        code = _ANSWER_AS_RECORDED.format(path=str(results))
        hermes.ask("evaluate", expression=f"exec({code!r}, {{}})")
        build = {"max_iterations": len(recording.steps) + 1}
        for prompt, steps in _turns(recording):
            hermes.say(prompt, *(partial(answer, step) for step in steps), **build)
            build = {}
        require_selected_engine(engine, hermes)
    if [step for step, _ in sent] != recording.steps:
        raise SystemExit(
            f"{engine.name}: {len(sent)} of {len(recording.steps)} steps were replayed"
        )
    score = recording.score((step, _messages(request)) for step, request in sent)
    score.cost = cost_of(provider.requests, provider.auxiliary_requests).total
    score.largest_request = max(request.tokens for request in provider.requests)
    return Run(engine.name, window, score)


def show_runs(runs: Sequence[Run]) -> str:
    baseline = {run.window: run.score.cost for run in reversed(runs)}
    rows = [("", "Window", "Cost", "Folds", "Needs in view", "User's words")]
    rows += [
        (
            engine,
            f"{window:,}",
            f"{score.cost / 1e6:.2f}M ({score.cost / baseline[window]:.2f}x)",
            str(score.folds),
            f"{score.needs_in_view:.1%}",
            f"{score.words_in_view:.1%}",
        )
        for engine, window, score in runs
    ]
    return table(rows)


def _as_whole_turns(messages: Sequence[Message]) -> list[Message]:
    """Hermes can be told only of turns that open with a prompt and close with a reply."""
    whole: list[Message] = []
    ids: dict[str, str] = {}
    for at, message in enumerate([*messages, Message("user")]):
        is_open = bool(whole) and (whole[-1].role != "assistant" or bool(whole[-1].calls))
        if message.role == "user":
            whole += [Message("assistant", "(interrupted)")] if is_open else []
            whole.append(Message("user", message.text or "(an image)"))
        elif message.role == "tool" and message.call_id in ids:
            whole.append(Message("tool", message.text, call_id=ids.pop(message.call_id)))
        elif message.role == "assistant" and (message.text.strip() or message.calls):
            whole += [] if is_open else [Message("user", "Continue.")]
            ids = {call.id: f"call_{at}_{n}" for n, call in enumerate(message.calls)}
            calls = tuple(_for_hermes(call, ids[call.id]) for call in message.calls)
            whole.append(Message("assistant", message.text, calls))
    return whole[:-1]


def _for_hermes(call: ToolCall, call_id: str) -> ToolCall:
    """Hermes refuses a tool that it does not know, and runs some of its own inside its loop."""
    return ToolCall(
        call_id, call.name if call.name in _HERMES_TOOLS else "terminal", call.arguments
    )


def _turns(recording: Recording) -> Iterator[tuple[str, list[int]]]:
    messages = recording.messages
    starts = [at for at, message in enumerate(messages) if message.role == "user"]
    for start, end in zip(starts, [*starts[1:], len(messages)], strict=True):
        yield messages[start].text, [step for step in recording.steps if start < step < end]


def _messages(request: Request) -> list[Message]:
    return [
        Message(
            "user",
            seen.text,
            tuple(ToolCall(c.id, c.name, json.dumps(c.arguments)) for c in seen.calls),
        )
        for seen in request.messages
    ]
