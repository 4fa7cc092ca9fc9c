"""What each `guard` command does and says."""

import time
from argparse import Namespace
from pathlib import Path

from ._guard import apply_guard, guard_status, remove_guard
from ._historian import HistorianFailure, historian_failures
from ._output import Output, duration
from ._spot_check import require_sound
from ._sqlite import require_file
from ._trigger import TRIGGER, TRIGGER_SQL

_WARNING = (
    "Magic Context 0.27 to 0.38 records real failures (invalid output, provider errors) without a"
    " reason too, so the guard relabels those as well. `guard status` still reports them."
)
_STATES = {
    "active": "present, and matches",
    "drifted": "present, but its body differs; `guard apply` repairs it",
    "absent": "absent; `guard apply` installs it",
}
_FAILURES_SHOWN = 10


def apply(store: Path, _args: Namespace, out: Output) -> None:
    require_file(store)
    out.record(trigger=TRIGGER, sql=TRIGGER_SQL, warning=_WARNING)
    out.say(f"Store:    {store}", f"Trigger:  {TRIGGER}", "", *TRIGGER_SQL.splitlines(), "")
    out.say(f"Warning: {_WARNING}")
    outcome = apply_guard(store)
    out.record(outcome=outcome)
    out.say(f"Guard {outcome}, and verified on a throwaway store")


def status(store: Path, _args: Namespace, out: Output) -> None:
    guard, failures = guard_status(store), historian_failures(store)
    out.record(trigger=TRIGGER, state=guard.state, **vars(guard), real_failures=failures)
    out.say(
        f"Store:          {store}",
        f"Guard:          {_STATES[guard.state]}",
        f"Reclassified:   {guard.reclassified_24h} in the last 24 hours",
        f"Real failures:  {f'in {len(failures)} session(s)' if failures else 'none'}",
        *map(_describe, failures[:_FAILURES_SHOWN]),
    )
    if len(failures) > _FAILURES_SHOWN:
        out.say(f"  and {len(failures) - _FAILURES_SHOWN} more, which --json lists")
    if guard.retired:
        out.say(f"The guard is needless since {guard.retires_at_upstream}; run `guard remove`")
    require_sound(store)


def remove(store: Path, _args: Namespace, out: Output) -> None:
    outcome = remove_guard(store)
    out.record(trigger=TRIGGER, outcome=outcome)
    out.say(f"Removed the guard from {store}" if outcome == "removed" else f"{store} has no guard")


def _describe(failure: HistorianFailure) -> str:
    at = failure.last_failure_at
    when = f", last {duration(time.time() - at / 1000)} ago" if at else ""
    session = f"{failure.session_id} ({failure.harness})"
    return f"  {session}: {failure.count} in a row{when}: {failure.last_error}"
