"""`magic-hermes replay`: what each engine would have cost on a conversation, and kept in view."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from magic_hermes_bridge import BridgeError, Runtime
from magic_hermes_governor.errors import InvalidImport
from magic_hermes_governor.message import Message
from magic_hermes_governor.providers import PRICE_LISTS, Budget, Prices, reply_room
from magic_hermes_governor.replay import (
    Recording,
    Score,
    describe_runs,
    describe_summary,
    embedded_requests,
    rows_of,
    summarise,
)
from magic_hermes_governor.transcript import Transcript
from magic_hermes_governor.transfer import place, read_unnamed, recognise, sessions_in, spool_file

from ..commands.caller import Caller
from ..commands.command import (
    CommandError,
    CommandSpec,
    Option,
    Options,
    Result,
    Text,
    read_count,
)
from ..hermes import builtin_compressor
from ..magic_context.replay import ReplayFailed, score_magic_context
from ..profile.backend import choose_runtime

_WINDOWS = (100_000, 200_000)
_TARGET_SHARES = (0.3, 0.6)  # of the window
_HERMES_TOKENS, _OUR_TOKENS = 12_450, 840  # of the usual system prompt and tools
_SMALLEST_WINDOW = 64_000  # Hermes refuses a model with less
_SESSION_FILES = (".json", ".jsonl")

Timed = list[tuple[Message, float | None]]


class _Setting(NamedTuple):
    """What a recording is replayed with, unless an option says otherwise."""

    windows: Sequence[int] = _WINDOWS
    fixed: int = _HERMES_TOKENS + _OUR_TOKENS
    prices: Prices = PRICE_LISTS["anthropic"]


def _run(caller: Caller, options: Options) -> Result:
    if any(window < _SMALLEST_WINDOW for window in options.window):
        raise CommandError(f"--window must be at least {_SMALLEST_WINDOW:,}, as Hermes requires")
    if options.prices and options.prices not in PRICE_LISTS:
        raise CommandError(f"--prices must be one of {', '.join(PRICE_LISTS)}")
    if not builtin_compressor.is_installed():
        caller.warn("Hermes is not installed in this Python, so its compressor is left out")
    runtime = choose_runtime(caller.settings, caller.warn)
    if options.source and Path(options.source).is_dir():
        return _run_folder(caller, options, runtime, Path(options.source))
    messages, setting = _source(caller, options.source)
    recording = Recording(messages)
    if not recording.steps:
        raise CommandError("there is nothing to replay: the conversation has no reply")
    result = _replay(caller, options, runtime, recording, setting, tries_targets=True)
    heading = (
        f"{result['messages']:,} messages, {result['requests']:,} requests,"
        f" {result['steps_with_needs']:,} steps that needed something from a tool."
    )
    return Result(result, [heading, *describe_runs(result["runs"])])


REPLAY = CommandSpec(
    _run,
    [
        Text("source", "default: the latest conversation", "SESSION | FILE | FOLDER", str),
        Option("--window", "a model's window to try; repeatable", "N", read_count, repeats=True),
        Option("--target", "a target_tokens to try; repeatable", "N", read_count, repeats=True),
        Option("--prices", f"whose prices and cache to assume: {', '.join(PRICE_LISTS)}", "NAME"),
    ],
)


def _run_folder(caller: Caller, options: Options, runtime: Runtime | None, folder: Path) -> Result:
    sessions = []
    for path in sorted(each for each in folder.rglob("*") if each.suffix in _SESSION_FILES):
        try:
            recording = Recording(_read(caller, path))
        except (InvalidImport, OSError) as error:
            caller.warn(f"{path} is left out: {error}")
            continue
        if recording.steps:
            result = _replay(caller, options, runtime, recording, _Setting(), tries_targets=False)
            sessions.append({"file": str(path.relative_to(folder)), **result})
    if not sessions:
        raise CommandError(f"there is nothing to replay: no file in {folder} has a reply")
    summary = summarise([row for session in sessions for row in session["runs"]])
    lines = [f"Sessions: {len(sessions):,}", *describe_summary(summary)]
    return Result({"sessions": sessions, "summary": summary}, lines)


def _replay(
    caller: Caller,
    options: Options,
    runtime: Runtime | None,
    recording: Recording,
    setting: _Setting,
    *,
    tries_targets: bool,
) -> dict[str, Any]:
    rows = []
    prices = PRICE_LISTS.get(options.prices, setting.prices)
    for window in options.window or setting.windows:
        usual = [caller.settings.target_tokens, *(int(window * s) for s in _TARGET_SHARES)]
        targets = [None, *(options.target or (usual if tries_targets else ()))]
        budget = Budget(window, reply_room({}, window), setting.fixed, prices=prices)
        rows += rows_of(window, list(_scores(caller, runtime, recording, budget, targets)))
    counts = {"messages": len(recording.messages), "requests": len(recording.steps)}
    return {**counts, "steps_with_needs": len(recording.needs), "runs": rows}


def _scores(
    caller: Caller,
    runtime: Runtime | None,
    recording: Recording,
    budget: Budget,
    targets: Sequence[int | None],
) -> Iterator[tuple[str, int | None, Score]]:
    if builtin_compressor.is_installed():
        fixed = max(budget.tools - _OUR_TOKENS, 0)
        requests = builtin_compressor.builtin_requests(recording, budget.window, fixed)
        yield "built-in", None, recording.score(requests, budget.prices, fixed)
    for target in dict.fromkeys(targets):
        requests = embedded_requests(recording, replace(budget, target=target))
        score = recording.score(requests, budget.prices, budget.tools, checkpoints=True)
        yield "embedded", target, score
    if runtime:
        progress = f"Replaying on Magic Context, {budget.window:,} tokens ..."
        print(progress, file=sys.stderr, flush=True)
        try:
            yield "magic-context", None, score_magic_context(runtime, recording, budget)
        except (BridgeError, ReplayFailed) as error:
            caller.warn(f"Magic Context is left out. {error}")


def _source(caller: Caller, name: str | None) -> tuple[Timed, _Setting]:
    if name and (Path(name).exists() or Path(name).suffix in _SESSION_FILES):
        try:
            return _read(caller, Path(name)), _Setting()
        except InvalidImport as error:
            raise CommandError(f"{name}: {error}") from error
    transcript = Transcript(caller.journal, caller.find_conversation(name))
    messages: Timed = [(transcript.read(entry), entry.created) for entry in transcript.entries]
    if (request := transcript.last_event("request")) is None:
        return messages, _Setting()
    parts, prices = request.body["parts"], Prices(**request.body.get("prices", {}))
    return messages, _Setting([request.body["window"]], parts["system"] + parts["tools"], prices)


def _read(caller: Caller, path: Path) -> Timed:
    """Read the messages of the longest conversation in a file, with their times."""
    found: Iterable[Timed]
    if path.is_file() and (reader := recognise(path)):
        sessions = sessions_in(reader, path, None)
        found = ([(s.message, s.created) for s in session.messages()] for session in sessions)
        return max(found, key=len)
    placed = partial(place, caller.home, caller.settings.scope, fallback=Path.cwd())
    with path.open("rb") as file, spool_file() as spool:
        archives = read_unnamed(file, placed, spool).conversations
        found = ([(s.message, s.created) for s in archive.said] for archive in archives)
        return max(found, key=len, default=[])
