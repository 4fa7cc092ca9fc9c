"""A real clone of the miniature, its bare remote, and the state behind the gh and npm stand-ins."""

import hashlib
import json
import subprocess
import sys
from pathlib import Path

from magic_hermes_release.cli import main

# The miniature: a repository with this one's layout, four real packages and an instant gate.
PACKAGE = "@cortexkit/pi-magic-context"
COMPATIBILITY = "packages/bridge/src/magic_hermes_bridge/magic_context_compat.json"
MANIFEST = "packages/plugin.yaml"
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

for package in Path("packages").resolve().glob("*/"):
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
    "CHANGELOG.md": "".join(f"## 0.{minor}.0\n\n- News {minor}.\n\n" for minor in (10, 9, 2, 1)),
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


BRANCH = "trunk"
GATE = ["lint", "types", "node-checks", "test", "build"]


def git(folder, *arguments):
    done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def write_program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


def upstream_release(tag, draft=False, prerelease=False):
    return {"tag_name": tag, "draft": draft, "prerelease": prerelease}


class Service:
    def __init__(self, file, **state):
        self.file = file
        file.write_text(json.dumps(state))

    def __getitem__(self, key):
        return json.loads(self.file.read_text())[key]

    def set(self, **changes):
        self.file.write_text(json.dumps({**json.loads(self.file.read_text()), **changes}))


class World:
    def __init__(self, folder, capture):
        self.folder, self.capture = folder, capture
        self.origin, self.root = folder / "origin.git", folder / "a clone"
        self.github = Service(
            folder / "github.json", logged_in=True, faults={}, releases=[], pulls=[], upstream=[]
        )
        self.npm = Service(folder / "npm.json", versions={"0.38.1": 79}, views_until_visible=0)
        for name in ("gh", "npm"):
            source = (Path(__file__).parent / "standins" / f"{name}.py").read_text()
            write_program(folder / "bin" / name, f"#!{sys.executable} -IS\n{source}")
        git(folder, "init", "--bare", "--template=", f"--initial-branch={BRANCH}", self.origin)
        git(folder, "clone", "--template=", self.origin, self.root)
        self.git("symbolic-ref", "HEAD", f"refs/heads/{BRANCH}")
        write_miniature(self.root)
        self.land("Begin")

    def run(self, *arguments, status=0):
        """Return the command's output, or its errors if it is expected to fail."""
        self.capture.readouterr()
        try:
            actual = main(arguments)
        except SystemExit as stop:
            actual = stop.code
        out, err = self.capture.readouterr()
        assert actual == status, out + err
        return err if status else out

    def refusal(self, *arguments):
        """Return the error of a command that must fail and change nothing."""
        before = self.snapshot()
        error = self.run(*arguments, status=1)
        assert self.snapshot() == before
        return error

    def git(self, *arguments):
        return git(self.root, *arguments)

    def on_origin(self, *arguments):
        return git(self.origin, *arguments)

    def read(self, name):
        return (self.root / name).read_text()

    def edit(self, name, old, new):
        assert old in self.read(name)
        (self.root / name).write_text(self.read(name).replace(old, new))

    def land(self, subject):
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", subject)
        self.git("push", "--set-upstream", "origin", BRANCH)

    def colleague_pushes(self, branch=BRANCH):
        tip = self.on_origin("commit-tree", "-p", branch, "-m", "Other work", f"{branch}^{{tree}}")
        self.on_origin("update-ref", f"refs/heads/{branch}", tip)
        return tip

    def during(self, script, shell):
        (self.folder / f"during-{script}").write_text(shell)

    def hook_once(self, git_dir, name, shell="exit 1", when="true"):
        text = f'#!/bin/sh\n{when} || exit 0\nrm "$0"\n{shell}\n'
        write_program(git_dir / "hooks" / name, text)

    def upstream_publishes(self, version, fence=79):
        self.github.set(upstream=[upstream_release(f"v{version}"), *self.github["upstream"]])
        self.npm.set(versions={**self.npm["versions"], version: fence})

    def gate_log(self):
        log = self.folder / "gate.log"
        return log.read_text().split() if log.exists() else []

    def snapshot(self):
        files = {
            path: path.read_bytes()
            for path in self.root.rglob("*")
            if path.is_file() and not {".git", "node_modules"} & set(path.parts)
        }
        refs = self.git("show-ref", "--head"), self.on_origin("show-ref")
        return files, refs, self.git("ls-files", "--stage"), self.github["releases"]

    def assert_released_once(self, version):
        """One commit, one annotated tag and one complete release, and no other version's."""
        tag = f"v{version}"
        subjects = self.on_origin("log", "--format=%s", BRANCH).splitlines()
        assert [each for each in subjects if each.startswith("release:")] == [f"release: {tag}"]
        tags = self.on_origin("for-each-ref", "--format=%(refname) %(*objectname)", "refs/tags")
        assert tags == f"refs/tags/{tag} {self.on_origin('rev-parse', BRANCH)}"
        assert self.git("status", "--porcelain", "--branch") == f"## {BRANCH}...origin/{BRANCH}"
        [release] = self.github["releases"]
        assert (release["tagName"], release["isDraft"]) == (tag, False)
        sums = (self.root / "dist/SHA256SUMS").read_bytes()
        listed = dict(line.split("  ")[::-1] for line in sums.decode().splitlines())
        assert len(listed) == 8
        assert release["assets"] == {**listed, "SHA256SUMS": hashlib.sha256(sums).hexdigest()}
