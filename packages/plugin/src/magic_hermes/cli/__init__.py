"""The `magic-hermes` command, which Hermes also offers as `hermes magic`."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version

from .commands import COMMANDS

__all__ = ["main"]

PROGRAM = "magic-hermes"


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] == ["provenance"]:
        # By its own parser, which masks tokens in usage errors too.
        return int(import_module("magic_hermes_provenance.cli").main(words[1:]))
    parser = build_parser(only=words[:1])
    arguments = parser.parse_args(words)
    if not hasattr(arguments, "run"):
        parser.print_help()
        return 2
    try:
        return int(arguments.run(arguments))
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as in `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141


def build_parser(only: Sequence[str] | None = None) -> argparse.ArgumentParser:
    """`only` names the commands whose modules are worth importing."""
    parser = argparse.ArgumentParser(
        prog=PROGRAM, description="One Hermes conversation that never fills up and never forgets."
    )
    parser.add_argument("--version", action="version", version=f"{PROGRAM} {version(PROGRAM)}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, (target, summary) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if only is None or name in only:
            module, _, function = target.partition(":")
            getattr(import_module(module), function)(command)
    return parser
