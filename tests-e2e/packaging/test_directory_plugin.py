"""The README's way in, on a Hermes that does not install a plugin's dependencies itself."""

import os
import re
import shlex
from pathlib import Path

from testbed.home import Home

from .test_wheels import CHECKOUT, INSTALLERS, URL, make_venv, release, shell

__all__ = ["release"]
USER_CONFIG = os.environ.get("XDG_CONFIG_HOME", str(Path.home() / ".config"))  # uv's index


def test_two_commands_install_it_and_one_brings_it_back(release, tmp_path, provider):
    python = make_venv(tmp_path / "venv", "hermes-agent==0.19.0")
    home = Home(tmp_path, provider, str(python))
    redirect = {"GIT_CONFIG_KEY_0": f"url.{release.as_uri()}.insteadOf", "GIT_CONFIG_VALUE_0": URL}
    home.environment = {
        **INSTALLERS,
        **{name: value for name, value in home.environment.items() if "_PROXY" not in name},
        **redirect,
        "GIT_CONFIG_COUNT": "1",
        "PATH": INSTALLERS["PATH"],
        "XDG_CONFIG_HOME": USER_CONFIG,
        "UV_CACHE_DIR": os.environ["UV_CACHE_DIR"],
        "MAGIC_HERMES_BACKEND": "embedded",
    }
    readme = (CHECKOUT / "README.md").read_text()
    fetch, set_up = re.search(r"\$ hermes (plugins install .*)\n\$ hermes (.*)", readme).groups()

    assert home.run_hermes(*shlex.split(fetch)).returncode == 0
    done = home.run_hermes(*shlex.split(set_up))
    assert "loads our engine and memory provider" in done.stdout, done.stdout + done.stderr

    shell("uv pip uninstall -q --python bin/python magic-hermes", python.parents[1])
    assert "`hermes magic install` gets them" in home.run_hermes("magic", "doctor").stderr
