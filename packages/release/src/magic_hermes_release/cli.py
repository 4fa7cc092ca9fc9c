"""The `magic-hermes-release` command line."""

import signal
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence
from importlib import metadata
from pathlib import Path

from packaging.version import Version

from . import commands
from .errors import ReleaseError
from .workspace import find_root

PROGRAM = "magic-hermes-release"
Command = Callable[[Path, Namespace], None]


def main(arguments: Sequence[str] | None = None) -> int:
    options = build_parser().parse_args(arguments)
    # A cancelled job or a closed terminal undoes a half-made release, as Ctrl-C does.
    handlers = {
        number: signal.signal(number, signal.default_int_handler)
        for number in signal.Signals
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) is signal.SIG_DFL
    }
    try:
        options.command(find_root(Path.cwd()), options)
    except (ReleaseError, OSError) as error:
        print(f"{PROGRAM}: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(f"{PROGRAM}: interrupted; run it again to resume", file=sys.stderr)
        return 130
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    return 0


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog=PROGRAM,
        description="Publish and deploy magic-hermes, and follow Magic Context. "
        "Run it anywhere inside a checkout.",
    )
    shown = f"{PROGRAM} {metadata.version(PROGRAM)}"
    parser.add_argument("--version", action="version", version=shown)
    choices = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def add(command: Command, summary: str) -> ArgumentParser:
        name = command.__name__.replace("_", "-")
        added = choices.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        added.set_defaults(command=command)
        return added

    add(commands.check, "verify that every version and pin agrees")
    _publish_options(add(commands.publish, "gate, build, tag and publish a release"))
    add(commands.next_upstream, "print the newest stable Magic Context above the pin, if any")
    _sync_options(add(commands.sync_upstream, "move the Magic Context pin in the working tree"))
    add(commands.route_upstream, "print what the sync workflow should do: none, patch or adopt")
    _adopt_options(add(commands.adopt_upstream, "open or update the pull request for a new series"))
    return parser


def _publish_options(parser: ArgumentParser) -> None:
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("version", nargs="?", type=_version, metavar="X.Y.Z", help="our version")
    which.add_argument(
        "--next-patch", action="store_true", help="the current version if untagged, else the next"
    )
    parser.add_argument(
        "--deploy", action="store_true", help="install into Hermes' venv before publishing"
    )
    _dry_run_option(parser)


def _sync_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "version", nargs="?", type=_version, metavar="TAG", help="default: that of next-upstream"
    )
    parser.add_argument(
        "--allow-series-jump", action="store_true", help="accept a series other than the pin's"
    )
    _wait_option(parser)
    _dry_run_option(parser)


def _adopt_options(parser: ArgumentParser) -> None:
    parser.add_argument("version", type=_version, metavar="TAG", help="a Magic Context release")
    _wait_option(parser)
    _dry_run_option(parser)


def _wait_option(parser: ArgumentParser) -> None:
    explained = "how long to wait for the version on npm (default: %(default)s)"
    parser.add_argument("--wait", type=_seconds, default=900, metavar="SECONDS", help=explained)


def _dry_run_option(parser: ArgumentParser) -> None:
    explained = "check the preconditions and list the steps, but change nothing"
    parser.add_argument("--dry-run", action="store_true", help=explained)


def _version(text: str) -> Version:
    try:
        return commands.typed_version(text, "a version")
    except ReleaseError as error:
        raise ArgumentTypeError(str(error)) from None


def _seconds(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"must be a whole number of seconds, not {text!r}")
    return int(text)
