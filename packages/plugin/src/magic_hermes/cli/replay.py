"""`magic-hermes replay`: what each engine would have cost on a conversation, and kept in view."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from magic_hermes_bridge import BridgeError, Runtime
from magic_hermes_governor.errors import InvalidImport
from magic_hermes_governor.message import Message
from magic_hermes_governor.providers import Budget, reply_room
from magic_hermes_governor.replay import Recording, Score, embedded_requests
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
_TARGET_SHARES = (0.3, 0.6)  # of the window, on either side of the default
_FIXED_TOKENS = 9_000  # about Hermes' system prompt and its file and terminal tools
_SMALLEST_WINDOW = 64_000  # Hermes refuses a model with less
_HEADINGS = ("Window", "Engine", "Target", "Cost", "Folds", "Needs in view", "User's words")


def _run(caller: Caller, options: Options) -> Result:
    if any(window < _SMALLEST_WINDOW for window in options.window):
        raise CommandError(f"--window must be at least {_SMALLEST_WINDOW:,}, as Hermes requires")
    messages, windows, fixed = _source(caller, options.source)
    recording = Recording(messages)
    if not recording.steps:
        raise CommandError("there is nothing to replay: the conversation has no reply")
    if not builtin_compressor.is_installed():
        caller.warn("Hermes is not installed in this Python, so its compressor is left out")
    runtime = choose_runtime(caller.settings, caller.warn)
    rows: list[dict[str, Any]] = []
    for window in options.window or windows:
        usual = [caller.settings.target_tokens, *(int(window * s) for s in _TARGET_SHARES)]
        rows += _rows(recording, window, [None, *(options.target or usual)], fixed)
        if runtime:
            rows += _upstream_rows(caller, runtime, recording, window, fixed)
    result = {"messages": len(recording.messages), "requests": len(recording.steps)}
    result["steps_with_needs"] = len(recording.needs)
    return Result({**result, "runs": rows}, _lines(result, rows))


REPLAY = CommandSpec(
    _run,
    [
        Text("source", "default: the latest conversation", "SESSION | FILE", str),
        Option("--window", "a model's window to try; repeatable", "N", read_count, repeats=True),
        Option("--target", "a target_tokens to try; repeatable", "N", read_count, repeats=True),
    ],
)


def _source(caller: Caller, name: str | None) -> tuple[list[Message], Sequence[int], int]:
    """Return the messages, the windows to try, and the size of the system prompt and tools."""
    if name and (Path(name).exists() or Path(name).suffix in (".json", ".jsonl")):
        try:
            return _messages_in(caller, Path(name)), _WINDOWS, _FIXED_TOKENS
        except InvalidImport as error:
            raise CommandError(f"{name}: {error}") from error
    transcript = Transcript(caller.journal, caller.find_conversation(name))
    messages = [transcript.read(entry) for entry in transcript.entries]
    if (request := transcript.last_event("request")) is None:
        return messages, _WINDOWS, _FIXED_TOKENS
    parts = request.body["parts"]
    return messages, [request.body["window"]], parts["system"] + parts["tools"]


def _messages_in(caller: Caller, path: Path) -> list[Message]:
    """Read the messages of the longest conversation in a file."""
    if path.is_file() and (reader := recognise(path)):
        sessions = sessions_in(reader, path, None)
        return max(([said[0] for said in session.messages()] for session in sessions), key=len)
    placed = partial(place, caller.home, caller.settings.scope, fallback=Path.cwd())
    with path.open("rb") as file, spool_file() as spool:
        archives = read_unnamed(file, placed, spool).conversations
        return max(([s.message for s in archive.said] for archive in archives), key=len, default=[])


def _rows(
    recording: Recording, window: int, targets: Sequence[int | None], fixed: int
) -> Iterator[dict[str, Any]]:
    if builtin_compressor.is_installed():
        score = builtin_compressor.score_builtin(recording, window, fixed)
        yield _row(window, "built-in", None, score)
    for target in dict.fromkeys(targets):
        budget = Budget(window, reply_room({}, window), fixed, target)
        score = recording.score(embedded_requests(recording, budget), fixed)
        yield _row(window, "embedded", target, score)


def _upstream_rows(
    caller: Caller, runtime: Runtime, recording: Recording, window: int, fixed: int
) -> Iterator[dict[str, Any]]:
    print(f"Replaying on Magic Context, {window:,} tokens ...", file=sys.stderr, flush=True)
    budget = Budget(window, reply_room({}, window), fixed)
    try:
        yield _row(window, "magic-context", None, score_magic_context(runtime, recording, budget))
    except (BridgeError, ReplayFailed) as error:
        caller.warn(f"Magic Context is left out. {error}")


def _row(window: int, engine: str, target: int | None, score: Score) -> dict[str, Any]:
    return {
        "window": window,
        "engine": engine,
        "target": target,
        "cost": score.cost,
        "folds": score.folds,
        "largest_request": score.largest_request,
        "needs_in_view": round(score.needs_in_view, 3),
        "words_in_view": round(score.words_in_view, 3),
    }


def _lines(result: dict[str, int], rows: Sequence[dict[str, Any]]) -> Iterator[str]:
    yield (
        f"{result['messages']:,} messages, {result['requests']:,} requests,"
        f" {result['steps_with_needs']:,} steps that needed something from a tool."
    )
    baseline = {row["window"]: row["cost"] for row in reversed(rows)}
    table = [_HEADINGS] + [
        (
            f"{row['window']:,}",
            row["engine"],
            f"{row['target']:,}" if row["target"] else "default",
            f"{row['cost']:,} ({row['cost'] / baseline[row['window']]:.2f}x)",
            str(row["folds"]),
            f"{row['needs_in_view']:.0%}",
            f"{row['words_in_view']:.0%}",
        )
        for row in rows
    ]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for cells in table:
        yield "  ".join(map(str.ljust, cells, widths)).rstrip()
    yield "Cost is in input tokens, cached ones at a tenth. A summary gets no credit."
