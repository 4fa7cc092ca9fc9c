"""Load Hermes' models for a shell command, which runs outside any agent."""

from __future__ import annotations

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from magic_hermes_governor.errors import describe
from magic_hermes_governor.model import ChatModel

from ..magic_context.agents.runner import AgentRunner
from ..profile.errors import SetupError
from ..profile.settings import Settings

_ROUTE = ("provider", "api_mode", "base_url", "api_key")


def load_runner(home: Path, settings: Settings, command: str) -> AgentRunner:
    """Import Hermes for this home, with its keys, and return what makes its model calls."""
    if find_spec("run_agent") is None:
        raise SetupError(
            f"Hermes is not installed beside this program; use `hermes magic {command}`"
        )
    os.environ["HERMES_HOME"] = str(home)  # Hermes reads it as it is imported
    from hermes_cli.env_loader import load_hermes_dotenv

    from .child_agents import HermesRunner

    load_hermes_dotenv(hermes_home=home)
    return HermesRunner(settings)


def load_hermes(home: Path, settings: Settings, command: str) -> tuple[AgentRunner, ChatModel]:
    """Return a runner, and the model that a new conversation of this profile would get."""
    runner = load_runner(home, settings, command)
    from hermes_cli.config import load_config
    from hermes_cli.runtime_provider import resolve_runtime_provider

    section = load_config().get("model") or {}
    name = section if isinstance(section, str) else section.get("default") or section.get("model")
    try:
        route = resolve_runtime_provider(target_model=name or None)
    except Exception as error:  # whatever a provider's sign-in raises
        raise SetupError(f"Hermes has no model ({describe(error)}); run `hermes model`") from error
    fields: dict[str, Any] = {key: route.get(key) or "" for key in _ROUTE}
    return runner, ChatModel(name or route.get("model") or "", **fields)
