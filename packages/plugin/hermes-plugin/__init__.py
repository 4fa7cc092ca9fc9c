"""magic-hermes for `hermes plugins install`. The code is in the wheels that pyproject.toml names.

Hermes 0.19 installs no plugin's dependencies, so there `hermes magic` gets them first.
"""

from __future__ import annotations

import argparse
import shutil
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Any

_SOURCE = "git+https://github.com/codeo1io/magic-hermes#subdirectory=packages/"
_PACKAGES = ("bridge", "governor", "provenance", "store", "plugin")


def register(ctx: Any) -> None:
    if find_spec("magic_hermes"):
        import_module("magic_hermes.plugin").register(ctx)
    else:
        ctx.register_cli_command("magic", "Finish installing magic-hermes", _configure, _run)


def _configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("words", nargs=argparse.REMAINDER, help="install, and its options")


def _run(arguments: argparse.Namespace) -> None:
    if find_spec("pm"):  # this Hermes manages its environment, and nothing else may change it
        sys.exit("magic-hermes' wheels are missing. Run `hermes pm repair`, then this again.")
    if arguments.words[:1] != ["install"] or "--dry-run" in arguments.words:
        sys.exit("magic-hermes' wheels are missing. `hermes magic install` gets them.")
    print("Getting magic-hermes' wheels...", file=sys.stderr)
    sources = [_SOURCE + package for package in _PACKAGES]
    if code := subprocess.call([*_installer(), *sources], stdout=sys.stderr):
        sys.exit(code)
    sys.exit(subprocess.call([sys.executable, "-m", "magic_hermes.cli", *arguments.words]))


def _installer() -> list[str]:
    from hermes_constants import get_default_hermes_root

    if uv := shutil.which("uv", path=get_default_hermes_root() / "bin") or shutil.which("uv"):
        return [uv, "pip", "install", "--quiet", "--no-sources", "--python", sys.executable]
    if find_spec("pip"):
        return [sys.executable, "-m", "pip", "install", "--quiet"]
    sys.exit(f"Neither uv nor pip is there to put magic-hermes' wheels into {sys.executable}.")
