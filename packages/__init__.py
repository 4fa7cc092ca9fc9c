"""This folder as a Hermes plugin, which installs the wheels whose sources lie beside this file.

`hermes plugins install` keeps only the folder that it is given, and Hermes 0.19 does not record
where that came from. So the plugin has to hold its own sources.
"""

from __future__ import annotations

import argparse
import json
import shutil
import subprocess
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

_PACKAGES = ("bridge", "governor", "provenance", "store", "plugin")
_HERE = Path(__file__).parent
_DECLARATION = _HERE / "pyproject.toml"
"""Exists once this folder's wheels are installed, and has Hermes keep them through an update."""
_TEMPLATE = """\
[project]
name = "magic-hermes-plugin"
version = "0"
dependencies = ["magic-hermes{extra}"]

[tool.uv.sources]
magic-hermes = {{ path = {path} }}
"""


def register(ctx: Any) -> None:
    if find_spec("magic_hermes"):
        import_module("magic_hermes.plugin").register(ctx)
    else:
        ctx.register_cli_command("magic", "Finish installing magic-hermes", _configure, _run)


def _configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("words", nargs=argparse.REMAINDER, help="install, and its options")


def _run(arguments: argparse.Namespace) -> None:
    if arguments.words[:1] != ["install"] or "--dry-run" in arguments.words:
        sys.exit("magic-hermes' wheels are missing. `hermes magic install` gets them.")
    update_wheels(arguments.words)
    sys.exit("magic-hermes' wheels are missing. Run `hermes pm repair`, then this again.")


def update_wheels(words: Sequence[str]) -> None:
    """Return if this folder's wheels are in place. Else install them, run `words`, and exit."""
    from hermes_constants import get_default_hermes_root

    # Profiles share one environment, and its resolver refuses one wheel from two folders.
    sources = get_default_hermes_root() / "magic-hermes-sources"
    keeps_semantic = sources / "semantic"
    extra = "[semantic]" if "--semantic" in words or keeps_semantic.exists() else ""
    path = json.dumps(str(sources / "plugin"), ensure_ascii=False)
    declaration, is_managed = _TEMPLATE.format(extra=extra, path=path), _is_managed()
    old = _DECLARATION.read_text("utf-8") if _DECLARATION.exists() else ""
    if old == declaration and (is_managed or find_spec("magic_hermes")):
        return
    print("Installing magic-hermes' wheels...", file=sys.stderr)
    for package in _PACKAGES:
        shutil.rmtree(sources / package, ignore_errors=True)
        shutil.copytree(_HERE / package, sources / package, ignore=shutil.ignore_patterns("tests"))
    _DECLARATION.write_text(declaration, "utf-8")
    try:
        if is_managed:  # nothing but Hermes may change its environment
            import_module("pm").sync_venv(explicit=True)
        else:
            *siblings, plugin = (str(sources / package) for package in _PACKAGES)
            subprocess.check_call([*_installer(), *siblings, plugin + extra], stdout=sys.stderr)
    except BaseException as error:  # noqa: BLE001  (Ctrl-C too must take the declaration back)
        _DECLARATION.write_text(old, "utf-8") if old else _DECLARATION.unlink()
        sys.exit(f"magic-hermes' wheels were not installed: {error}")
    if extra:
        keeps_semantic.touch()
    rerun = ["hermes", "magic"] if is_managed else [sys.executable, "-Pm", "magic_hermes.cli"]
    sys.exit(subprocess.call([*rerun, *words]))


def _is_managed() -> bool:
    """Tell whether Hermes runs in an environment that its package manager built."""
    if not find_spec("pm"):
        return False
    root = import_module("pm.paths").repo_root()
    return import_module("pm.environments").committed_venv(root) is not None


def _installer() -> list[str]:
    from hermes_constants import get_default_hermes_root

    if uv := shutil.which("uv", path=get_default_hermes_root() / "bin") or shutil.which("uv"):
        return [uv, "pip", "install", "--quiet", "--no-sources", "--python", sys.executable]
    if find_spec("pip"):
        return [sys.executable, "-m", "pip", "install", "--quiet"]
    raise OSError(f"neither uv nor pip is there to put them into {sys.executable}")


if __name__ == "__main__":
    _run(argparse.Namespace(words=sys.argv[1:]))
