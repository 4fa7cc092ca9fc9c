"""The `certify` command, for `python -m magic_hermes_bridge` and for `magic-hermes` to mount."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING

from ._errors import BridgeError
from ._manifest import manifest
from ._node import MINIMUM_NODE

if TYPE_CHECKING:
    from ._certify import Check

_SUMMARY = "test a copy of Magic Context on a throwaway store, and accept it if it passes"


def configure_certify(parser: argparse.ArgumentParser) -> None:
    """Add the arguments, and set `run`, which takes them parsed and returns the exit code."""
    parser.description = f"{_SUMMARY[0].upper()}{_SUMMARY[1:]}."
    parser.epilog = "Exits 0 if the copy passed, 1 if it failed, and 2 if it could not be tested."
    parser.add_argument(
        "--package-root", metavar="PATH", help="the copy to test (default: the one that would run)"
    )
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.set_defaults(run=_run)


def main(argv: Sequence[str] | None = None) -> int:
    from importlib.metadata import version

    parser = argparse.ArgumentParser(prog="python -m magic_hermes_bridge")
    named = f"magic-hermes-bridge {version('magic-hermes-bridge')}"
    parser.add_argument("--version", action="version", version=named)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    configure_certify(commands.add_parser("certify", help=_SUMMARY))
    return _run(parser.parse_args(argv))


def _run(arguments: argparse.Namespace) -> int:
    from ._certify import certify

    try:
        certificate = certify(arguments.package_root, on_check=None if arguments.json else _show)
    except BridgeError as failure:
        error = _as_it_applies_here(failure)
        if arguments.json:
            print(json.dumps({"passed": False, "error": error.reason, "fix": error.fix}, indent=2))
        else:
            print(f"certify: {error}", file=sys.stderr)
        return 2
    if arguments.json:
        print(json.dumps(certificate.to_json(), indent=2))
    else:
        verdict = "is certified" if certificate.passed else "is not certified"
        print(f"Magic Context {certificate.copy.version} at {certificate.copy.root} {verdict}.")
    return 0 if certificate.passed else 1


def _as_it_applies_here(error: BridgeError) -> BridgeError:
    """Reword advice that names the `magic-hermes` command, if that is not installed."""
    if "`magic-hermes " not in error.fix or find_spec("magic_hermes"):
        return error
    needs = f"Node {MINIMUM_NODE} or newer and a copy (`npm install {manifest().package}`)"
    return BridgeError(error.reason, f"It needs {needs}, named with --package-root.")


def _show(check: Check) -> None:
    failure = f"{'FAIL' if check.required else 'WARN'} {check.name}: {check.problem}"
    print(f"PASS {check.name}" if check.passed else failure, flush=True)
