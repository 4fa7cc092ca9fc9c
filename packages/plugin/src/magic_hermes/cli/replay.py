"""`magic-hermes replay`: what each engine would have cost on a conversation, and kept in view."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from magic_hermes_bridge import BridgeError, Runtime
from magic_hermes_governor.message import Message
from magic_hermes_governor.providers import Budget, reply_room
from magic_hermes_governor.replay import Recording, Score, embedded_requests
from magic_hermes_governor.transcript import Transcript
from magic_hermes_governor.transfer import (
    InvalidImport,
    place,
    read_unnamed,
    recognise,
    sessions_in,
    spool_file,
)

from ..hermes import builtin_compressor
from ..magic_context.replay import ReplayFailed, score_magic_context
from ..profile.backend import choose_runtime
from .context import CommandError, Context, attach
from .options import count

_WINDOWS = (100_000, 200_000)
_TARGET_SHARES = (0.3, 0.6)  # of the window, on either side of the default
_FIXED_TOKENS = 9_000  # about Hermes' system prompt and its file and terminal tools
_SMALLEST_WINDOW = 64_000  # Hermes refuses a model with less
_HEADINGS = ("Window", "Engine", "Target", "Cost", "Folds", "Needs in view", "User's words")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", nargs="?", metavar="SESSION | FILE", help="default: the latest conversation")
    for option, about in (("--window", "a model's window"), ("--target", "a target_tokens")):
        add(option, type=count, action="append", metavar="N", help=f"{about} to try; repeatable")
    attach(parser, _run)


def _run(context: Context, arguments: argparse.Namespace) -> None:
    if any(window < _SMALLEST_WINDOW for window in arguments.window or ()):
        raise CommandError(f"--window must be at least {_SMALLEST_WINDOW:,}, as Hermes requires")
    messages, windows, fixed = _source(context, arguments.source)
    recording = Recording(messages)
    if not recording.steps:
        raise CommandError("there is nothing to replay: the conversation has no reply")
    if not builtin_compressor.is_installed():
        context.warn("Hermes is not installed in this Python, so its compressor is left out")
    runtime = choose_runtime(context.settings, context.warn)
    rows: list[dict[str, Any]] = []
    for window in arguments.window or windows:
        usual = [context.settings.target_tokens, *(int(window * s) for s in _TARGET_SHARES)]
        rows += _rows(recording, window, [None, *(arguments.target or usual)], fixed)
        if runtime:
            rows += _upstream_rows(context, runtime, recording, window, fixed)
    result = {"messages": len(recording.messages), "requests": len(recording.steps)}
    result["steps_with_needs"] = len(recording.needs)
    context.show({**result, "runs": rows}, _lines(result, rows))


def _source(context: Context, name: str | None) -> tuple[list[Message], Sequence[int], int]:
    """The messages, the windows to try, and the size of system prompt and tools."""
    if name and (Path(name).exists() or Path(name).suffix in (".json", ".jsonl")):
        try:
            return _messages_in(context, Path(name)), _WINDOWS, _FIXED_TOKENS
        except InvalidImport as error:
            raise CommandError(f"{name}: {error}") from error
    transcript = Transcript(context.journal, context.conversation(name))
    messages = [transcript.read(entry) for entry in transcript.entries]
    if (request := transcript.last_event("request")) is None:
        return messages, _WINDOWS, _FIXED_TOKENS
    parts = request.body["parts"]
    return messages, [request.body["window"]], parts["system"] + parts["tools"]


def _messages_in(context: Context, path: Path) -> list[Message]:
    """Of several conversations, the longest."""
    if path.is_file() and (reader := recognise(path)):
        sessions = sessions_in(reader, path, None)
        return max(([said[0] for said in session.messages()] for session in sessions), key=len)
    placed = partial(place, context.home, context.settings.scope, fallback=Path.cwd())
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
    context: Context, runtime: Runtime, recording: Recording, window: int, fixed: int
) -> Iterator[dict[str, Any]]:
    print(f"Replaying on Magic Context, {window:,} tokens ...", file=sys.stderr, flush=True)
    budget = Budget(window, reply_room({}, window), fixed)
    try:
        yield _row(window, "magic-context", None, score_magic_context(runtime, recording, budget))
    except (BridgeError, ReplayFailed) as error:
        context.warn(f"Magic Context is left out. {error}")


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
