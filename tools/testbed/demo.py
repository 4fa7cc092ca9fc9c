"""A tour and a long conversation through the real Hermes, with a scripted model and no key."""

from __future__ import annotations

import argparse
import sys
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import magic_hermes_bridge as bridge

from .hermes import Hermes, Turn
from .home import Home
from .provider import Provider, Request
from .summariser import summarise
from .tour import DemoFailed, checked, tour
from .workload import Workload, recover

WINDOW = 64_000


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/dev demo", description=__doc__)
    parser.add_argument("--turns", type=int, default=30, help="default: %(default)s")
    parser.add_argument("--embedded", action="store_true", help="even if Magic Context is here")
    arguments = parser.parse_args()
    with TemporaryDirectory(prefix="magic-hermes-demo-") as root, Provider(WINDOW) as provider:
        provider.auxiliary = summarise
        home = Home(Path(root).resolve(), provider)
        print("Installing into a throwaway Hermes home. The model is scripted ...", flush=True)
        _install(home, arguments.embedded)
        try:
            tour(home)
            _converse(home, arguments.turns)
        except DemoFailed as failure:
            print(f"\nThe demo failed: {failure}", file=sys.stderr)
            return 1
    return 0


def _install(home: Home, embedded: bool) -> None:
    if not embedded:
        try:
            runtime = bridge.find_runtime()
            return home.use_magic_context(runtime.copy.root, runtime.node.path)
        except bridge.Unavailable as error:
            print(f"  {error.reason} The embedded backend will run.")
    return home.install("--backend", "embedded")


def _converse(home: Home, turns: int) -> None:
    print("\n4. A conversation that outgrows its window")
    workload, said = Workload(home.project, turns, facts=4), 0
    with Hermes(home) as hermes:
        for number, task in enumerate(workload, 1):
            turn = checked(hermes.say(task.prompt, *task.replies))
            said += _new_tokens(turn)
            _show_progress(number, turns, said, turn.requests[-1])
            if number == turns // 2:
                print("  -- Hermes restarts --", flush=True)
                hermes.restart()
        conversation = list(home.provider.requests)
        _recover_a_detail(hermes, workload)
    _show_results(conversation, said)


def _recover_a_detail(hermes: Hermes, workload: Workload) -> None:
    fact = workload.facts[0]
    print(f"\nA detail that was only ever in turn 1's tool output: {fact.query}?")
    found, turn = recover(hermes, fact, expand=True)
    if fact.sentence in turn.requests[0].text or not found:
        raise DemoFailed("the detail was not folded away and then recovered")
    for request in turn.requests[1:]:
        call = request.messages[-2].calls[0]
        print(f"  {call.name} {call.arguments} -> {len(request.results[0]):,} characters")
    print(f"  {turn.reply}")


def _new_tokens(turn: Turn) -> int:
    """Each message as the provider first saw it."""
    opening, *steps = turn.requests
    tokens = opening.messages[-1].tokens
    return tokens + sum(m.tokens for r in steps for m in r.messages[-len(r.results) - 1 :])


def _show_progress(number: int, turns: int, said: int, request: Request) -> None:
    bar = "#" * round(24 * request.tokens / WINDOW)
    sizes = f"conversation {said:>7,}   request {request.tokens:>6,}"
    print(f"  turn {number:>2}/{turns}   {sizes}  [{bar:<24}]", flush=True)


def _show_results(requests: list[Request], said: int) -> None:
    is_upstream = any(m.text.startswith("§") for m in requests[-1].messages)
    sent = sum(request.tokens for request in requests)
    rows = {
        "Backend": "Magic Context" if is_upstream else "embedded",
        "Conversation": f"{said:,} tokens, {said / WINDOW:.1f} times the {WINDOW:,}-token window",
        "Requests": f"{len(requests)}, the largest {max(r.tokens for r in requests):,} tokens",
        "Cache reuse": f"{sum(request.cached for request in requests) / sent:.0%} of tokens sent",
        "Folds": sum(not later.extends(earlier) for earlier, later in pairwise(requests)),
    }
    print("\nMeasured from the requests that the provider received:")
    for name, value in rows.items():
        print(f"  {name:<14}{value}")


if __name__ == "__main__":
    sys.exit(main())
