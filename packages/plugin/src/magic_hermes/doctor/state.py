"""Our journal, and Hermes' own state files, which are never opened."""

from __future__ import annotations

import sqlite3
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

from magic_hermes_governor.journal import SCHEMA_VERSION
from magic_hermes_store import StoreError, check_integrity

from ..profile.home import journal_path
from .environment import Environment
from .results import CheckResult, Rows, Status, database_size, size
from .runner import out_of_time

_STATE_FILES = (
    "*.db",
    "*.db-wal",
    "config.yaml",
    "SOUL.md",
    "memories/*.md",
    "sessions/sessions.*",
)


def check_journal(environment: Environment) -> Rows:
    path = journal_path(environment.home)
    if not path.exists():
        yield CheckResult(
            "journal", "INFO", f"There is no journal yet; the first turn makes {path}"
        )
    else:
        try:
            yield _health(path, environment)
        except (StoreError, sqlite3.Error) as error:
            fix = "Check its owner and mode, and run doctor again."
            status: Status = "WARN" if "locked" in str(error) else "FAIL"
            yield CheckResult("journal", status, f"The journal cannot be read: {error}", fix)
    aside = [kept for kept in path.parent.glob("*.corrupt-*") if not _is_companion(kept)]
    if aside:
        finding = f"A damaged journal was set aside: {', '.join(map(str, sorted(aside)))}"
        yield CheckResult(
            "journal.damaged", "WARN", finding, "Move or delete it when you are done with it."
        )


def _is_companion(path: Path) -> bool:
    return path.name.endswith(("-wal", "-shm"))


def _health(path: Path, environment: Environment) -> CheckResult:
    result = check_integrity(path, timeout=environment.clock.until(), full=environment.full)
    if result.status == "timed_out":
        return out_of_time("journal")
    if result.status == "damaged":
        fix = (
            "Stop Hermes and move the file away. Each conversation is recorded again as it resumes."
        )
        return CheckResult("journal", "FAIL", f"{path} is damaged: {result.problems[0]}", fix)
    if (version := _format(path)) > SCHEMA_VERSION:
        finding = f"{path} has format {version}, and this release reads up to {SCHEMA_VERSION}"
        return CheckResult("journal", "FAIL", finding, "Upgrade magic-hermes.")
    return CheckResult("journal", "PASS", f"{path} is sound, {database_size(path)}")


def _format(path: Path) -> int:
    """On an idle journal, even `mode=ro` would leave a -wal and a -shm file behind."""
    is_idle = not Path(f"{path.resolve()}-wal").exists()
    uri = f"{path.as_uri()}?mode=ro&immutable={is_idle:d}"
    with closing(sqlite3.connect(uri, uri=True)) as connection:
        return int(connection.execute("PRAGMA user_version").fetchone()[0])


def check_state_files(environment: Environment) -> Rows:
    for pattern in _STATE_FILES:
        for path in sorted(environment.home.glob(pattern)):
            with suppress(OSError):  # A log can go at any moment.
                facts = path.stat()
                changed = datetime.fromtimestamp(facts.st_mtime).astimezone()
                finding = f"{path}, {size(facts.st_size)}, {changed.isoformat(timespec='seconds')}"
                yield CheckResult(f"state:{path.relative_to(environment.home)}", "INFO", finding)
