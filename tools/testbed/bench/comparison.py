"""One seeded conversation for each engine, one engine at a time."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from ..hermes import Hermes
from ..home import Home
from ..provider import Provider
from ..summariser import summarise, unavailable
from ..workload import Workload, recover
from .cost import cost_of
from .engines import Engine
from .table import table

SUMMARISER_SECONDS = 2


@dataclass(frozen=True)
class Result:
    engine: str
    cost: int
    auxiliary_tokens: int
    failed_turns: int
    facts_recovered: int
    facts: int
    wait_p50: float
    wait_p95: float
    peak_megabytes: int


@contextmanager
def throwaway_home(engine: Engine, window: int | None = None) -> Iterator[Home]:
    with TemporaryDirectory(prefix="magic-hermes-bench-") as root, Provider() as provider:
        provider.window = window or provider.window
        home = Home(Path(root).resolve(), provider, engine.python)
        engine.set_up(home)
        yield home


def compare(engines: Sequence[Engine], turns: int, seed: int, down: bool) -> list[Result]:
    return [_run(engine, turns, seed, down) for engine in engines]


def show(results: Sequence[Result]) -> str:
    base = results[0]
    rows = [("", "Cost", "Facts", "Failed turns", "Wait p50", "Wait p95", "Peak memory")]
    rows += [
        (
            each.engine,
            f"{each.cost / 1e6:.2f}M ({each.cost / base.cost:.2f}x)",
            f"{each.facts_recovered} of {each.facts}",
            str(each.failed_turns),
            f"{each.wait_p50:.2f} s",
            f"{each.wait_p95:.2f} s ({each.wait_p95 / base.wait_p95:.2f}x)",
            f"{each.peak_megabytes} MB ({each.peak_megabytes / base.peak_megabytes:.2f}x)",
        )
        for each in results
    ]
    return table(rows)


def percentile(values: Sequence[float], share: float) -> float:
    return sorted(values)[ceil(share * len(values)) - 1]


def _run(engine: Engine, turns: int, seed: int, down: bool) -> Result:
    print(f"Running {engine.name} ...", file=sys.stderr, flush=True)
    with throwaway_home(engine) as home, Hermes(home) as hermes:
        provider = home.provider
        provider.auxiliary = unavailable if down else partial(summarise, seconds=SUMMARISER_SECONDS)
        workload = Workload(home.project, turns, seed=seed)
        hermes.say("Hello.")  # start-up is measured apart
        require_selected_engine(engine, hermes)
        done = [hermes.say(task.prompt, *task.replies) for task in workload]
        cost = cost_of(provider.requests, [] if down else provider.auxiliary_requests)
        peak = _peak_bytes(psutil.Process(hermes.process.pid))
        recovered = sum(recover(hermes, fact)[0] for fact in workload.facts)
    waits = [turn.seconds for turn in done]
    return Result(
        engine.name,
        cost.total,
        cost.auxiliary,
        sum(turn.failed for turn in done),
        recovered,
        len(workload.facts),
        percentile(waits, 0.5),
        percentile(waits, 0.95),
        peak // 2**20,
    )


def require_selected_engine(engine: Engine, hermes: Hermes) -> None:
    """Hermes falls back to its own compressor quietly, and the row would be a second baseline."""
    selected = hermes.home.config().get("context", {}).get("engine", "compressor")
    running = hermes.ask("evaluate", expression="surface.agent.context_compressor.name")
    if running != selected:
        reasons = "\n".join(re.findall(r"Context engine '.*", hermes.home.log()))
        raise SystemExit(f"{engine.name}: Hermes ran {running!r}, not {selected!r}.\n{reasons}")


def _peak_bytes(hermes: psutil.Process) -> int:
    """Each live process's high-water mark, added up. Only Linux keeps one; elsewhere, its size."""
    total = 0
    for process in (hermes, *hermes.children(recursive=True)):
        with suppress(psutil.Error):
            status = Path(f"/proc/{process.pid}/status")
            mark = re.search(r"VmHWM:\s+(\d+)", status.read_text()) if status.exists() else None
            total += int(mark[1]) * 1024 if mark else process.memory_info().rss
    return total
