"""Many gateway users in turn, each with a conversation and a scope of their own."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import psutil

from ..hermes import Hermes
from ..summariser import summarise
from .comparison import percentile, throwaway_home
from .engines import Engine

USERS, ROUNDS = 50, 3


def rotate(engines: Sequence[Engine]) -> Iterator[str]:
    for engine in engines:
        with throwaway_home(engine) as home, Hermes(home, "gateway") as hermes:
            home.provider.auxiliary = summarise
            hermes.say("Hello.", user="first")  # start-up is measured apart
            gateway, waits, costs = psutil.Process(hermes.process.pid), [], []
            for turn in range(USERS * ROUNDS):
                everyone = [gateway, *gateway.children(recursive=True)]
                before = _cpu_seconds(everyone)
                waits.append(hermes.say(f"Question {turn}.", user=f"user{turn % USERS}").seconds)
                costs.append(_cpu_seconds(everyone) - before)
            megabytes = sum(each.memory_info().rss for each in everyone) // 2**20
        yield (
            f"{engine.name}: {USERS} users, {len(everyone)} processes, {megabytes} MB; at p95 a"
            f" turn waits {percentile(waits, 0.95):.2f} s and takes"
            f" {percentile(costs, 0.95):.2f} s of CPU"
        )


def _cpu_seconds(processes: Sequence[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)
