"""Choose the Node and the copy of Magic Context to bind, fetching them if need be."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

import magic_hermes_bridge as bridge
from magic_hermes_bridge import Copy, Node, NodeMissing, Runtime, Unavailable, manifest

from ..profile.errors import SetupError
from . import npm
from .file_transaction import FileTransaction
from .options import InstallOptions
from .progress import Progress
from .versions import RELEASE_PIPELINE, is_newer, lane_skew, named, newest_first

_MOST_FAILURES = 3  # each costs a full download
_ROOT_VARIABLE, _NODE_VARIABLE = "MAGIC_CONTEXT_PACKAGE_ROOT", "MAGIC_HERMES_NODE"


class RuntimeSelector:
    """Chooses a runtime. It raises `Unavailable` to fall back, and `SetupError` to fail."""

    def __init__(
        self, options: InstallOptions, progress: Progress, changes: FileTransaction
    ) -> None:
        self._options, self._progress, self._changes = options, progress, changes
        self._rejected: set[str] = set()
        """The fingerprints of the copies that failed certification in this run."""

    def choose(self) -> Runtime | None:
        """Return the runtime, or None in a dry run that would have to fetch something."""
        self._replace_damaged_record()
        given = self._given_copy()
        if not (node := self._node()):
            return None
        self._progress.step(f"Node {node.version} at {node.path}")
        if not self._options.dry_run:
            bridge.probe_wal(seconds=30)  # a busy disk must not decide the backend
        bridge.require_wal()
        if not (copy := given or self._best_copy(node)):
            return None
        if given and not self._is_accepted(node, given):
            raise _not_certified(named(given))
        self._progress.step(f"Magic Context {named(copy)}")
        self._bind(Runtime(node, copy))
        return Runtime(node, copy)

    def _replace_damaged_record(self) -> None:
        try:
            bridge.read_install_record()
        except Unavailable as error:
            if self._options.dry_run:
                raise SetupError(error.reason, error.fix) from error
            kept = self._changes.back_up(bridge.install_record_path())
            self._changes.remove(bridge.install_record_path())
            self._progress.warn(f"{error.reason} It is kept as {kept}.")

    def _given_copy(self) -> Copy | None:
        options, ambient = self._options, os.environ.get(_ROOT_VARIABLE)
        root = options.package_root or (None if options.version else ambient)
        try:
            copy = bridge.read_copy(root) if root else None
        except Unavailable as error:
            source = "--package-root" if options.package_root else _ROOT_VARIABLE
            raise SetupError(error.reason, f"Point {source} at the package's folder.") from error
        if copy and options.version not in (None, copy.version):
            raise SetupError(f"Magic Context {named(copy)} is not version {options.version}.")
        if copy:
            self._mention_newer(besides=copy)
        return copy

    def _node(self) -> Node | None:
        try:
            return bridge.find_node()
        except NodeMissing:
            if not self._options.with_node or os.environ.get(_NODE_VARIABLE):
                raise
        prefix = bridge.node_prefix()
        if self._options.dry_run:
            self._progress.step(f"Would fetch Node into {prefix}, then choose Magic Context")
            return None
        self._changes.make_folder(prefix.parent)
        if not prefix.exists():
            self._changes.own_folder(prefix)
        with self._progress.working(f"Fetching Node {bridge.MINIMUM_NODE} from conda-forge"):
            return bridge.fetch_node()

    def _best_copy(self, node: Node) -> Copy | None:
        asked, lane = self._options.version, bridge.current_lane()
        wanted, copies = asked or manifest().tested_version, bridge.find_copies()
        newer = self._mention_newer()
        if _reaches(manifest().lanes.get(wanted), lane):  # or else a newer one is looked for
            self._mention_latest(node, copies)
        for copy in [*([] if asked else newer), *(c for c in copies if c.version == wanted)]:
            if _reaches(copy.lane, lane) and self._is_accepted(node, copy):
                return copy
        try:
            may_ask = lane and not self._options.dry_run
            its_lane = npm.preview(node, wanted).lane if may_ask else manifest().lanes.get(wanted)
            if _reaches(its_lane, lane):
                return self._fetch_wanted(node, wanted)
        except Unavailable as error:
            return self._second_best(error)
        if asked:
            raise SetupError(lane_skew(lane, asked, its_lane), "Leave out --version.")
        return self._fetch_for_lane(node, lane)

    def _fetch_wanted(self, node: Node, version: str) -> Copy | None:
        if self._options.dry_run:
            self._progress.step(f"Would install Magic Context {version} into {bridge.npm_prefix()}")
            self._progress.step("Would back the shared store up if that version migrates it")
            return None
        if not (copy := self._fetch(node, version)):
            raise _not_certified(version)
        return copy

    def _fetch_for_lane(self, node: Node, lane: int) -> Copy | None:
        """Fetch a version that opens a store which a newer copy has migrated."""
        moved = f"A newer Magic Context has moved the shared store to lane {lane}"
        if self._options.dry_run:
            self._progress.step(f"{moved}. Would fetch and certify a version that can open it")
            return None
        tried = []
        try:
            for version, code in islice(self._versions_for(node, lane), _MOST_FAILURES):
                if code not in self._rejected and (copy := self._fetch(node, version)):
                    return copy
                tried.append(version)
        except Unavailable as error:
            raise Unavailable(f"{moved}. {error.reason}", "Check npm's settings.") from error
        if tried:
            reason = f"{moved}, and what can open it failed certification: {', '.join(tried)}."
            raise Unavailable(reason, f"Wait for another version, or {RELEASE_PIPELINE}.")
        fix = "Wait until npm has the version that Pi or OpenCode runs."
        raise Unavailable(f"{moved}, and no version on npm can open it.", fix)

    def _versions_for(self, node: Node, lane: int) -> Iterator[tuple[str, str]]:
        """Yield each version that can open the store, with its fingerprint.

        Those on its own lane come first. One on a later lane would migrate it again, and lock out
        the program that moved it.
        """
        later = []
        for version in filter(is_newer, npm.released_versions(node)):
            with self._progress.working(f"Asking npm which store {version} can open"):
                its_lane, fingerprint = npm.preview(node, version)
            if not _reaches(its_lane, lane):
                break
            if its_lane == lane:
                yield version, fingerprint
            else:
                later.append((version, fingerprint))
        yield from reversed(later)

    def _fetch(self, node: Node, version: str) -> Copy | None:
        """Install a version, or return None if it fails certification."""
        with self._progress.working(f"Installing Magic Context {version} with npm"):
            return npm.install(node, version, self._changes, partial(self._is_accepted, node))

    def _second_best(self, error: Unavailable) -> Copy:
        """Fall back to an accepted copy that is already here, since the plugin would run it."""
        with suppress(Unavailable):
            copy = bridge.find_runtime().copy
            if self._options.version or copy.fingerprint in self._rejected:
                raise SetupError(error.reason, f"{error.fix} Or pass --backend embedded.")
            self._progress.warn(f"{error.reason} Until it can, {copy.version} is used.")
            return copy
        raise error

    def _mention_newer(self, besides: Copy | None = None) -> list[Copy]:
        copies = newest_first(bridge.find_copies())
        newer = [c for c in copies if is_newer(c.version) and c.root != (besides and besides.root)]
        for copy in newer:
            self._progress.warn(
                f"Magic Context {named(copy)} is newer than the validated"
                f" {manifest().tested_version}. The shared store's schema follows the newest copy."
            )
        return newer

    def _mention_latest(self, node: Node, copies: list[Copy]) -> None:
        with self._progress.working("Asking npm for the latest Magic Context"):
            latest = npm.latest_version(node)
        known = [self._options.version, *(copy.version for copy in copies)]
        if latest and is_newer(latest) and latest not in known:
            self._progress.warn(
                f"npm's latest Magic Context, {latest}, is newer than the validated"
                f" {manifest().tested_version}. If Pi or OpenCode moves to it, the shared store's"
                f" schema follows; `magic-hermes install --version {latest}` adopts it."
            )

    def _is_accepted(self, node: Node, copy: Copy) -> bool:
        """Make a copy ready to run, and tell whether it is known to work or passes `certify`."""
        self._fetch_peers(node, copy)
        is_known = copy.series in manifest().accepted_series and not is_newer(copy.version)
        if is_known or bridge.is_certified(copy):
            return True
        if copy.fingerprint in self._rejected:
            return False
        if self._options.dry_run:
            self._progress.step(f"Would certify {named(copy)}, and go on as follows if it passes")
            return True
        with self._progress.working(f"Certifying {copy.version} on a throwaway store"):
            certificate = bridge.certify(copy.root)
        if not certificate.passed:
            self._rejected.add(copy.fingerprint)
            self._progress.warn(
                f"Magic Context {copy.version} {bridge.failed_check(copy)}"
                f" To use it, {RELEASE_PIPELINE}."
            )
        return certificate.passed

    def _fetch_peers(self, node: Node, copy: Copy) -> None:
        if not (peers := copy.missing_peers()):
            return
        needed = f"{', '.join(peers)}, which {copy.version} leaves to Pi"
        if self._options.dry_run:
            self._progress.step(f"Would fetch {needed}")
            return
        try:
            with self._progress.working(f"Fetching {needed}"):
                npm.install_peers(node, peers, self._changes)
        except Unavailable as error:  # A peer may be optional, and loading the copy will tell.
            self._progress.warn(error.reason)

    def _bind(self, runtime: Runtime) -> None:
        record = bridge.read_install_record()
        bound = record._replace(package_root=runtime.copy.root, node=runtime.node.path)
        if bound != record and not self._options.dry_run:
            self._changes.protect(bridge.install_record_path())
            bridge.write_install_record(bound)
        ambient = os.environ.get(_ROOT_VARIABLE)
        if ambient and os.path.realpath(ambient) != str(runtime.copy.root):
            self._progress.warn(f"{_ROOT_VARIABLE} names {ambient}, which wins until you unset it.")


def _reaches(copy_lane: int | None, store_lane: int) -> bool:
    """Tell whether a copy can open the store. One that does not state its lane may."""
    return copy_lane is None or copy_lane >= store_lane


def _not_certified(name: str) -> SetupError:
    fix = f"Use {manifest().tested_version}, or {RELEASE_PIPELINE}."
    return SetupError(f"Magic Context {name} was not certified.", fix)
