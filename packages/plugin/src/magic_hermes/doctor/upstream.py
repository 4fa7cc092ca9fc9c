"""Node, and the copies of Magic Context."""

from __future__ import annotations

import subprocess
from pathlib import Path

import magic_hermes_bridge as bridge
from magic_hermes_bridge import Copy, NodeMissing, Unavailable, manifest

from ..install.versions import adoption_path, is_newer, named, newest_first
from .environment import Machine
from .results import Row, Rows

_INSTALL = "Run `magic-hermes install`."


def check_node(machine: Machine) -> Rows:
    try:
        node = bridge.find_node()
    except NodeMissing as error:
        if isinstance(error.__cause__, subprocess.TimeoutExpired):
            yield Row("node", "WARN", error.reason, error.fix)
        else:
            yield machine.upstream_problem("node", error.reason, error.fix)
    except Unavailable:
        return  # The install record is damaged, which the next check says.
    else:
        yield Row("node", "PASS", f"Node {node.version} at {node.path}")


def check_upstream(machine: Machine) -> Rows:
    try:
        bound = bridge.read_install_record().package_root
        copy = machine.copy()
    except Unavailable as error:
        yield machine.upstream_problem("upstream.discovery", error.reason, error.fix)
        return
    yield from (_discovery(copy, bound), _pin(copy, machine), _newer(copy))


def _discovery(copy: Copy, bound: Path | None) -> Row:
    found = f"Magic Context {named(copy)} (source: {copy.source})"
    if bound and copy.source not in ("install", "environment"):
        finding = f"The copy that install bound, {bound}, is gone. In its place is {found}"
        return Row("upstream.discovery", "WARN", finding, _INSTALL)
    return Row("upstream.discovery", "PASS", found)


def _pin(copy: Copy, machine: Machine) -> Row:
    validated = manifest().tested_version
    if copy.version == validated:
        return Row("upstream.version", "PASS", f"{validated} is the validated version")
    if bridge.is_certified(copy):
        return Row("upstream.version", "PASS", f"{copy.version} was certified on this machine")
    if copy.series in manifest().accepted_series:
        finding = f"{copy.version} is not the validated version, {validated}"
        return Row("upstream.version", "WARN", finding, _INSTALL)
    finding = f"Magic Context {copy.version} is neither validated ({validated} is) nor certified."
    fix = adoption_path(copy) if is_newer(copy.version) else _INSTALL
    return machine.upstream_problem("upstream.version", finding, fix)


def _newer(used: Copy) -> Row:
    validated = manifest().tested_version
    newer = [copy for copy in newest_first(bridge.find_copies()) if is_newer(copy.version)]
    if not newer:
        return Row("upstream.newer", "PASS", f"No copy on this machine is newer than {validated}")
    finding = (
        f"Newer than the validated {validated}: {named(*newer)}."
        " The shared store's schema follows the newest copy"
    )
    is_adopted = newer[0].version == used.version and bridge.is_certified(used)
    upgrade = "It is certified and in use. Upgrade magic-hermes when a release validates it."
    return Row(
        "upstream.newer", "WARN", finding, upgrade if is_adopted else adoption_path(newer[0])
    )
