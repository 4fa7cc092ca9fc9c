"""The two ways in that the guide gives first. Git may reach nothing but folders."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from testbed.home import Home

from .test_wheels import (
    CHECKOUT,
    COMMIT,
    INSTALLERS,
    URL,
    assert_holds_the_sources,
    make_venv,
    release,
    shell,
)

__all__ = ["release"]
USER_CONFIG = os.environ.get("XDG_CONFIG_HOME", str(Path.home() / ".config"))  # uv's index
GUIDE = (CHECKOUT / "docs/guide/install.md").read_text()
LOADED = "loads our engine and memory provider"


@pytest.fixture
def home_of_hermes(tmp_path, provider):
    python = make_venv(tmp_path / "venv", "hermes-agent==0.19.0")
    home = Home(tmp_path, provider, str(python))
    home.environment = {
        **INSTALLERS,
        **{name: value for name, value in home.environment.items() if "_PROXY" not in name},
        "GIT_ALLOW_PROTOCOL": "file",
        "PATH": os.pathsep.join([str(python.parent), INSTALLERS["PATH"]]),
        "XDG_CONFIG_HOME": USER_CONFIG,
        "UV_CACHE_DIR": os.environ["UV_CACHE_DIR"],
        "MAGIC_HERMES_BACKEND": "embedded",
    }
    return home


def run(home, folder, line):
    done = subprocess.run(
        line, shell=True, cwd=folder, env=home.environment, capture_output=True, text=True
    )
    return done.returncode, " ".join((done.stdout + done.stderr).split())


def test_one_command_installs_a_clone_and_a_fork_then_replaces_it(release, home_of_hermes):
    home, python = home_of_hermes, Path(home_of_hermes.python)
    (command,) = re.findall(r"^\$ (tools/install)$", GUIDE, re.MULTILINE)
    code, said = run(home, release, command)
    assert (code, LOADED in said) == (0, True), said
    assert_holds_the_sources(python, release)
    code, said = run(home, release, "hermes magic doctor --strict")
    assert code == 0, said

    fork = Path(shutil.copytree(release, home.root / "a fork"))
    (fork / "packages/governor/src/magic_hermes_governor/forked.py").write_text("FORKED = True\n")
    shell(COMMIT, fork)
    fetch, set_up = re.search(r"\$ (hermes plugins install .*)\n\$ (hermes .*)", GUIDE).groups()
    fetch = fetch.replace(URL, fork.as_uri())
    code, said = run(home, home.project, f"{fetch} --force && {set_up}")
    assert (code, said.count(LOADED)) == (0, 1), said
    assert_holds_the_sources(python, fork)

    code, said = run(
        home, home.project, fetch.replace("#packages", "#packages/plugin/hermes-plugin")
    )
    assert (code, "end the address with #packages" in said) == (1, True), said


def test_behind_a_launcher_it_installs_and_comes_back_after_an_update(release, home_of_hermes):
    home, python = home_of_hermes, Path(home_of_hermes.python)
    launcher = home.root / "bin/hermes"  # as Hermes' installer writes one
    launcher.parent.mkdir()
    launcher.write_text(f'#!/bin/sh\nexec {shlex.quote(str(python.with_name("hermes")))} "$@"\n')
    launcher.chmod(0o755)
    home.environment["PATH"] = os.pathsep.join([str(launcher.parent), INSTALLERS["PATH"]])
    code, said = run(home, release, f"{shlex.quote(sys.executable)} tools/install")
    assert (code, LOADED in said) == (0, True), said

    shell("uv pip uninstall -q --python bin/python magic-hermes", python.parents[1])
    assert "`hermes magic install` gets them" in run(home, release, "hermes magic doctor")[1]
    # The extra's libraries are installed first; then the model, which is not there, is tried.
    home.configure({"magic_hermes": {"embedding_model": str(home.root / "no-model")}})
    _, said = run(home, home.project, "hermes magic install --semantic")
    assert "The embedding model does not work" in said, said
    assert home.run("-c", "import onnxruntime, tokenizers").returncode == 0
    assert_holds_the_sources(python, release)


def test_a_newer_hermes_does_not_find_the_plugin_dangerous():
    guard = pytest.importorskip("tools.plugin_guard", reason="this Hermes does not scan plugins")
    findings = guard.scan_plugin(CHECKOUT / "packages").findings
    assert [each for each in findings if each.severity == "critical"] == []
