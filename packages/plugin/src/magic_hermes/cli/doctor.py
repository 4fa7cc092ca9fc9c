"""The command line of `doctor`."""

from __future__ import annotations

import argparse
import json
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from ..doctor.checks import CheckResult, Clock, Rows, run_checks
from ..doctor.config import check_config
from ..doctor.environment import Environment
from ..doctor.hermes import check_hermes, check_wheels
from ..doctor.provenance import check_provenance
from ..doctor.state import check_journal, check_owners, check_state_files
from ..doctor.store import check_guard, check_historian, check_store
from ..doctor.upstream import check_node, check_upstream
from ..profile.errors import SetupError
from ..profile.home import find_home
from ..profile.terminal import print_safely

LIMIT_SECONDS = 70.0
"""With the time to start and to print, under the 75 s that we promise monitors."""

_CHECKS: dict[str, Callable[[Environment], Rows]] = {
    "node": check_node,
    "wheels": check_wheels,
    "hermes": check_hermes,
    "config": check_config,
    "owners": check_owners,
    "upstream": check_upstream,
    "store": check_store,
    "guard": check_guard,
    "historian": check_historian,
    "journal": check_journal,
    "state": check_state_files,
    "provenance": check_provenance,
}
_COLOURS = {"PASS": "green", "WARN": "yellow", "FAIL": "bold red", "INFO": "dim"}


def configure_doctor(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--strict", action="store_true", help="exit 1 on a warning too, as for a readiness probe")
    add("--prove", action="store_true", help="also run one real Hermes turn in a throwaway home")
    add("--provider", action="store_true", help="also hold a short, billed chat with your provider")
    add("--full-integrity", action="store_true", help="run integrity_check, with no time limit")
    add("--hermes-python", type=_program, metavar="PATH", help="the Python that Hermes runs on")
    add("-p", "--profile", metavar="NAME", help="a Hermes profile (default: the active)")
    add("--json", action="store_true", help="print the result as JSON")
    parser.set_defaults(run=_run)


def _program(name: str) -> str:
    """Return a program's path with links kept, as only the link knows its virtual environment."""
    return str(Path(shutil.which(name) or name).expanduser().absolute())


def _run(arguments: argparse.Namespace) -> int:
    rows = []
    for row in _examine(arguments):
        rows.append(row)
        if not arguments.json:
            _show(row)
    statuses = [row.status.lower() for row in rows]
    summary = {status: statuses.count(status) for status in ("pass", "warn", "fail")}
    if arguments.json:
        checks = [{"id": row.id, "status": row.status, "message": row.message} for row in rows]
        print(json.dumps({"checks": checks, "summary": summary}, indent=2))
    else:
        print("Summary: PASS {pass} / WARN {warn} / FAIL {fail}".format_map(summary))
    return 1 if summary["fail"] or (arguments.strict and summary["warn"]) else 0


def _examine(arguments: argparse.Namespace) -> Rows:
    try:
        home = find_home(arguments.profile)
    except SetupError as error:
        yield CheckResult("profile", "FAIL", error.reason, error.fix)
        return
    clock = Clock(None if arguments.full_integrity or arguments.provider else LIMIT_SECONDS)
    environment = Environment(home, arguments.hermes_python, clock, full=arguments.full_integrity)
    checks = dict(_CHECKS)
    if arguments.prove:
        from ..doctor.prove import check_proof

        checks["prove"] = check_proof
    if arguments.provider:
        from ..doctor.provider import check_provider

        checks["provider"] = check_provider
    yield from run_checks(
        {name: partial(check, environment) for name, check in checks.items()}, clock
    )


def _show(row: CheckResult) -> None:
    text = f"{row.id}: {row.message}"
    if not sys.stdout.isatty():
        print_safely(f"{row.status} {text}", sys.stdout)
        return
    from rich.console import Console
    from rich.text import Text

    status = Text(row.status, _COLOURS[row.status])
    Console().print(status, end=" ")
    print_safely(text, sys.stdout)
