"""Check our journal, and list Hermes' own state files without opening them."""

from __future__ import annotations

import os
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

from magic_hermes_governor.errors import JournalError, JournalTooNew

from ..profile.home import journal_path
from .checks import CheckResult, Rows, Status, database_size, format_size, out_of_time
from .environment import Environment

_STATE_FILES = (
    "*.db",
    "*.db-wal",
    "config.yaml",
    "SOUL.md",
    "memories/*.md",
    "sessions/sessions.*",
)


def check_journal(environment: Environment) -> Rows:
    # Only now, so that the engine loads while the slower checks' processes start.
    from magic_hermes_governor.journal import set_aside_files

    path = journal_path(environment.home)
    if path.exists():
        yield _health(path, environment)
    else:
        finding = f"There is no journal yet; the first turn makes {path}"
        yield CheckResult("journal", "INFO", finding)
    if aside := set_aside_files(path):
        finding = f"A damaged journal was set aside: {', '.join(map(str, aside))}"
        fix = "`magic-hermes import FILE` adds whatever the journal lacks of it. Then delete it."
        yield CheckResult("journal.damaged", "WARN", finding, fix)


def _health(path: Path, environment: Environment) -> CheckResult:
    from magic_hermes_governor.repair import examine

    access = "Check its owner and mode, and its folder's."
    try:
        found = examine(path, environment.clock.until(), full=environment.full)
    except JournalTooNew as error:
        return CheckResult("journal", "FAIL", str(error), "Upgrade magic-hermes.")
    except JournalError as error:
        status: Status = "WARN" if "locked" in str(error) else "FAIL"
        return CheckResult("journal", status, f"The journal cannot be read: {error}", access)
    if found.problem:
        fix = "Run `magic-hermes repair`."
        return CheckResult("journal", "FAIL", f"{path} is damaged: {found.problem}", fix)
    if not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)):
        return CheckResult("journal", "FAIL", f"{path} is read-only, so nothing is saved", access)
    if not found.is_complete:
        return out_of_time("journal")
    return CheckResult("journal", "PASS", f"{path} is sound, {database_size(path)}")


def check_owners(environment: Environment) -> Rows:
    from magic_hermes_governor.journal import Journal, gateway_users

    from ..profile.host_memories import HermesMemory

    settings = environment.settings
    if settings.owners or not HermesMemory(environment.home).has_user_profile():
        return
    with closing(Journal.read_only(journal_path(environment.home))) as journal:
        users = gateway_users(journal)
    if settings.are_several_people(users):
        finding = "Several people use the gateway and no owner is named, so no chat gets USER.md"
        fix = "Run `magic-hermes install --owner PLATFORM:ID` with each account of yours."
        yield CheckResult("config.owners", "WARN", finding, fix)


def check_state_files(environment: Environment) -> Rows:
    for pattern in _STATE_FILES:
        for path in sorted(environment.home.glob(pattern)):
            with suppress(OSError):  # A log can go at any moment.
                facts = path.stat()
                changed = datetime.fromtimestamp(facts.st_mtime).astimezone()
                finding = (
                    f"{path}, {format_size(facts.st_size)}, {changed.isoformat(timespec='seconds')}"
                )
                yield CheckResult(f"state:{path.relative_to(environment.home)}", "INFO", finding)
