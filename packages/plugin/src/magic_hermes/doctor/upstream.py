"""Check Node and the copies of Magic Context."""

from __future__ import annotations

import subprocess
from pathlib import Path

import magic_hermes_bridge as bridge
from magic_hermes_bridge import Copy, NodeMissing, Unavailable, manifest

from ..install.versions import adoption_path, is_newer, named, newest_first
from .checks import CheckResult, Rows
from .environment import Environment

_INSTALL = "Run `magic-hermes install`."
_CERTIFY = "Run `magic-hermes certify`, which tests it on this machine."


def check_node(environment: Environment) -> Rows:
    try:
        node = bridge.find_node()
    except NodeMissing as error:
        if isinstance(error.__cause__, subprocess.TimeoutExpired):
            yield CheckResult("node", "WARN", error.reason, error.fix)
        else:
            yield environment.upstream_problem("node", error.reason, error.fix)
    except Unavailable:
        return  # The install record is damaged, which the next check says.
    else:
        yield CheckResult("node", "PASS", f"Node {node.version} at {node.path}")


def check_upstream(environment: Environment) -> Rows:
    try:
        bound = bridge.read_install_record().package_root
        copy = environment.copy()
    except Unavailable as error:
        yield environment.upstream_problem("upstream.discovery", error.reason, error.fix)
        return
    yield from (_discovery(copy, bound), _pin(copy, environment), _newer(copy))


def _discovery(copy: Copy, bound: Path | None) -> CheckResult:
    found = f"Magic Context {named(copy)} (source: {copy.source})"
    if (
        bound
        and copy.source != "environment"
        and bound not in (c.root for c in bridge.find_copies())
    ):
        finding = f"The copy that install bound, {bound}, is gone. In its place is {found}"
        return CheckResult("upstream.discovery", "WARN", finding, _INSTALL)
    return CheckResult("upstream.discovery", "PASS", found)


def _pin(copy: Copy, environment: Environment) -> CheckResult:
    validated = manifest().tested_version
    if copy.version == validated:
        return CheckResult("upstream.version", "PASS", f"{validated} is the validated version")
    if bridge.is_certified(copy):
        return CheckResult(
            "upstream.version", "PASS", f"{copy.version} was certified on this machine"
        )
    if copy.series in manifest().accepted_series:
        finding = f"{copy.version} is not the validated version, {validated}"
        if environment.chose_embedded:
            return CheckResult("upstream.version", "INFO", finding)
        # Install has seen a copy that it bound or that the environment names, and would keep it.
        is_chosen = copy.source in ("install", "environment")
        return CheckResult("upstream.version", "WARN", finding, _CERTIFY if is_chosen else _INSTALL)
    finding = f"Magic Context {copy.version} is neither validated ({validated} is) nor certified."
    fix = adoption_path(copy) if is_newer(copy.version) else _INSTALL
    return environment.upstream_problem("upstream.version", finding, fix)


def _newer(used: Copy) -> CheckResult:
    validated = manifest().tested_version
    newer = [copy for copy in newest_first(bridge.find_copies()) if is_newer(copy.version)]
    if not newer:
        return CheckResult(
            "upstream.newer", "PASS", f"No copy on this machine is newer than {validated}"
        )
    finding = (
        f"Newer than the validated {validated}: {named(*newer)}."
        " The shared store's schema follows the newest copy"
    )
    is_adopted = newer[0].version == used.version and bridge.is_certified(used)
    upgrade = "It is certified and in use. Upgrade magic-hermes when a release validates it."
    return CheckResult(
        "upstream.newer", "WARN", finding, upgrade if is_adopted else adoption_path(newer[0])
    )
