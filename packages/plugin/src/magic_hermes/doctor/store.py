"""Check the shared store."""

from __future__ import annotations

from pathlib import Path

from magic_hermes_bridge import Copy, find_copies
from magic_hermes_store import (
    StoreError,
    check_integrity,
    guard_status,
    historian_failures,
    locate_store,
    partial_successes,
    spot_check,
    store_lane,
)

from ..install.versions import adoption_path, lane_skew, newest_first
from .checks import CheckResult, Rows, database_size, out_of_time
from .environment import Environment
from .sidecar import check_sidecar

_RESTORE = "Put a backup in its place with `magic-hermes db restore FILE`."
_RETRY = "Run doctor again; `magic-hermes db blockers` shows who holds the store."
_RECENT_DAYS = 7
_LARGEST_READ_WHOLE = 64_000_000
"""The size in bytes above which we only sample: a store of gigabytes takes half a minute."""


def check_store(environment: Environment) -> Rows:
    """Check the store first, as the sidecar may open it only if that cannot change it."""
    path, rows = locate_store(), []
    for row in _inspect(path, environment):
        rows.append(row)
        yield row
    statuses = {row.id: row.status for row in rows}
    is_safe = statuses.get("store.lane") == "PASS" and "FAIL" not in statuses.values()
    yield from check_sidecar(environment, path if is_safe else None)


def _inspect(path: Path, environment: Environment) -> Rows:
    if not path.exists():
        finding = f"There is no shared store at {path}"
        if environment.expects_upstream:
            fix = "Run `magic-hermes install` for a new one, or `magic-hermes db restore FILE`."
            yield CheckResult("store.presence", "WARN", finding, fix)
        else:
            yield CheckResult(
                "store.presence", "INFO", f"{finding}; the embedded backend needs none"
            )
        return
    yield CheckResult("store.presence", "PASS", f"{path}, {database_size(path)}")
    try:
        yield _lane(store_lane(path), environment.copy.or_none())
    except StoreError as error:
        yield _unreadable("store.lane", error)
    else:
        yield _integrity(path, environment)


def _lane(lane: int, copy: Copy | None) -> CheckResult:
    if copy is None or copy.lane is None:
        return CheckResult(
            "store.lane", "INFO", f"The store is on lane {lane}; no copy says what it needs"
        )
    if lane > copy.lane:
        able = [each for each in newest_first(find_copies()) if (each.lane or 0) >= lane]
        return CheckResult(
            "store.lane", "FAIL", lane_skew(lane, copy.version, copy.lane), adoption_path(*able[:1])
        )
    if lane < copy.lane:
        finding = f"The store is on lane {lane}; {copy.version} will migrate it to lane {copy.lane}"
        return CheckResult(
            "store.lane", "WARN", finding, "Run `magic-hermes db migrate`, which backs up."
        )
    return CheckResult("store.lane", "PASS", f"The store and Magic Context are both on lane {lane}")


def _integrity(path: Path, environment: Environment) -> CheckResult:
    try:
        if environment.full:
            name, result = "integrity_check", check_integrity(path, full=True)
        elif path.stat().st_size <= _LARGEST_READ_WHOLE:
            seconds = environment.clock.until(0.6)
            name, result = "quick_check", check_integrity(path, timeout=seconds)
        else:
            name, result = "A spot check (--full-integrity reads every page)", spot_check(path)
    except StoreError as error:
        return _unreadable("store.integrity", error)
    if result.status == "timed_out":
        return out_of_time("store.integrity")
    if result.status == "damaged":
        return CheckResult("store.integrity", "FAIL", f"{name}: {result.problems[0]}", _RESTORE)
    return CheckResult("store.integrity", "PASS", f"{name} is ok")


def _unreadable(id: str, error: StoreError) -> CheckResult:
    if error.kind == "locked":
        return CheckResult(id, "WARN", str(error), _RETRY)
    is_broken = error.kind in ("damaged", "not_a_store")
    return CheckResult(
        id, "FAIL", str(error), _RESTORE if is_broken else "Check its owner and mode."
    )


def check_guard(_: Environment) -> Rows:
    if not (path := locate_store()).exists():
        return
    try:
        guard = guard_status(path)
    except StoreError as error:
        finding = f"The historian guard is unreadable: {error}"
        yield CheckResult("guard", "WARN", finding, "Run `magic-hermes guard status`.")
        return
    if guard.state == "active":
        finding = (
            f"The historian guard is active; runs relabelled in 24 h: {guard.reclassified_24h}"
        )
        yield CheckResult("guard", "PASS", finding)
    elif guard.state == "absent":
        finding = "The historian guard is absent. Only a monitor of the historian's runs needs it"
        yield CheckResult("guard", "INFO", finding, "For one, run `magic-hermes guard apply`.")
    else:
        finding = f"The historian guard is {guard.state}, so benign early returns count as failures"
        yield CheckResult(
            "guard", "WARN", finding, "If you monitor them, run `magic-hermes guard apply`."
        )


def check_historian(_: Environment) -> Rows:
    if not (path := locate_store()).exists():
        return
    try:
        partial = f"Runs in 24 h that covered only part of their chunk: {partial_successes(path)}"
        yield CheckResult("historian.partial", "INFO", partial)
        yield _failures(path)
    except StoreError as error:
        finding = f"The historian's records are unreadable: {error}"
        yield CheckResult("historian.failures", "WARN", finding, "Run `magic-hermes guard status`.")


def _failures(path: Path) -> CheckResult:
    """Report only recent failures, since an abandoned session never clears its own."""
    failing = historian_failures(path, within=_RECENT_DAYS * 86_400)
    if not failing:
        return CheckResult(
            "historian.failures", "PASS", f"No historian failure in {_RECENT_DAYS} days"
        )
    last = failing[0]
    finding = (
        f"Sessions whose historian is failing: {len(failing)}. The latest, {last.session_id}"
        f" ({last.harness}), has failed {last.count} in a row: {last.last_error or 'no reason'}"
    )
    fix = "Check the historian's model and key. `magic-hermes guard status` lists them all."
    return CheckResult("historian.failures", "WARN", finding, fix)
