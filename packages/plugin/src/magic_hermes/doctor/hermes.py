"""Check that our wheels are installed, and that Hermes loads them."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from typing import Any

from ..install import required_settings
from ..install.hermes_probe import installed_wheels
from ..install.loaders import REINSTALL, Loaded, ask_hermes
from ..install.versions import order
from ..profile.config import Config
from ..profile.errors import SetupError
from .checks import CheckResult, Rows, Status
from .config import wiring_faults
from .environment import Environment
from .requirements import missing_requirements

_OLDEST_HERMES = "0.19.0"


def check_wheels(_: Environment) -> Rows:
    row = wheels_row("wheels", installed_wheels(), sys.executable)
    if row.status == "PASS" and (missing := missing_requirements()):
        finding = f"{sys.executable} lacks {', '.join(missing)}"
        row = CheckResult("wheels", "FAIL", finding, REINSTALL)
    yield row


def wheels_row(id: str, wheels: Mapping[str, Any], python: str) -> CheckResult:
    versions = {name: wheel["version"] for name, wheel in wheels.items()}
    faults = [
        f"{name} needs {sibling} {pin}, which is {versions.get(sibling, 'missing')}"
        for name, wheel in wheels.items()
        for sibling, pin in wheel["pins"].items()
        if versions.get(sibling) != pin
    ]
    if faults or not wheels:
        finding = f"In {python}, {'; '.join(faults) or 'magic-hermes is not installed'}"
        return CheckResult(id, "FAIL", finding, REINSTALL)
    finding = f"magic-hermes {versions['magic-hermes']} and the {len(wheels) - 1} wheels it pins"
    return CheckResult(id, "PASS", f"{finding} are in {python}")


def check_hermes(environment: Environment) -> Rows:
    if not environment.python.or_none():
        yield _tried("hermes.version", "WARN", environment.python, "")
        return
    config = environment.config.or_none() or Config(environment.home / "config.yaml", "")
    try:
        loaded = ask_hermes(
            environment.python(),
            environment.home,
            config,
            "--assumptions",
            timeout=environment.clock.until(),
        )
    except SetupError as error:
        yield CheckResult("hermes.version", "FAIL", error.reason, error.fix)
        return
    yield _version_row(loaded)
    if not loaded.version:
        return
    if "magic-hermes" not in loaded.wheels:
        yield _tried("hermes.plugin", "FAIL", loaded.require_plugin, "")
        return
    yield wheels_row("hermes.plugin", loaded.wheels, loaded.python)
    if not wiring_faults(config):
        yield _tried("hermes.engine", "FAIL", loaded.require_engine, "Hermes loads our engine")
    if config.get(required_settings.PROVIDER_SETTING) == required_settings.PROVIDER:
        passed = "Hermes loads our memory provider"
        yield _tried("hermes.provider", "WARN", loaded.require_provider, passed)
    yield from _assumption_rows(loaded)


def _assumption_rows(loaded: Loaded) -> Rows:
    broken = {name: problem for name, problem in loaded.assumptions.items() if problem}
    fix = f"Upgrade magic-hermes. If that does not help, report it with Hermes {loaded.version}."
    for name, problem in broken.items():
        yield CheckResult(f"hermes.assumption:{name}", "WARN", problem, fix)
    if loaded.assumptions and not broken:
        finding = f"All {len(loaded.assumptions)} of our assumptions about this Hermes hold"
        yield CheckResult("hermes.assumptions", "PASS", finding)


def _version_row(loaded: Loaded) -> CheckResult:
    if not loaded.version:
        finding = f"{loaded.python} cannot import Hermes: {loaded.error}"
        return CheckResult(
            "hermes.version", "FAIL", finding, "Name its interpreter with --hermes-python."
        )
    if order(loaded.version) < order(_OLDEST_HERMES):
        finding = f"Hermes {loaded.version} is older than {_OLDEST_HERMES}, the oldest we support"
        return CheckResult("hermes.version", "WARN", finding, "Run `hermes update`.")
    return CheckResult("hermes.version", "PASS", f"Hermes {loaded.version}")


def _tried(id: str, otherwise: Status, require: Callable[[], object], passed: str) -> CheckResult:
    try:
        require()
    except SetupError as error:
        return CheckResult(id, otherwise, error.reason, error.fix)
    return CheckResult(id, "PASS", passed)
