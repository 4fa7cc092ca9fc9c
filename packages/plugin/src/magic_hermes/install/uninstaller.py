"""Take magic-hermes out of a Hermes home, and keep all data."""

from __future__ import annotations

from pathlib import Path

from ..profile.config import Config
from . import shim
from .file_transaction import FileTransaction
from .installer import save_config
from .progress import Progress
from .record import HomeRecord


def uninstall(home: Path, progress: Progress, changes: FileTransaction, *, dry_run: bool) -> None:
    old = Config.read(home)
    new = HomeRecord.read(home).restored(old)
    diff = progress.fields["diff"] = old.diff(new)
    has_shim, folder = shim.is_ours(home), shim.shim_path(home).parent
    if not diff:
        progress.step(f"{old.path} needs no change")
    elif dry_run:
        progress.step(f"Would back {old.path} up, and change it")
        progress.show(diff)
    else:
        save_config(new, progress, changes)
    if dry_run:
        if has_shim:
            progress.step(f"Would remove {folder}")
        progress.show("This was a dry run: nothing was written.")
        return
    changes.remove(HomeRecord.path(home))
    if has_shim:
        shim.remove(home)
        progress.step(f"Removed {folder}")
    progress.show(
        "magic-hermes is out of Hermes; restart Hermes if it is running. The journal in"
        f" {HomeRecord.path(home).parent}, the shared store and our copy of Magic Context are kept."
    )
