"""Apply a plan to the shared config: all of it or none of it.

`git config` changes one key at a time. So git edits a private copy, which then replaces the
config in one rename, under the lock file that git itself honours.
"""

import os
import shutil
from dataclasses import replace
from pathlib import Path

from ._check import EXPECTED_ORIGIN, Inspection, check
from ._checkout import read_checkout
from ._git import DEFAULT_TIMEOUT, GitRunner, ProvenanceError
from ._plan import plan
from ._report import Outcome, RepairLog, Report, Write
from ._urls import displayable


def repair(
    path: str | os.PathLike[str] = ".",
    *,
    expect: str = EXPECTED_ORIGIN,
    push_url: str | None = None,
    dry_run: bool = False,
    timeout: float = DEFAULT_TIMEOUT,
) -> Report:
    """Mend drift whose intent is plain, and report the state that results.

    A refusal changes nothing, and is reported in `Report.error` rather than raised.
    """
    report = check(path, expect=expect, timeout=timeout)
    if report.error:
        return _logged(report, "refused", [])
    try:
        return _repair(report, expect.strip(), push_url and push_url.strip(), dry_run, timeout)
    except (ProvenanceError, OSError) as error:
        reason = displayable(f"repair refused: {error}")
        return _logged(replace(report, error=reason), "refused", [])


def _repair(
    report: Report, pin: str, push_url: str | None, dry_run: bool, timeout: float
) -> Report:
    # The bytes are read before the plan is made, so that any later edit fails the swap.
    config = read_checkout(report.repo, timeout).config_file
    original = config.read_bytes()
    checkout = read_checkout(report.repo, timeout)
    writes = plan(Inspection(checkout, pin), push_url)
    if dry_run or not writes:
        return _logged(report, "planned" if writes else "unchanged", writes)
    edited = _edited(checkout.git, original, writes)
    _swap(config, original, edited)
    after = check(report.repo, expect=pin, timeout=timeout)
    if after.healthy:
        return _logged(after, "repaired", writes)
    _swap(config, edited, original)
    remaining = (*after.strict_drift, *after.advisory_drift)[0]
    raise ProvenanceError(f"the writes were undone, as the recheck found: {remaining.message}")


def _edited(git: GitRunner, config: bytes, writes: list[Write]) -> bytes:
    import tempfile  # Slow to import, and a plain check has no use for it.

    with tempfile.TemporaryDirectory() as directory:
        draft = Path(directory, "config")
        draft.write_bytes(config)
        for write in writes:
            for index, value in enumerate(write.after):
                action = "--add" if index else "--replace-all"
                git.run("config", "--file", str(draft), action, "--", write.key, value)
        return draft.read_bytes()


def _swap(config: Path, old: bytes, new: bytes) -> None:
    lock = config.with_name(f"{config.name}.lock")
    try:
        lock.touch(mode=0o600, exist_ok=False)
    except FileExistsError:
        raise ProvenanceError(
            f"the config is locked; if no git is running, remove {lock}"
        ) from None
    try:
        if config.read_bytes() != old:
            raise ProvenanceError("another process changed the config meanwhile; try again")
        with lock.open("wb") as file:
            file.write(new)
            file.flush()
            os.fsync(file.fileno())
        shutil.copymode(config, lock)
        lock.replace(config)
    except BaseException:
        lock.unlink(missing_ok=True)
        raise


def _logged(report: Report, outcome: Outcome, writes: list[Write]) -> Report:
    shown = tuple(
        Write(displayable(w.key), (*map(displayable, w.before),), (*map(displayable, w.after),))
        for w in writes
    )
    return replace(report, repair=RepairLog(outcome, shown))
