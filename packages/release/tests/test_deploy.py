"""Real wheels go into real virtual environments, by real pip and real uv."""

import shutil
import subprocess
import venv

import pytest
from uv import find_uv_bin

from .support import SCRIPTS

DEPLOYED = ["magic_hermes", "magic_hermes_bridge", "magic_hermes_store"]
PLUGIN_CODE = "packages/plugin/src/magic_hermes/__init__.py"


@pytest.fixture
def uv(world):
    link = world.folder / "bin/uv"
    link.symlink_to(find_uv_bin())
    return link


@pytest.fixture
def target(home, uv, monkeypatch):
    """Hermes' venv as it usually is: in the default place, and without pip."""
    monkeypatch.setenv("UV_CACHE_DIR", str(home / "uv-cache"))
    monkeypatch.delenv("UV_COMPILE_BYTECODE", raising=False)
    folder = home / ".hermes/hermes-agent/venv"
    venv.create(folder, symlinks=True)
    add_rich(folder)
    return folder


def add_rich(target, version="13.0"):
    [site_packages] = target.glob("lib/*/site-packages")
    (site_packages / "rich-13.0.dist-info").mkdir(exist_ok=True)
    (site_packages / "rich-13.0.dist-info/METADATA").write_text(f"Name: rich\nVersion: {version}\n")
    return site_packages / "rich-13.0.dist-info"


def installed(target):
    """Map each of our distributions there to the program that installed it."""
    records = target.glob("lib/*/site-packages/magic*.dist-info/INSTALLER")
    return {each.parent.stem: each.read_text().strip() for each in records}


def hide_uv(world, monkeypatch):
    (world.folder / "bin/uv").unlink()
    (world.folder / "bin/git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(world.folder / "bin"))


def test_uv_deploys_where_there_is_no_pip(world, target, monkeypatch):
    monkeypatch.setenv("MAGIC_HERMES_DEPLOY_SMOKE", "1")
    assert "==> run magic-hermes doctor there" in world.run("publish", "0.2.0", "--deploy")
    assert installed(target) == {f"{name}-0.2.0": "uv" for name in DEPLOYED}
    world.assert_released_once("0.2.0")


def test_a_venvs_own_pip_is_preferred(world, uv, monkeypatch):
    target = world.folder / "a venv"
    venv.create(target, symlinks=True, with_pip=True)
    add_rich(target)
    monkeypatch.setenv("MAGIC_HERMES_DEPLOY_VENV", "../a venv")
    world.run("publish", "0.2.0", "--deploy")
    assert installed(target) == {f"{name}-0.2.0": "pip" for name in DEPLOYED}
    assert subprocess.run([target / "bin/magic-hermes"], capture_output=True).returncode == 0


def test_a_redeploy_reinstalls_and_publishes_nothing(world, target):
    world.run("publish", "0.2.0", "--deploy")
    [module] = target.glob("lib/*/site-packages/magic_hermes/__init__.py")
    module.unlink()
    before, ran = world.snapshot(), world.gate_log()

    world.run("publish", "0.2.0", "--deploy")

    assert module.read_text() == world.read(PLUGIN_CODE)
    assert (world.snapshot(), world.gate_log()) == (before, [*ran, "build"])
    world.edit(PLUGIN_CODE, "PASS 9", "PASS 8")
    assert "v0.2.0 is already tagged" in world.refusal("publish", "0.2.0", "--deploy")
    world.land("Later")
    assert "does not point at HEAD" in world.refusal("publish", "0.2.0", "--deploy")


def test_a_failed_install_stops_between_the_tag_and_the_release(world, target):
    [site_packages] = target.glob("lib/*/site-packages")
    (site_packages / "magic_hermes_store").write_text("a file where a folder must go")
    assert "pip install" in world.run("publish", "0.2.0", "--deploy", status=1)
    assert (world.on_origin("tag"), world.github["releases"]) == ("v0.2.0", [])

    (site_packages / "magic_hermes_store").unlink()
    world.run("publish", "0.2.0", "--deploy")
    world.assert_released_once("0.2.0")


@pytest.mark.parametrize("symptom", ["DOCTOR_STATUS", "DOCTOR_FAILS"])
def test_an_unclean_doctor_stops_the_release(world, target, monkeypatch, symptom):
    monkeypatch.setenv("MAGIC_HERMES_DEPLOY_SMOKE", "1")
    monkeypatch.setenv(symptom, "1")
    assert "doctor` is not clean" in world.run("publish", "0.2.0", "--deploy", status=1)
    assert world.github["releases"] == []

    monkeypatch.delenv(symptom)
    world.run("publish", "--next-patch", "--deploy")
    world.assert_released_once("0.2.0")


def test_a_broken_plugin_stops_the_release(world, target, monkeypatch):
    world.edit(PLUGIN_CODE, "import os", "import only_on_pythonpath")
    world.edit("packages/plugin/pyproject.toml", SCRIPTS, "")
    world.land("Break the plugin")
    (world.folder / "only_on_pythonpath.py").touch()
    monkeypatch.setenv("PYTHONPATH", str(world.folder))

    error = world.run("publish", "0.2.0", "--deploy", status=1)

    assert "No module named 'only_on_pythonpath'" in error
    assert f"{target}/bin/magic-hermes is missing" in error
    assert world.github["releases"] == []


def test_another_version_on_the_interpreters_path_stops_the_release(world, target):
    stale = world.folder / "stale/magic_hermes_store-0.0.1.dist-info"
    stale.mkdir(parents=True)
    (stale / "METADATA").write_text("Name: magic-hermes-store\nVersion: 0.0.1\n")
    [site_packages] = target.glob("lib/*/site-packages")
    (site_packages / "stale.pth").write_text(f"{stale.parent}\n")
    error = world.run("publish", "0.2.0", "--deploy", status=1)
    assert "magic-hermes-store is 0.2.0 and 0.0.1, not 0.2.0" in error


def test_a_library_that_is_too_old_or_missing_is_found_before_anything_changes(world, target):
    rich = add_rich(target, "0.0.1")
    assert "lacks rich>=0.1.0: run `" in world.refusal("publish", "0.2.0", "--deploy")
    shutil.rmtree(rich)
    assert "/python 'rich>=0.1.0'`" in world.refusal("publish", "0.2.0", "--deploy")


def test_a_missing_venv_is_found_before_anything_changes(world):
    assert "is not a virtual environment" in world.refusal("publish", "0.2.0", "--deploy")


def test_uv_is_looked_for_where_hermes_keeps_it(world, target, home, monkeypatch):
    hide_uv(world, monkeypatch)
    assert "has no pip, and uv is not on PATH" in world.refusal("publish", "0.2.0", "--deploy")

    (home / ".hermes/bin").mkdir()
    (home / ".hermes/bin/uv").symlink_to(find_uv_bin())
    listed = world.run("publish", "0.2.0", "--deploy", "--dry-run")
    assert f"Would install the wheels into {target}" in listed
    assert installed(target) == {}


def test_a_mistyped_smoke_switch_is_not_taken_for_off(world, monkeypatch):
    monkeypatch.setenv("MAGIC_HERMES_DEPLOY_SMOKE", "yse")
    assert "must be 1, true, 0 or false" in world.refusal("publish", "0.2.0", "--deploy")
