"""Check Hermes' config.yaml."""

from __future__ import annotations

from collections.abc import Mapping

from ..install import required_settings
from ..profile.config import Config
from ..profile.errors import SetupError
from .checks import CheckResult, Rows
from .environment import Environment

_INSTALL = "Run `magic-hermes install`."
_TOOLSET = "context_engine"


def check_config(environment: Environment) -> Rows:
    try:
        config = environment.config()
    except SetupError as error:
        yield CheckResult("config.wiring", "FAIL", error.reason, error.fix)
        return
    if faults := wiring_faults(config):
        yield CheckResult(
            "config.wiring", "FAIL", f"In {config.path}, {' and '.join(faults)}", _INSTALL
        )
    else:
        yield CheckResult(
            "config.wiring", "PASS", f"{config.path} enables the plugin and its engine"
        )
    yield from (_memory(config), _settings(environment), _compression(config), _tools(config))
    try:
        environment.receipt()
    except SetupError as error:
        yield CheckResult("config.receipt", "WARN", error.reason, error.fix)


def wiring_faults(config: Config) -> list[str]:
    engine = config.get(required_settings.ENGINE_SETTING)
    faults = []
    if engine != required_settings.ENGINE:
        faults.append(f"{required_settings.ENGINE_SETTING} is {engine or 'not set'}")
    if required_settings.PLUGIN not in config.names(required_settings.ENABLED):
        faults.append(f"{required_settings.ENABLED} lacks {required_settings.PLUGIN}")
    if required_settings.PLUGIN in config.names(required_settings.DISABLED):
        faults.append(f"{required_settings.DISABLED} has {required_settings.PLUGIN}")
    return faults


def _memory(config: Config) -> CheckResult:
    setting = required_settings.PROVIDER_SETTING
    if other := required_settings.other_provider(config):
        return CheckResult(
            "config.memory", "INFO", f"{setting} is {other}; our engine does not need it"
        )
    if config.get(setting) != required_settings.PROVIDER:
        return CheckResult(
            "config.memory", "WARN", f"{setting} is not {required_settings.PROVIDER}", _INSTALL
        )
    return CheckResult("config.memory", "PASS", f"{setting} is {required_settings.PROVIDER}")


def _settings(environment: Environment) -> CheckResult:
    settings = environment.settings
    if settings.problems:
        return CheckResult(
            "config.settings", "WARN", ". ".join(settings.problems), "Correct or remove it."
        )
    return CheckResult(
        "config.settings", "PASS", f"Our settings are valid; backend: {settings.backend}"
    )


def _compression(config: Config) -> CheckResult:
    # Hermes reads YAML 1.1, in which `yes` and `on` are true too.
    if str(config.get("compression.enabled", True)).lower() in ("true", "1", "yes", "on"):
        return CheckResult("config.compression", "PASS", "compression.enabled is on")
    finding = "compression.enabled is false, so an overflow ends the turn before the engine sees it"
    return CheckResult(
        "config.compression", "WARN", finding, "Set it to true; no pause comes of that."
    )


def _tools(config: Config) -> CheckResult:
    if _TOOLSET in config.names("agent.disabled_toolsets"):
        fix = f"Take {_TOOLSET} out of agent.disabled_toolsets."
        return CheckResult(
            "config.tools", "WARN", "The ctx_* tools are hidden on every platform", fix
        )
    toolsets = config.data.get("platform_toolsets")
    platforms = toolsets.items() if isinstance(toolsets, Mapping) else ()
    if hidden := [str(platform) for platform, names in platforms if names == []]:
        fix = f"Put {_TOOLSET} in each empty list of platform_toolsets."
        return CheckResult(
            "config.tools", "WARN", f"The ctx_* tools are hidden on {', '.join(hidden)}", fix
        )
    return CheckResult("config.tools", "PASS", "No platform hides the ctx_* tools")
