"""What each `db` command does and says."""

from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from magic_hermes_bridge import Copy

from . import _backup, _restore
from ._errors import StoreError
from ._guard import guard_status
from ._holders import find_holders, name_all
from ._migrate import Migration
from ._output import Output, holder_table, megabytes
from ._port_files import junk_port_files
from ._spot_check import require_sound
from ._sqlite import companions, require_file
from ._store import locate_store, store_lane
from ._upstream import Upstream


def status(store: Path, args: Namespace, out: Output) -> None:
    lane, copy = store_lane(store), args.package.copy_if_any()
    gap = copy.lane - lane if copy and copy.lane is not None else None
    size = _size(store)
    holders = [holder for holder in find_holders(store) if holder.uses_store]
    out.record(store_lane=lane, **_package(copy), gap=gap, size_bytes=size, holders=holders)
    package = f"{copy.lane or 'unknown'} ({copy.version} at {copy.root})" if copy else "none found"
    out.say(
        f"Store:         {store}",
        f"Size:          {megabytes(size)}",
        f"Store lane:    {lane}",
        f"Package lane:  {package}",
        f"Gap:           {'unknown' if gap is None else args.package.describe_gap(gap)}",
        f"Holders:       {name_all(holders) or 'none'}",
    )
    require_sound(store)


def blockers(store: Path, _args: Namespace, out: Output) -> None:
    require_file(store)
    holders, junk = find_holders(store), junk_port_files(store)
    out.record(holders=holders, unreadable_port_files=junk)
    out.say(*holder_table(holders) or [f"No process holds {store}"])
    out.say(*(f"{path} is unreadable, and blocks until it is 10 minutes old" for path in junk))


def backup(store: Path, args: Namespace, out: Output) -> None:
    made = _backup.backup(store, args.destination)
    out.record(backup=made)
    out.say(f"Backed up to {made.path} (lane {made.lane}, {megabytes(made.size_bytes)}, verified)")


def restore(store: Path, args: Namespace, out: Output) -> None:
    done = _restore.restore(store, locate_store(args.file))
    out.record(source=done.source, store_lane=done.lane, replaced=done.replaced)
    out.say(f"Restored {store} from {done.source} (lane {done.lane}, verified)")
    if done.replaced:
        out.say(f"What it replaced is kept at {done.replaced}")


def migrate(store: Path, args: Namespace, out: Output) -> None:
    lane = store_lane(store)
    package = args.package
    copy, target = package.copy, package.lane
    out.record(previous_lane=lane, store_lane=lane, **_package(copy))
    out.record(outcome="unchanged", backup=None, blockers=[], signalled=[])
    if lane > target:
        lanes = f"lane {lane}, ahead of Magic Context {copy.version} (lane {target})"
        raise StoreError("ahead", f"{store} is on {lanes}; {package.ahead_fix}")
    if lane == target:
        out.say(f"{store} is already on lane {lane}")
        return
    # Without a runtime, this fails before anything is backed up or signalled.
    migration = Migration(store, Upstream(package, package.runtime(), store), out.say)
    verb = "Would back up and migrate" if args.dry_run else "Migrating"
    out.say(f"{verb} {store} from lane {lane} to {target} with Magic Context {copy.version}")
    if args.dry_run:
        _preview(migration, args.kill_blockers, out)
        return
    try:
        migration.run(wait=args.wait, kill_blockers=args.kill_blockers)
    finally:
        out.record(backup=migration.backup, signalled=migration.signalled)
        out.record(blockers=migration.blockers)
        out.say(*holder_table(migration.blockers))
    out.record(outcome="migrated", store_lane=target)
    out.say(f"Migrated to lane {target}")
    _aftermath(store, out)


def _preview(migration: Migration, kill_blockers: bool, out: Output) -> None:
    obstacles = migration.obstacles()
    targets = [holder for holder in obstacles if holder.spared_because is None]
    blocking = [holder for holder in obstacles if holder.named_by_upstream]
    out.record(outcome="planned", blockers=blocking, would_signal=targets)
    lead = "Would signal" if kill_blockers else "--kill-blockers would signal"
    out.say(*holder_table(obstacles), f"{lead} {name_all(targets) or 'nobody'}")


def _aftermath(store: Path, out: Output) -> None:
    holders = [holder for holder in find_holders(store) if holder.uses_store]
    guard = "unreadable"
    # The migration has succeeded, whatever it did to the guard's table.
    with suppress(StoreError):
        guard = guard_status(store).state
    out.record(holders=holders, guard=guard)
    out.say(f"Guard: {guard}")
    if holders:
        out.say(f"Restart these if they run the old build: {name_all(holders)}")


def _package(copy: Copy | None) -> dict[str, object]:
    return {
        "package_lane": copy and copy.lane,
        "package_version": copy and copy.version,
        "package_root": copy and copy.root,
    }


def _size(store: Path) -> int:
    size = 0
    for path in (store, *companions(store)):
        with suppress(FileNotFoundError):
            size += path.stat().st_size
    return size
