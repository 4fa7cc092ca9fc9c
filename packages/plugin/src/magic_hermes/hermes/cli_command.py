"""`hermes magic ...`: our command line inside Hermes'."""

from __future__ import annotations

import argparse
from typing import Any


def register(ctx: Any) -> None:
    ctx.register_cli_command("magic", "See and steer magic-hermes' memory", _configure, _run)


def _configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("words", nargs=argparse.REMAINDER, help="a magic-hermes command")


def _run(arguments: argparse.Namespace) -> None:
    from ..cli import main

    raise SystemExit(main(arguments.words))  # 0.19 ignores what a handler returns
