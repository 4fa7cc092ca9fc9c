"""Take magic-hermes out of a Hermes home, and keep all data."""

from __future__ import annotations

from pathlib import Path

from ..profile.config import Config
from . import shim
from .file_transaction import Changes
from .installer import save_config
from .progress import Report
from .record import Receipt


def uninstall(home: Path, report: Report, changes: Changes, *, dry_run: bool) -> None:
    old = Config.read(home)
    new = Receipt.read(home).restored(old)
    diff = report.fields["diff"] = old.diff(new)
    has_shim, folder = shim.is_ours(home), shim.shim_path(home).parent
    if not diff:
        report.step(f"{old.path} needs no change")
    elif dry_run:
        report.step(f"Would back {old.path} up, and change it")
        report.show(diff)
    else:
        save_config(new, report, changes)
    if dry_run:
        if has_shim:
            report.step(f"Would remove {folder}")
        report.show("This was a dry run: nothing was written.")
        return
    changes.remove(Receipt.path(home))
    if has_shim:
        shim.remove(home)
        report.step(f"Removed {folder}")
    report.show(
        "magic-hermes is out of Hermes; restart Hermes if it is running. The journal in"
        f" {Receipt.path(home).parent}, the shared store and our copy of Magic Context are kept."
    )
