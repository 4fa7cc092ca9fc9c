"""Check that a checkout of magic-hermes still points at its repository."""

from __future__ import annotations

import os
from pathlib import Path

from magic_hermes_provenance import Report, check

from .checks import CheckResult, Rows, Status
from .environment import Environment

CANONICAL_CHECKOUT = Path("/work/projects/magic-hermes")
"""The maintainers' checkout, on their own host."""

_REPO_VARIABLE = "MAGIC_HERMES_PROVENANCE_REPO"


def check_provenance(_: Environment) -> Rows:
    if named := os.environ.get(_REPO_VARIABLE):
        yield _row("provenance", check(Path(named).expanduser()), "FAIL")
    elif os.environ.get("CI", "").lower() not in ("", "0", "false"):
        yield CheckResult(
            "provenance", "INFO", "Skipped: under CI the runner sets the checkout's origin"
        )
    elif (CANONICAL_CHECKOUT / ".git").exists():
        canonical, here = check(CANONICAL_CHECKOUT), check()
        yield _row("provenance", canonical, "FAIL")
        if here.same_repository and here.repo != canonical.repo:
            yield _row("provenance.here", here, "WARN")
    elif (here := check()).same_repository:
        yield _row("provenance", here, "WARN")


def _row(id: str, report: Report, on_strict_drift: Status) -> CheckResult:
    if report.healthy:
        return CheckResult(id, "PASS", f"{report.repo} points at {report.expected}")
    drift = (*report.strict_drift, *report.advisory_drift)
    finding = "; ".join(f"{facet.id}: {facet.message}" for facet in drift)
    fixes = dict.fromkeys(facet.fix for facet in drift if facet.fix)
    fix = "; ".join(fixes) or f"Make it a readable checkout, or correct {_REPO_VARIABLE}."
    status = on_strict_drift if report.strict_drift else "WARN"
    return CheckResult(id, status, f"In {report.repo}, {finding}", fix)
