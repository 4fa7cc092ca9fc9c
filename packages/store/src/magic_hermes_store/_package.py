"""The copy of Magic Context that a command uses, and fixes that this host can carry out."""

import os
import shlex
import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import magic_hermes_bridge as bridge
from magic_hermes_bridge import BridgeError, Copy, NodeMissing, Runtime, UpstreamMissing

from ._errors import StoreError

_FULL_INSTALL = "magic-hermes"


@dataclass
class CopyLocator:
    program: str
    """How the command was started. Only a full install has `magic-hermes install`."""
    named: str | None = None

    @cached_property
    def copy(self) -> Copy:
        try:
            return bridge.read_copy(self.named) if self.named else _search()
        except BridgeError as error:
            raise self.explain(error) from error

    def copy_if_any(self) -> Copy | None:
        """Return the copy, or None if there is none. A copy that was named must exist."""
        try:
            return self.copy
        except StoreError:
            if self.named:
                raise
            return None

    @property
    def lane(self) -> int:
        if self.copy.lane is None:
            problem = f"the copy at {self.copy.root} does not say which lane it supports"
            raise StoreError("upstream", problem)
        return self.copy.lane

    @property
    def needs_certifying(self) -> bool:
        is_accepted = self.copy.series in bridge.manifest().accepted_series
        return not is_accepted and not bridge.is_certified(self.copy)

    def runtime(self) -> Runtime:
        if self.needs_certifying:
            untried = f"Magic Context {self.copy.version} is not of a series that we have run"
            raise StoreError("upstream", f"{untried}; run {self._certify}, then this again")
        try:
            return bridge.find_runtime(self.copy.root)
        except BridgeError as error:
            raise self.explain(error) from error

    def describe_gap(self, gap: int) -> str:
        """Describe `gap`, which is the copy's lane minus the store's."""
        if gap > 0:
            first = f"{self._certify}, then " if self.needs_certifying else ""
            return f"the store is {gap} behind; run {first}`db migrate`"
        return f"the store is {-gap} ahead; {self.ahead_fix}" if gap else "none"

    @property
    def ahead_fix(self) -> str:
        if self.program == _FULL_INSTALL:
            newer = "certify a newer Magic Context or update magic-hermes"
            return f"{newer}, then run `magic-hermes install`"
        return "install a newer Magic Context, and name it with --package-root"

    def explain(self, error: BridgeError) -> StoreError:
        """Reword the bridge's advice for a machine that may not have the full install."""
        if self.program == _FULL_INSTALL or f"`{_FULL_INSTALL} " not in error.fix:
            return StoreError("upstream", str(error))
        fix = ""
        if isinstance(error, NodeMissing):
            fix = f"Install Node {bridge.MINIMUM_NODE} or newer, or name it in MAGIC_HERMES_NODE."
        elif isinstance(error, UpstreamMissing):
            wanted = f"{bridge.manifest().package}@{bridge.manifest().tested_version}"
            fix = f"Run `npm install --prefix . {wanted}`, or name a copy with --package-root."
        elif isinstance(error, bridge.Unavailable):
            fix = "Name a copy with --package-root."
        return StoreError("upstream", f"{error.reason} {fix}".strip())

    @property
    def _certify(self) -> str:
        join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
        return f"`{self.program} certify --package-root {join([str(self.copy.root)])}`"


def _search() -> Copy:
    """Find a copy. ./node_modules comes last, so that it cannot migrate the store past ours."""
    try:
        return bridge.find_copy()
    except UpstreamMissing:
        local = Path("node_modules", bridge.manifest().package)
        if os.environ.get("MAGIC_CONTEXT_PACKAGE_ROOT") or not local.exists():
            raise
        return bridge.read_copy(local)
