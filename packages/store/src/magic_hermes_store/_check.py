"""`db check`: is the store fit for use? One row, and one exit code, for each question."""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from ._errors import StoreError
from ._guard import guard_status
from ._historian import DAY, historian_failures
from ._output import Output
from ._package import CopyLocator
from ._sqlite import require_file
from ._store import check_integrity, store_lane

EXIT_CODES = {"integrity": 3, "lane": 4, "guard": 5, "historian": 6}

# Only a success clears a session's failures, and an abandoned session never has one.
_RECENT_DAYS = 7

_Verdict = tuple[bool, str]


def check(store: Path, args: Namespace, out: Output) -> int:
    require_file(store)
    questions: dict[str, Callable[[], _Verdict]] = {
        "integrity": lambda: _integrity(store),
        "lane": lambda: _lane(store, args.package),
        "guard": lambda: _guard(store),
        "historian": lambda: _historian(store),
    }
    rows: list[dict[str, str]] = []
    out.record(checks=rows)
    for name, ask in questions.items():
        status, message = "SKIP", "skipped"
        if name not in args.skip:
            try:
                passed, message = ask()
            except StoreError as error:
                if error.kind in ("locked", "io"):  # which says nothing about the store's health
                    raise
                passed, message = False, str(error)
            status = "PASS" if passed else "FAIL"
        rows.append({"id": name, "status": status, "message": message})
        out.say(f"{status} {name}: {message}")
    return next((EXIT_CODES[row["id"]] for row in rows if row["status"] == "FAIL"), 0)


def _integrity(store: Path) -> _Verdict:
    if problems := check_integrity(store, full=True).problems:
        return False, f"{problems[0]}; `db restore FILE` puts a backup in its place"
    return True, "integrity_check is ok"


def _lane(store: Path, package: CopyLocator) -> _Verdict:
    lane, copy = store_lane(store), f"Magic Context {package.copy.version}"
    if gap := package.lane - lane:
        return False, f"{copy} is on lane {package.lane}, and {package.describe_gap(gap)}"
    return True, f"the store and {copy} are both on lane {lane}"


def _guard(store: Path) -> _Verdict:
    guard = guard_status(store)
    if guard.matches or (guard.retired and not guard.present):
        return True, f"the guard is {guard.state}"
    return False, f"the guard is {guard.state}; run `guard apply`, or pass `--skip guard`"


def _historian(store: Path) -> _Verdict:
    failing = historian_failures(store, within=_RECENT_DAYS * DAY)
    if not failing:
        return True, f"no real failure in {_RECENT_DAYS} days"
    latest = f"the latest, {failing[0].session_id}: {failing[0].last_error or 'no reason'}"
    return False, f"failing in {len(failing)} session(s); {latest}"
