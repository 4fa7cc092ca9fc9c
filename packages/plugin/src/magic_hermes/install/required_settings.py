"""The settings that put magic-hermes in Hermes, and how each is taken back."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..profile.config import ABSENT, Config
from ..profile.errors import SetupError

PLUGIN, ENGINE, PROVIDER = "magic-hermes", "magic-context", "magic_context"
ENGINE_SETTING, PROVIDER_SETTING = "context.engine", "memory.provider"
ENABLED, DISABLED = "plugins.enabled", "plugins.disabled"
BACKEND_SETTING = "magic_hermes.backend"
SETTINGS = (ENGINE_SETTING, PROVIDER_SETTING, ENABLED, DISABLED, BACKEND_SETTING)

_NO_PROVIDER = ("", "none", "builtin", "built-in", "default")


def other_provider(config: Config) -> str | None:
    """Return the other provider that holds Hermes' one memory slot, if there is one."""
    name = str(config.get(PROVIDER_SETTING) or "").strip()
    return None if name.lower() in (PROVIDER, *_NO_PROVIDER) else name


def wired(config: Config, backend: str | None = None, *, take_slot: bool = False) -> Config:
    if not isinstance(config.get(ENABLED) or [], list):
        reason = f"{config.place(ENABLED)}: {ENABLED} is not a list, so Hermes ignores it."
        raise SetupError(reason, "Write it as `[first, second]`.")
    config = config.changed(ENGINE_SETTING, ENGINE)
    if take_slot or not other_provider(config):
        config = config.changed(PROVIDER_SETTING, PROVIDER)
    config = _without(_with(config, ENABLED), DISABLED)
    if backend and backend != config.get(BACKEND_SETTING, "auto"):
        config = config.changed(BACKEND_SETTING, backend)
    return config


def replaced(before: Config, after: Config) -> dict[str, dict[str, Any]]:
    """Map each setting that differs to what it `was`, if anything, and what it is `now`."""
    pairs = {name: (before.get(name, ABSENT), after.get(name, ABSENT)) for name in SETTINGS}
    return {
        name: {"now": now} if was is ABSENT else {"was": was, "now": now}
        for name, (was, now) in pairs.items()
        if was != now
    }


def unwired(config: Config, history: Mapping[str, Mapping[str, Any]]) -> Config:
    """Take back what `replaced` recorded. What the user has changed since then stays."""
    ours = {ENGINE_SETTING: ENGINE, PROVIDER_SETTING: PROVIDER}
    if BACKEND_SETTING in history:
        ours[BACKEND_SETTING] = history[BACKEND_SETTING]["now"]
    for name, value in ours.items():
        if config.get(name) == value:
            config = config.changed(name, history.get(name, {}).get("was", ABSENT))
    if config.names(ENABLED) == [PLUGIN] and "was" not in history.get(ENABLED, {}):
        config = config.changed(ENABLED, ABSENT)
    config = _without(config, ENABLED)
    return _with(config, DISABLED) if DISABLED in history else config


def _with(config: Config, setting: str) -> Config:
    names = config.names(setting)
    return config if PLUGIN in names else config.changed(setting, [*names, PLUGIN])


def _without(config: Config, setting: str) -> Config:
    names = config.names(setting)
    others = [name for name in names if name != PLUGIN]
    return config if others == names else config.changed(setting, others)
