"""The command line: `main` runs it, and `configure` mounts it in another program's parser."""

import argparse
import json
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NoReturn

from ._check import EXPECTED_ORIGIN, PROGRAM, check
from ._git import DEFAULT_TIMEOUT
from ._repair import repair
from ._report import RepairLog, Report
from ._urls import displayable

__all__ = ["configure", "main"]


class _MaskingParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(displayable(message))


def main(argv: Sequence[str] | None = None) -> int:
    parser = _MaskingParser()
    configure(parser)
    return _run(parser, parser.parse_args(argv))


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments to `parser`, and set `run`, which takes the parsed namespace."""
    # One name keeps help and usage the same however the command was started.
    parser.prog = PROGRAM
    parser.description = "Check that a checkout fetches from and pushes to the right repository."
    parser.epilog = "Exits 0 when healthy, and 1 when drifted or refused."
    add = parser.add_argument
    add("--path", default=".", help="a directory in the repository (default: the current one)")
    add(
        "--expect",
        default=EXPECTED_ORIGIN,
        type=_url,
        metavar="URL",
        help="the fetch URL that origin must have (default: %(default)s)",
    )
    add("--repair", action="store_true", help="restore the fetch URL and the branches' tracking")
    add("--push-url", type=_url, metavar="URL", help="with --repair: push by this route")
    add("--dry-run", action="store_true", help="show what --repair would write")
    add("--json", action="store_true", help="print the report as JSON")
    add(
        "--timeout",
        default=DEFAULT_TIMEOUT,
        type=_seconds,
        metavar="SECONDS",
        help="give up on a git that takes longer (default: %(default)g)",
    )
    add("--version", action="store_true", help="print the version, and check nothing")
    parser.set_defaults(run=partial(_run, parser))


def _url(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError("the URL is empty")
    return text


def _seconds(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal() or not 0 < float(text) <= 3600:
        raise argparse.ArgumentTypeError("expected a number of seconds, above 0 and up to 3600")
    return float(text)


def _run(parser: argparse.ArgumentParser, args: argparse.Namespace) -> int:
    if args.version:
        print(PROGRAM, _version())
        return 0
    common = {"expect": args.expect, "timeout": args.timeout}
    if args.repair or args.dry_run:
        report = repair(args.path, push_url=args.push_url, dry_run=args.dry_run, **common)
    elif args.push_url:
        parser.error("--push-url needs --repair, or --dry-run to see what it would write")
    else:
        report = check(args.path, **common)
    if args.json:
        print(json.dumps(report.as_dict(), indent=2))
    elif not report.error:
        encoding = sys.stdout.encoding or "utf-8"
        print("\n".join(_lines(report)).encode(encoding, "backslashreplace").decode(encoding))
    if report.error:
        print(f"error: {report.error}", file=sys.stderr)
    return 0 if report.healthy and not report.error else 1


def _version() -> str:
    from importlib import metadata  # Slow to import, and a check has no use for it.

    try:
        return metadata.version(PROGRAM)
    except metadata.PackageNotFoundError:
        return "(run from source, not installed)"


def _lines(report: Report) -> Iterator[str]:
    if report.repair:
        yield from _repair_lines(report.repair)
    for facet in report.facets:
        advisory = " (advisory)" if facet in report.advisory_drift else ""
        yield f"{facet.status.upper():<6}{facet.id:<23}{facet.message}{advisory}"
    drift = (*report.strict_drift, *report.advisory_drift)
    yield f"Drifted: {', '.join(facet.id for facet in drift)}" if drift else "Healthy"
    yield from dict.fromkeys(f"Fix: {facet.fix}" for facet in drift)


def _repair_lines(log: RepairLog) -> Iterator[str]:
    verb = "Would set" if log.outcome == "planned" else "Set"
    for write in log.writes:
        before = " and ".join(write.before) or "unset"
        yield f"{verb} {write.key} = {' and '.join(write.after)} (was {before})"
    if not log.writes:
        yield "Nothing to repair"
