"""Ask Hermes' own loaders what they would give an agent, and write the answer to a file.

This text runs in Hermes' interpreter, which may have lost our wheels, so it needs none of them.
"""

from __future__ import annotations

import copy
import json
import os
import sys
from importlib import import_module, metadata
from pathlib import Path
from typing import Any


def installed_wheels(name: str = "magic-hermes") -> dict[str, Any]:
    """Map `name` and the siblings that it needs to their versions and pins."""
    try:
        wheel = metadata.distribution(name)
    except metadata.PackageNotFoundError:
        return {}
    needs = (each.partition("==") for each in wheel.requires or () if "extra ==" not in each)
    pins = {sibling: pin for sibling, _, pin in needs if sibling.startswith("magic-hermes")}
    found = {name: {"version": wheel.version, "pins": pins}}
    for sibling in pins:
        found |= installed_wheels(sibling)
    return found


def _class_name(instance: object) -> str:
    return "" if instance is None else f"{type(instance).__module__}.{type(instance).__name__}"


def _ask(answer: dict[str, Any]) -> None:
    import hermes_cli

    answer["version"] = hermes_cli.__version__
    from hermes_cli import plugins
    from hermes_cli.config import load_config
    from plugins.memory import load_memory_provider

    answer["selected"] = (load_config().get("context") or {}).get("engine")
    answer["engine"] = _class_name(copy.deepcopy(plugins.get_plugin_context_engine()))
    answer["provider"] = _class_name(load_memory_provider("magic_context"))
    if "--assumptions" in sys.argv and answer["engine"].startswith("magic_hermes."):
        checks = import_module("magic_hermes.hermes.assumptions")
        answer["assumptions"] = dict(checks.check_assumptions())
    for plugin in plugins.get_plugin_manager().list_plugins():
        if plugin["name"] == "magic-hermes":
            answer["error"] = plugin["error"] or ""


if __name__ == "__main__":
    result: dict[str, Any] = {"wheels": installed_wheels()}
    try:
        _ask(result)
    except Exception as error:  # noqa: BLE001 - whatever it is, it is the answer
        result["error"] = f"{type(error).__name__}: {error}"
    Path(sys.argv[1]).write_text(json.dumps(result), encoding="utf-8")
    os._exit(0)  # Another plugin may have left a thread running.
