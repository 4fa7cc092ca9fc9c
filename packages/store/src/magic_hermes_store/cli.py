"""The command line: `main` runs it, and the `configure_*` functions mount it in another parser."""

import argparse
from collections.abc import Callable, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path

from magic_hermes_bridge import configure_certify

from . import _db_commands as db
from . import _guard_commands as guard
from ._check import EXIT_CODES, check
from ._errors import StoreError
from ._output import Output
from ._package import CopyLocator
from ._sqlite import explained
from ._store import locate_store

__all__ = ["configure_db", "configure_guard", "main"]

_Handler = Callable[[Path, argparse.Namespace, Output], int | None]
_PROGRAM = "magic-hermes-store"
_DB = "Inspect, migrate, back up and restore the shared store."
_GUARD = "Keep the historian's benign early returns from being counted as failures."


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog=_PROGRAM, description="Look after the shared Magic Context store."
    )
    parser.add_argument("--version", action="version", version=f"{_PROGRAM} {version(_PROGRAM)}")
    groups = parser.add_subparsers(required=True, metavar="GROUP")
    configure_db(groups.add_parser("db", help=_DB))
    configure_guard(groups.add_parser("guard", help=_GUARD))
    certify = groups.add_parser("certify", help="Test a copy of Magic Context, and accept it.")
    configure_certify(certify)
    certify.set_defaults(run=partial(_certify, certify.get_default("run")))
    args = parser.parse_args(argv)
    return int(args.run(args))


def _certify(run: Callable[[argparse.Namespace], int], args: argparse.Namespace) -> int:
    """Run the bridge's `certify` on the copy that `db` would use."""
    if args.package_root is None and (copy := CopyLocator(_PROGRAM).copy_if_any()):
        args.package_root = copy.root
    return run(args)


def configure_db(parser: argparse.ArgumentParser) -> None:
    """Add the `db` commands to `parser`. Each sets `run`, which takes the parsed namespace."""
    command = _group(parser, _DB)
    command(db.status, "Show the store's lane, the package's, the gap, the size and the holders.")
    _configure_check(command(check, "Check integrity, lane, guard and historian, as for CI."))
    command(db.blockers, "List the processes that hold the store or would block a migration.")
    _configure_migrate(command(db.migrate, "Back the store up and have Magic Context migrate it."))
    command(db.backup, "Make a verified copy, while the store stays in use.").add_argument(
        "destination",
        nargs="?",
        type=_path,
        metavar="DEST",
        help="a new file, or a folder (default: backups/ beside the store)",
    )
    command(db.restore, "Replace the store with a backup, and keep the old one.").add_argument(
        "file", type=_path, metavar="FILE", help="the backup to restore"
    )


def configure_guard(parser: argparse.ArgumentParser) -> None:
    """Add the `guard` commands to `parser`. Each sets `run`, which takes the parsed namespace."""
    command = _group(parser, _GUARD)
    command(guard.apply, "Install the trigger, or repair it.")
    command(guard.status, "Show the trigger's state, and the historian's real failures.")
    command(guard.remove, "Drop the trigger.")


def _configure_check(parser: argparse.ArgumentParser) -> None:
    codes = ", ".join(f"{code} for {name}" for name, code in EXIT_CODES.items())
    parser.epilog = f"Exits with the code of the first check that fails: {codes}."
    parser.add_argument(
        "--skip", action="append", choices=EXIT_CODES, default=[], help="leave this check out"
    )


def _configure_migrate(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--wait", type=_seconds, default=0, metavar="SECONDS", help="retry a refusal for so long")
    add("--kill-blockers", action="store_true", help="stop the harnesses that block, and retry")
    add("--dry-run", action="store_true", help="show who would be signalled, and change nothing")


def _group(
    parser: argparse.ArgumentParser, description: str
) -> Callable[[_Handler, str], argparse.ArgumentParser]:
    parser.description = description
    _add_common_options(parser)
    parser.set_defaults(db=None, package_root=None, json=False)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(handler: _Handler, summary: str) -> argparse.ArgumentParser:
        child = commands.add_parser(handler.__name__, help=summary, description=summary)
        _add_common_options(child)
        child.set_defaults(run=partial(_run, handler, parser.prog.rpartition(" ")[0]))
        return child

    return command


def _add_common_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that may come before or after the command, and so have no default."""
    add = partial(parser.add_argument, default=argparse.SUPPRESS)
    store = "the store (default: MAGIC_CONTEXT_DB_PATH, or else the shared one)"
    add("--db", type=_path, metavar="PATH", help=store)
    add("--package-root", type=_path, metavar="PATH", help="the copy of Magic Context to use")
    add("--json", action="store_true", help="print the result as JSON")


def _path(text: str) -> str:
    # An unset shell variable must not select the shared store.
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    return text


def _seconds(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal():
        raise argparse.ArgumentTypeError(f"expected a number of seconds, not {text!r}")
    return float(text)


def _run(handler: _Handler, program: str, args: argparse.Namespace) -> int:
    args.package, out = CopyLocator(program, args.package_root), Output(args.json)
    try:
        store = locate_store(args.db, copy=args.package.copy_if_any())
        out.record(store=store)
        with explained(store):
            code = handler(store, args, out)
    except StoreError as error:
        out.finish(error)
        return 2 if error.is_refusal else 1
    out.finish(None)
    return code or 0
