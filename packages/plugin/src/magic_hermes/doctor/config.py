"""Hermes' config.yaml."""

from __future__ import annotations

from collections.abc import Mapping

from ..install import wiring
from ..install.config import Config
from ..install.errors import SetupError
from .machine import Machine
from .rows import Row, Rows

_INSTALL = "Run `magic-hermes install`."
_TOOLSET = "context_engine"


def check_config(machine: Machine) -> Rows:
    try:
        config = machine.config()
    except SetupError as error:
        yield Row("config.wiring", "FAIL", error.reason, error.fix)
        return
    if faults := wiring_faults(config):
        yield Row("config.wiring", "FAIL", f"In {config.path}, {' and '.join(faults)}", _INSTALL)
    else:
        yield Row("config.wiring", "PASS", f"{config.path} enables the plugin and its engine")
    yield from (_memory(config), _settings(machine), _compression(config), _tools(config))
    try:
        machine.receipt()
    except SetupError as error:
        yield Row("config.receipt", "WARN", error.reason, error.fix)


def wiring_faults(config: Config) -> list[str]:
    engine = config.get(wiring.ENGINE_SETTING)
    faults = []
    if engine != wiring.ENGINE:
        faults.append(f"{wiring.ENGINE_SETTING} is {engine or 'not set'}")
    if wiring.PLUGIN not in config.names(wiring.ENABLED):
        faults.append(f"{wiring.ENABLED} lacks {wiring.PLUGIN}")
    if wiring.PLUGIN in config.names(wiring.DISABLED):
        faults.append(f"{wiring.DISABLED} has {wiring.PLUGIN}")
    return faults


def _memory(config: Config) -> Row:
    setting = wiring.PROVIDER_SETTING
    if other := wiring.other_provider(config):
        return Row("config.memory", "INFO", f"{setting} is {other}; our engine does not need it")
    if config.get(setting) != wiring.PROVIDER:
        return Row("config.memory", "WARN", f"{setting} is not {wiring.PROVIDER}", _INSTALL)
    return Row("config.memory", "PASS", f"{setting} is {wiring.PROVIDER}")


def _settings(machine: Machine) -> Row:
    settings = machine.settings
    if settings.problems:
        return Row("config.settings", "WARN", ". ".join(settings.problems), "Correct or remove it.")
    return Row("config.settings", "PASS", f"Our settings are valid; backend: {settings.backend}")


def _compression(config: Config) -> Row:
    # Hermes reads YAML 1.1, in which `yes` and `on` are true too.
    if str(config.get("compression.enabled", True)).lower() in ("true", "1", "yes", "on"):
        return Row("config.compression", "PASS", "compression.enabled is on")
    finding = "compression.enabled is false, so an overflow ends the turn before the engine sees it"
    return Row("config.compression", "WARN", finding, "Set it to true; no pause comes of that.")


def _tools(config: Config) -> Row:
    if _TOOLSET in config.names("agent.disabled_toolsets"):
        fix = f"Take {_TOOLSET} out of agent.disabled_toolsets."
        return Row("config.tools", "WARN", "The ctx_* tools are hidden on every platform", fix)
    toolsets = config.data.get("platform_toolsets")
    platforms = toolsets.items() if isinstance(toolsets, Mapping) else ()
    if hidden := [str(platform) for platform, names in platforms if names == []]:
        fix = f"Put {_TOOLSET} in each empty list of platform_toolsets."
        return Row(
            "config.tools", "WARN", f"The ctx_* tools are hidden on {', '.join(hidden)}", fix
        )
    return Row("config.tools", "PASS", "No platform hides the ctx_* tools")
