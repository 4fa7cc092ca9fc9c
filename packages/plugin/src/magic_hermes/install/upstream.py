"""Choose the Node and the copy of Magic Context to bind, fetching them if need be."""

from __future__ import annotations

import os
from contextlib import suppress

import magic_hermes_bridge as bridge
from magic_hermes_bridge import Copy, Node, NodeMissing, Runtime, Unavailable, manifest

from ..profile.errors import SetupError
from . import npm
from .file_transaction import FileTransaction
from .options import InstallOptions
from .progress import Progress
from .versions import RELEASE_PIPELINE, is_newer, named, newest_first

_ROOT_VARIABLE, _NODE_VARIABLE = "MAGIC_CONTEXT_PACKAGE_ROOT", "MAGIC_HERMES_NODE"


class RuntimeSelector:
    """Chooses a runtime. It raises `Unavailable` to fall back, and `SetupError` to fail."""

    def __init__(
        self, options: InstallOptions, progress: Progress, changes: FileTransaction
    ) -> None:
        self._options, self._progress, self._changes = options, progress, changes
        self._rejected: list[Copy] = []

    def choose(self) -> Runtime | None:
        """Return the runtime, or None in a dry run that would have to fetch something."""
        self._replace_damaged_record()
        given = self._given_copy()
        if not (node := self._node()):
            return None
        self._progress.step(f"Node {node.version} at {node.path}")
        if not (copy := given or self._best_copy(node)):
            return None
        if not self._is_accepted(copy):
            raise SetupError(
                f"Magic Context {named(copy)} was not certified.",
                f"Use {manifest().tested_version}, or {RELEASE_PIPELINE}.",
            )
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
        wanted, copies = self._options.version or manifest().tested_version, bridge.find_copies()
        newer = self._mention_newer()
        self._mention_latest(node, copies)
        for copy in () if self._options.version else newer:
            if self._is_accepted(copy):
                return copy
        if match := next((copy for copy in copies if copy.version == wanted), None):
            return match
        if self._options.dry_run:
            self._progress.step(f"Would install Magic Context {wanted} into {bridge.npm_prefix()}")
            self._progress.step("Would back the shared store up if that version migrates it")
            return None
        try:
            with self._progress.working(f"Installing Magic Context {wanted} with npm"):
                return npm.install(node, wanted, self._changes)
        except Unavailable as error:
            return self._second_best(error)

    def _second_best(self, error: Unavailable) -> Copy:
        """Fall back to an accepted copy that is already here, since the plugin would run it."""
        with suppress(Unavailable):
            copy = bridge.find_runtime().copy
            if self._options.version or copy.root in [each.root for each in self._rejected]:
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

    def _is_accepted(self, copy: Copy) -> bool:
        is_known = copy.series in manifest().accepted_series and not is_newer(copy.version)
        if is_known or bridge.is_certified(copy):
            return True
        if self._options.dry_run:
            self._progress.step(f"Would certify {named(copy)}, and go on as follows if it passes")
            return True
        with self._progress.working(f"Certifying {named(copy)} on a throwaway store"):
            certificate = bridge.certify(copy.root)
        if not certificate.passed:
            self._rejected.append(copy)
            failed = certificate.checks[-1]
            self._progress.warn(
                f"{named(copy)} failed certification at `{failed.name}`: {failed.problem}"
                f" To use it, {RELEASE_PIPELINE}."
            )
        return certificate.passed

    def _bind(self, runtime: Runtime) -> None:
        record = bridge.read_install_record()
        bound = record._replace(package_root=runtime.copy.root, node=runtime.node.path)
        if bound != record and not self._options.dry_run:
            self._changes.protect(bridge.install_record_path())
            bridge.write_install_record(bound)
        ambient = os.environ.get(_ROOT_VARIABLE)
        if ambient and os.path.realpath(ambient) != str(runtime.copy.root):
            self._progress.warn(f"{_ROOT_VARIABLE} names {ambient}, which wins until you unset it.")
