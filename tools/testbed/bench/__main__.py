from __future__ import annotations

import argparse
import json
import sys
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

import magic_hermes_bridge as bridge
from magic_hermes_governor.replay import describe_runs, describe_summary, rows_of, summarise

from . import engines, overhead
from .comparison import compare, show
from .control import compare_hosts, show_hosts
from .replay import read_recording, replay
from .rotation import rotate


def main() -> None:
    if sys.argv[1:2] in (["search"], ["quiz"], ["scale"]):
        import_module(f".{sys.argv[1]}", __package__).main(sys.argv[2:])
        return
    parser = argparse.ArgumentParser(
        prog="tools/dev bench", description="See docs/internals/benchmarks.md."
    )
    add = parser.add_argument
    add(
        "part",
        nargs="?",
        choices=["engines", "overhead", "pi", "quiz", "replay", "rotation", "scale", "search"],
        default="engines",
    )
    add("path", nargs="?", type=Path, help="replay: a session's file, or a folder of them")
    add("--window", type=int, action="append", help="replay: default 100000 and 200000")
    add("--turns", type=int, default=40)
    add("--seed", type=int, default=1)
    add("--only", action="append", metavar="NAME", help="run just this engine, and the baseline")
    add("--summariser-down", action="store_true")
    add(
        "--engine",
        nargs=3,
        action="append",
        default=[],
        metavar=("NAME", "PYTHON", "HERMES_HOME"),
        help="also run the engine that this home selects; the home is only read",
    )
    add("--quick", action="store_true", help="overhead: leave out the 10,000-message conversation")
    add("--json", action="store_true")
    arguments = parser.parse_args()
    if arguments.part == "pi":
        try:
            costs = compare_hosts(bridge.find_runtime(), arguments.turns, arguments.seed)
        except bridge.Unavailable as error:
            raise SystemExit(f"{error.reason} {error.fix}") from None
        fields = {host: {**cost._asdict(), "total": cost.total} for host, cost in costs.items()}
        print(json.dumps(fields, indent=2) if arguments.json else show_hosts(costs))
        return
    chosen = [each for each in engines.ours() if not arguments.only or each.name in arguments.only]
    if arguments.part == "overhead":
        for name, value in overhead.measure(chosen, quick=arguments.quick):
            print(json.dumps({name: value}) if arguments.json else f"{name:<72}{value}", flush=True)
        return
    others = [engines.other(name, python, Path(home)) for name, python, home in arguments.engine]
    everyone = [engines.BUILT_IN, *chosen, *others]
    if arguments.part == "rotation":
        print(*rotate(everyone), sep="\n")
        return
    if arguments.part == "replay":
        path = arguments.path or parser.error("replay needs a PATH")
        rows = []
        for recording in map(read_recording, sorted(path.glob("*.jsonl")) or [path]):
            for window in arguments.window or (100_000, 200_000):
                scores = [(each.name, None, replay(recording, each, window)) for each in everyone]
                rows += rows_of(window, scores)
        lines = describe_summary(summarise(rows)) if path.is_dir() else describe_runs(rows)
        print(json.dumps(rows, indent=2) if arguments.json else "\n".join(lines))
        return
    results = compare(everyone, arguments.turns, arguments.seed, arguments.summariser_down)
    print(json.dumps([asdict(r) for r in results], indent=2) if arguments.json else show(results))


main()
