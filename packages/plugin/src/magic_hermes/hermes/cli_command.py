"""`hermes magic ...`: our command line inside Hermes'."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

Main = Callable[[Sequence[str]], int]


def register(ctx: Any, main: Main) -> None:
    ctx.register_cli_command(
        "magic", "See and steer magic-hermes' memory", _configure, partial(_run, main)
    )


def _configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("words", nargs=argparse.REMAINDER, help="a magic-hermes command")


def _run(main: Main, arguments: argparse.Namespace) -> None:
    raise SystemExit(main(arguments.words))  # 0.19 ignores what a handler returns
