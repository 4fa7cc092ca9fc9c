"""The `magic-hermes` command, which Hermes also offers as `hermes magic`."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from ..commands.table import IN_SHELL, shell_help
from ..profile.errors import SetupError
from ..profile.home import find_home

__all__ = ["main"]

PROGRAM = "magic-hermes"
_PURPOSE = "One Hermes conversation that never fills up and never forgets."

# The commands of our other wheels. They know no profiles, as what they act on is shared by all.
_MOUNTED = {name for name, entry in IN_SHELL.items() if not entry.target.startswith(".")}


def main(argv: Sequence[str] | None = None) -> int:
    try:
        return _run(list(sys.argv[1:] if argv is None else argv))
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as in `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except ModuleNotFoundError:
        from ..doctor.requirements import missing_requirements

        if not (missing := missing_requirements()):
            raise
        problem = f"{PROGRAM} needs {', '.join(missing)}, which {sys.executable} does not have"
    except SetupError as error:
        problem = str(error)
    print(f"error: {problem}", file=sys.stderr)
    return 1


def build_parser(only: Sequence[str] | None = None) -> argparse.ArgumentParser:
    """Build the parser. `only` names the commands whose modules are worth importing."""
    parser = argparse.ArgumentParser(
        prog=PROGRAM,
        usage="%(prog)s [-p NAME] COMMAND ...",
        description=f"{_PURPOSE}\n\n{shell_help()}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        parents=[_profile_option()],
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version")
    commands = parser.add_subparsers(prog=PROGRAM, metavar="COMMAND", help=argparse.SUPPRESS)
    for name in IN_SHELL if only is None else IN_SHELL.keys() & only:
        parents = [_profile_option()] if name in _MOUNTED else []
        command = commands.add_parser(name, description=IN_SHELL[name].summary, parents=parents)
        _configure(command, IN_SHELL[name].load())
    return parser


class _ShowVersion(argparse.Action):
    """Looks the version up only when it is asked for, as that slows every start."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(PROGRAM, version(PROGRAM))
        parser.exit()


def _configure(parser: argparse.ArgumentParser, definition: Any) -> None:
    if callable(definition):
        definition(parser)
    else:
        from .shell import attach  # loads the engine

        attach(parser, definition)


def _run(words: list[str]) -> int:
    profile, words = _take_profile(words)
    if profile is not None and words and words[0] in _MOUNTED:
        find_home(profile)  # A mistyped name must not pass as if it had chosen something.
    if words[:1] == ["provenance"]:
        # By its own parser, which masks tokens in usage errors too.
        return int(import_module("magic_hermes_provenance.cli").main(words[1:]))
    parser = build_parser(only=words[:1])
    if words and words[0] not in IN_SHELL and not words[0].startswith("-"):
        parser.error(_unknown_command(words[0]))
    arguments = parser.parse_args(words)
    if not hasattr(arguments, "run"):
        parser.print_help()
        return 2
    if getattr(arguments, "profile", None) is None:
        arguments.profile = profile
    arguments.argv = words if profile is None else [*words[:1], "-p", profile, *words[1:]]
    return int(arguments.run(arguments))


def _unknown_command(typed: str) -> str:
    from difflib import get_close_matches

    close = get_close_matches(typed, IN_SHELL, 1)
    advice = f"did you mean {close[0]}?" if close else f"see `{PROGRAM} --help`"
    return f"there is no command {typed!r}; {advice}"


def _take_profile(words: list[str]) -> tuple[str | None, list[str]]:
    """Take `-p NAME` from before the command, as Hermes does, and from within a mounted one."""
    parser = _profile_option()
    parser.add_argument("words", nargs=argparse.REMAINDER)
    leading, options = parser.parse_known_args(words)
    words = [*options, *leading.words]
    if words and words[0] in _MOUNTED:
        leading, words = _profile_option().parse_known_args(words, leading)
    return leading.profile, words


def _profile_option() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=PROGRAM, add_help=False, allow_abbrev=False)
    parser.add_argument("-p", "--profile", metavar="NAME", help="the Hermes profile to use")
    return parser
