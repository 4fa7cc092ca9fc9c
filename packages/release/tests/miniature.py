"""A small repository with this one's layout: four real packages and a gate that takes no time."""

import json
import sys

PACKAGE = "@cortexkit/pi-magic-context"
COMPATIBILITY = "packages/bridge/src/magic_hermes_bridge/magic_context_compat.json"
MANIFEST = "packages/plugin/hermes-plugin/plugin.yaml"
NPM_MANIFEST = "tools/upstream/package.json"
NPM_LOCK = "tools/upstream/package-lock.json"

PYPROJECT = """\
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "{name}"
version = "0.1.0"  # set by the release tool
requires-python = ">=3.10"
dependencies = {dependencies}
"""
SCRIPTS = '\n[project.scripts]\nmagic-hermes = "magic_hermes:main"\n'

PLUGIN = """\
import os

import magic_hermes_store


def main():
    print(f"Summary: PASS 9 / WARN 1 / FAIL {os.environ.get('DOCTOR_FAILS', 0)}")
    return int(os.environ.get("DOCTOR_STATUS", 0))
"""

BUILD = """\
from pathlib import Path

from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder

for package in Path("packages").resolve().iterdir():
    for builder in (SdistBuilder, WheelBuilder):
        list(builder(str(package)).build(directory=str(Path("dist").resolve())))
"""

# A test changes what a script does by leaving shell code for it, which runs once.
DEV = f"""\
#!/bin/sh
echo "$1" >> "$STANDIN_STATE/gate.log"
if [ -f "$STANDIN_STATE/during-$1" ]; then
  mv "$STANDIN_STATE/during-$1" "$STANDIN_STATE/running"
  . "$STANDIN_STATE/running"
fi
case "$1" in
  lint | types | node-checks) ;;
  test) [ "$MAGIC_HERMES_REQUIRE_UPSTREAM" = 1 ] && [ -d "$MAGIC_CONTEXT_PACKAGE_ROOT/dist" ] ;;
  build) exec "{sys.executable}" tools/build.py ;;
  magic-hermes) [ "$2 $3" = "certify --package-root" ] && cat "$4/package.json" ;;
  *) exit 127 ;;
esac
"""


def pyproject(name, *dependencies):
    return PYPROJECT.format(name=name, dependencies=json.dumps(dependencies))


FILES = {
    ".gitignore": "dist/\nnode_modules/\n__pycache__/\n",
    "README.md": "A miniature.\n",
    "packages/bridge/pyproject.toml": pyproject("magic-hermes-bridge"),
    "packages/bridge/src/magic_hermes_bridge/__init__.py": "",
    COMPATIBILITY: (
        f'{{\n  "package": "{PACKAGE}",\n  "tested_version": "0.38.1",\n'
        '  "accepted_series": ["0.33", "0.38"]\n}\n'
    ),
    "packages/store/pyproject.toml": pyproject("magic-hermes-store", "magic-hermes-bridge==0.1.0"),
    "packages/store/src/magic_hermes_store/__init__.py": "import magic_hermes_bridge\n",
    "packages/plugin/pyproject.toml": (
        pyproject("magic-hermes", "magic-hermes-store==0.1.0", "rich>=0.1.0") + SCRIPTS
    ),
    "packages/plugin/src/magic_hermes/__init__.py": PLUGIN,
    MANIFEST: "name: magic-hermes\nversion: 0.1.0\n",
    "packages/release/pyproject.toml": pyproject("magic-hermes-release", "tomlkit"),
    "packages/release/src/magic_hermes_release/__init__.py": "",
    NPM_MANIFEST: json.dumps({"private": True, "dependencies": {PACKAGE: "0.38.1"}}, indent=2),
    "tools/build.py": BUILD,
    "tools/dev": DEV,
}


def write_miniature(root):
    for name, text in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    (root / "tools/dev").chmod(0o755)
