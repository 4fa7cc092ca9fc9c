"""A recorded conversation through the real Hermes. No tool runs: each answers as recorded."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from magic_hermes_governor.message import Message, ToolCall, fields_of, from_chat
from magic_hermes_governor.model import Usage
from magic_hermes_governor.providers import PRICE_LISTS
from magic_hermes_governor.replay import Recording, Score
from magic_hermes_governor.tokens import text_tokens
from magic_hermes_governor.transfer import recognise, sessions_in

from ..hermes import Hermes
from ..provider import Call, Reply, Request
from ..provider.exchange import Seen
from ..summariser import SUMMARY, summarise
from .comparison import require_selected_engine, throwaway_home
from .engines import BUILT_IN, Engine

_HERMES_TOOLS = ("read_file", "write_file", "patch", "search_files", "terminal")
_ANSWER_AS_RECORDED = """
import json, pathlib, types, model_tools, run_agent
results = json.loads(pathlib.Path({path!r}).read_text())
answer = lambda *_, tool_call_id, **__: results[tool_call_id]
run_agent.handle_function_call = model_tools.handle_function_call = answer
from magic_hermes.hermes import requests
from magic_hermes_governor.providers import PRICE_LISTS
requests.time = types.SimpleNamespace(time=lambda: float(pathlib.Path({clock!r}).read_text()))
requests.prices_of = lambda *_, **__: PRICE_LISTS["anthropic"]
"""


def read_recording(path: Path) -> Recording:
    """Read another agent's session, or OpenAI-style messages, one a line."""
    timed: list[tuple[Message, float | None]]
    if reader := recognise(path):
        sessions = [list(session.messages()) for session in sessions_in(reader, path, None)]
        timed = [(said.message, said.created) for said in max(sessions, key=len)]
    else:
        raws = map(json.loads, filter(str.strip, path.read_text("utf-8-sig").split("\n")))
        timed = [(from_chat(raw), raw.get("timestamp")) for raw in raws]
    return Recording(_as_whole_turns(Recording(timed)))


def replay(recording: Recording, engine: Engine, window: int) -> Score:
    """Score an engine at Anthropic's default prices, and at the recording's own pace."""
    print(f"Replaying on {engine.name}, {window:,} tokens ...", file=sys.stderr, flush=True)
    sent: list[tuple[int, Request]] = []
    times = [recording.times[step] for step in recording.steps]
    next_times = dict(zip(recording.steps, [*times[1:], times[-1]], strict=True))

    def answer(step: int, request: Request) -> Reply:
        sent.append((step, request))
        message = recording.messages[step]
        clock.write_text(str(next_times[step]))
        calls = [Call(c.name, fields_of(c.arguments), c.id) for c in message.calls]
        return Reply(message.text, calls)

    with throwaway_home(engine, window) as home, Hermes(home) as hermes:
        provider, results = home.provider, home.root / "results.json"
        clock = home.root / "clock"
        clock.write_text(str(times[0]))
        provider.auxiliary = _summarise_at_length
        home.configure({"agent": {"verify_on_stop": False}})  # it would add steps of its own
        results.write_text(json.dumps({m.call_id: m.text for m in recording.messages if m.call_id}))
        code = _ANSWER_AS_RECORDED.format(path=str(results), clock=str(clock))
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
    first = sent[0][1]
    fixed = text_tokens(json.dumps(first.tools))
    requests = [(step, _messages(request)) for step, request in sent]
    background = [
        Usage(text_tokens(request.text), output=text_tokens(_summarise_at_length(request).text))
        for request in provider.auxiliary_requests
    ]
    prices, is_ours = PRICE_LISTS["anthropic"], engine is not BUILT_IN
    return recording.score([*requests, *background], prices, fixed, checkpoints=is_ours)


def _summarise_at_length(request: Request) -> Reply:
    """Write as much as Hermes' compressor asks for."""
    if asked := re.search(r"Target ~(\d+) tokens", request.prompt):
        return Reply(f"{SUMMARY}. " * (int(asked[1]) // text_tokens(f"{SUMMARY}.")))
    return summarise(request)


def _as_whole_turns(recording: Recording) -> list[tuple[Message, float]]:
    """Mend the turns: Hermes knows only those that open with a prompt and close with a reply."""
    whole: list[Message] = []
    times: list[float] = []
    ids: dict[str, str] = {}
    for at, message in enumerate([*recording.messages, Message("user")]):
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
        times += recording.times[at + 1 : at + 2] * (len(whole) - len(times))
    return list(zip(whole[:-1], times + recording.times[-1:], strict=False))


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
    def calls_of(seen: Seen) -> tuple[ToolCall, ...]:
        return tuple(ToolCall(c.id, c.name, json.dumps(c.arguments)) for c in seen.calls)

    history = [Message("user", seen.text, calls_of(seen)) for seen in request.messages]
    return [Message("system", request.system), *history]
