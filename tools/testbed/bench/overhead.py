"""What the plugin itself costs in time, disk and operating-system resources."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean, median

import psutil

from ..hermes import Hermes
from ..home import Home
from ..provider import Call, Reply
from ..summariser import summarise
from .comparison import throwaway_home
from .engines import EMBEDDED, Engine

Figures = Iterator[tuple[str, str]]

_STOPWATCH = Path(__file__).with_name("stopwatch.py")
_CALLS_PER_TURN = 37
_EARLY_TURNS = 5  # the first 200 messages
_LATE_TURNS = 25  # the last 1,000, which take in the turns on which Hermes sheds
_LONG_CONVERSATION = 10_000
_USERS = (100, 150, 200)  # Hermes keeps 128 agents, so the last two should agree


def measure(engines: Sequence[Engine], *, quick: bool) -> Figures:
    yield from _loading()
    for engine in engines:
        for part in (_own_time, _gateway) if quick else (_own_time, _gateway, _long_conversation):
            with throwaway_home(engine) as home:
                home.provider.auxiliary = summarise
                for name, value in part(home):
                    yield f"{engine.name}: {name}", value


def _stopwatch(home: Home, *arguments: str) -> dict[str, float]:
    done = home.run("-I", str(_STOPWATCH), *arguments)
    if done.returncode:
        raise RuntimeError(done.stderr)
    seconds: dict[str, float] = json.loads(done.stdout.splitlines()[-1])
    return seconds


def _loading() -> Figures:
    with throwaway_home(EMBEDDED) as home:
        runs = [_stopwatch(home, "load") for _ in range(9)]
    for name in runs[0]:
        yield name, f"{median(run[name] for run in runs) * 1000:.0f} ms"


def _own_time(home: Home) -> Figures:
    for messages in (1_000, _LONG_CONVERSATION):
        for name, seconds in _stopwatch(home, "request", str(messages)).items():
            yield f"{name} at {messages:,} messages", f"{seconds * 1000:.1f} ms"


def _long_conversation(home: Home) -> Figures:
    turns = _LONG_CONVERSATION // (_CALLS_PER_TURN + 3)
    waits, text, sizes = [], 0, []
    with Hermes(home) as hermes:
        for number in range(1, turns + 1):
            # A tool that costs nothing, so that the time is Hermes' handling of the history.
            plans = [
                {"id": f"{number}.{n}", "content": _prose(number, n)}
                for n in range(_CALLS_PER_TURN)
            ]
            calls = [Call("todo", {"todos": [{**plan, "status": "completed"}]}) for plan in plans]
            build = {"enabled_toolsets": ["todo", "context_engine"]} if number == 1 else {}
            turn = hermes.say(_prose(number, -1), Reply(calls=calls), f"Done {number}.", **build)
            waits.append(turn.seconds)
            text += sum(len(json.dumps(call.arguments)) * 2 for call in calls)
            if number % (turns // 2) == 0:
                [(size,)] = home.query(
                    home.journal,
                    "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
                )
                sizes.append(f"{size / text:.2f}")
    early, late = mean(waits[1 : _EARLY_TURNS + 1]), mean(waits[-_LATE_TURNS:])
    yield (
        "mean turn, early and late in 10,000 messages",
        f"{early:.2f} s, {late:.2f} s ({late / early:.2f}x)",
    )
    yield "journal bytes per byte of text, half-way and at the end", ", ".join(sizes)


def _gateway(home: Home) -> Figures:
    with Hermes(home, "gateway") as hermes:
        process, counts = psutil.Process(hermes.process.pid), []
        for number in range(1, _USERS[-1] + 1):
            hermes.say("Hello.", user=f"user{number}")
            if number in _USERS:
                counts.append((len(process.children()), process.num_threads(), _open(process)))
    names = ("child processes", "threads", "descriptors")
    for name, values in zip(names, zip(*counts, strict=True), strict=True):
        yield f"{name} after {_listed(_USERS)} gateway users", _listed(values)


def _open(process: psutil.Process) -> int:
    if sys.platform == "win32":
        return process.num_handles()
    return process.num_fds()


def _listed(numbers: Sequence[int]) -> str:
    return ", ".join(map(str, numbers))


def _prose(turn: int, part: int) -> str:
    return " ".join(f"step {turn}.{part}.{n} checks the ledger" for n in range(12))
