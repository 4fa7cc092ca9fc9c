"""The commands of docs/reference/install.md, as written there, each in a Hermes venv made by uv."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from testbed.hermes import Hermes
from testbed.home import Home
from testbed.workload import Workload, recover

CHECKOUT = Path(__file__).parents[2]
URL = "https://github.com/codeo1io/magic-hermes"
NEEDED = ("bridge", "governor", "provenance", "store", "plugin")
COMMIT = (
    "git add . && git -c user.name=Test -c user.email=test@example.invalid"
    " -c commit.gpgsign=false commit -q --no-verify -m Release"
)
# Installers need the user's index settings, which are under the real home.
INSTALLERS = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
for name in ("UV_NO_SOURCES", "UV_COMPILE_BYTECODE", "PYTHONPATH", "VIRTUAL_ENV"):
    INSTALLERS.pop(name, None)
INSTALLERS["PATH"] = os.pathsep.join([str(Path(find_uv_bin()).parent), os.environ["PATH"]])


def shell(command, folder):
    done = subprocess.run(
        command, shell=True, cwd=folder, env=INSTALLERS, capture_output=True, text=True
    )
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"


def quote(path):
    return shlex.quote(str(path))


def documented(installer, source):
    page = (CHECKOUT / "docs/reference/install.md").read_text().replace("\\\n", "")
    commands = re.findall(r"^\$ (.*pip install .*)$", page, re.MULTILINE)
    (command,) = [c for c in commands if c.startswith("uv") == (installer == "uv") and source in c]
    return command


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """A git repository of the working tree's packages, with their wheels in dist/."""
    root = tmp_path_factory.mktemp("release")
    unwanted = shutil.ignore_patterns("tests", "node_modules", "__pycache__", "dist")
    shutil.copytree(CHECKOUT / "packages", root / "packages", ignore=unwanted)
    (root / "tools").mkdir()
    shutil.copy(CHECKOUT / "tools/install", root / "tools")
    shell(f"git init -q && {COMMIT}", root)
    for package in (root / "packages").glob("*/"):
        shell(f"{quote(sys.executable)} -m hatchling build -t wheel -d ../../dist", package)
    return root


def make_venv(path, requirements=""):
    shell(f"uv venv -q --python {quote(sys.executable)} {path.name}", path.parent)
    if requirements:
        shell(f"uv pip install -q --python bin/python {requirements}", path)
    return path / "bin/python"


def get_wheels(python, release, installer="uv", source="dist/"):
    command = documented(installer, source).replace(URL, release.as_uri())
    shell(command.replace("HERMES_PYTHON", quote(python)), release)


def files(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {path.relative_to(folder): path.read_bytes() for path in paths}


def assert_holds_the_sources(python, release):
    (site,) = python.parents[1].glob("lib/*/site-packages")
    for package in NEEDED:
        (source,) = (release / "packages" / package / "src").iterdir()
        assert files(site / source.name) == files(source)


def doctor(home, python, *arguments):
    done = subprocess.run(
        [python.with_name("magic-hermes"), "doctor", *arguments],
        env=home.environment,
        cwd=home.project,
        capture_output=True,
        text=True,
    )
    assert (done.returncode == 0) == done.stdout.endswith("FAIL 0\n"), done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("installer", "source"), [("uv", "git+"), ("pip", "dist/"), ("pip", "git+")]
)
def test_the_other_routes_install_the_same_code_and_hermes_loads_it(
    release, tmp_path, provider, installer, source
):
    python = make_venv(tmp_path / "venv", "hermes-agent==0.19.0" + " pip" * (installer == "pip"))
    get_wheels(python, release, installer, source)
    assert_holds_the_sources(python, release)
    done = Home(tmp_path, provider, str(python)).magic_hermes("install", "--backend", "embedded")
    assert "loads our engine and memory provider" in done.stdout, done.stderr
    assert done.returncode == 0


def test_from_dist_without_pip_to_a_long_conversation_and_out_again(release, tmp_path, provider):
    python = make_venv(tmp_path / "venv", "hermes-agent==0.19.0")
    get_wheels(python, release)
    assert_holds_the_sources(python, release)
    provider.window = 64_000
    home = Home(tmp_path, provider, str(python))
    assert home.run("-m", "pip", "--version").returncode != 0
    config = (home.hermes / "config.yaml").read_bytes()
    home.install("--backend", "embedded")

    workload = Workload(home.project, turns=45, facts=5)
    with Hermes(home) as hermes:
        for task in workload:
            assert not hermes.say(task.prompt, *task.replies).failed
        assert [recover(hermes, fact)[0] for fact in workload.facts] == [True] * 5
    assert (provider.rejected, home.failures()) == ([], [])
    read = sum(path.stat().st_size for path in home.project.glob("module_*.py"))
    assert read // 4 > 3 * provider.window

    shown = doctor(home, python, "--prove")
    for row in ("hermes.engine", "hermes.provider", "wheels", "journal", "prove.memory"):
        assert f"PASS {row}:" in shown
    assert shown.endswith("FAIL 0\n")

    # As after `hermes update`: the wheels are gone, and only a doctor elsewhere can say so.
    shell("uv pip uninstall -q --python bin/python magic-hermes", python.parents[1])
    elsewhere = make_venv(tmp_path / "elsewhere")
    get_wheels(elsewhere, release)
    shown = doctor(home, elsewhere, "--hermes-python", python)
    assert "FAIL hermes.plugin:" in shown
    assert "`tools/install`" in shown

    get_wheels(python, release)
    assert home.magic_hermes("uninstall").returncode == 0
    assert (home.hermes / "config.yaml").read_bytes() == config
    assert not (home.hermes / "plugins/magic_context").exists()
    assert home.journal.exists()
