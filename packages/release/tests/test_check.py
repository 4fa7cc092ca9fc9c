import codecs
from pathlib import Path

import pytest

from magic_hermes_release.cli import main

from .support import COMPATIBILITY, MANIFEST, NPM_LOCK, NPM_MANIFEST, PACKAGE, write_miniature

BRIDGE, STORE = "packages/bridge/pyproject.toml", "packages/store/pyproject.toml"
AGREED = "4 packages agree on 0.1.0, with Magic Context 0.38.1.\n"


@pytest.fixture
def root(tmp_path, monkeypatch):
    write_miniature(tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_this_repository_agrees_with_itself(monkeypatch, capsys):
    monkeypatch.chdir(Path(__file__).parent)
    assert main(["check"]) == 0, capsys.readouterr().err


def test_runs_from_any_folder_and_needs_no_git(root, monkeypatch, capsys):
    monkeypatch.chdir(root / "packages/store/src")
    assert main(["check"]) == 0
    assert capsys.readouterr().out == AGREED


@pytest.mark.parametrize(
    ("name", "old", "new", "complaint"),
    [
        (BRIDGE, '"0.1.0"', '"0.2.0"', f"{BRIDGE} is at 0.2.0, not 0.1.0"),
        (STORE, "==0.1.0", "==0.0.9", "requires magic-hermes-bridge==0.0.9, not"),
        (STORE, "==0.1.0", ">=0.1.0", "requires magic-hermes-bridge>=0.1.0, not"),
        (STORE, "magic-hermes-bridge==0.1.0", "Magic_Hermes.Bridge", "requires Magic_Hermes"),
        (BRIDGE, "[]", '[]\noptional-dependencies.x = ["magic-hermes"]', "requires magic-hermes,"),
        (MANIFEST, "0.1.0", "0.1.1", f"{MANIFEST} is at 0.1.1, not 0.1.0"),
        (MANIFEST, "version:", "  version:", "has no `version:` line"),
        (NPM_MANIFEST, "0.38.1", "^0.38.1", "at ^0.38.1, but the tested version is 0.38.1"),
        (NPM_MANIFEST, "dependencies", "devDependencies", "at no version"),
        (COMPATIBILITY, ', "0.38"', "", "does not accept its series"),
        (COMPATIBILITY, '"0.38"', "0.38", '"accepted_series" in'),
        (COMPATIBILITY, '"0.38.1"', '"latest"', "must have the form X.Y.Z, not 'latest'"),
        (COMPATIBILITY, "]", "],", "is not valid JSON"),
        (BRIDGE, "[project]", "[project", f"{BRIDGE} is not valid TOML"),
        (BRIDGE, "[project]", "[other]", f"{BRIDGE} has no project.name"),
        (STORE, "==0.1.0", "=0.1.0", "has an invalid requirement"),
    ],
)
def test_names_what_is_wrong(root, capsys, name, old, new, complaint):
    (root / name).write_text((root / name).read_text().replace(old, new))
    assert main(["check"]) == 1
    assert complaint in capsys.readouterr().err


def test_reports_every_disagreement_including_a_stale_lock(root, capsys):
    (root / NPM_LOCK).write_text(f'{{"packages":{{"node_modules/{PACKAGE}":{{"version":"0.1"}}}}}}')
    (root / MANIFEST).write_text("version: 9.9.9\n")
    assert main(["check"]) == 1
    assert capsys.readouterr().err == (
        "magic-hermes-release: error: versions disagree:\n"
        f"  {MANIFEST} is at 9.9.9, not 0.1.0\n"
        f"  {NPM_LOCK} has {PACKAGE} at 0.1, but the tested version is 0.38.1\n"
    )


def test_reads_files_saved_on_windows(root, capsys):
    (root / MANIFEST).write_text("version: '0.1.0'  # quoted\n")
    for name in (STORE, MANIFEST, COMPATIBILITY, NPM_MANIFEST):
        saved = codecs.BOM_UTF8 + (root / name).read_bytes().replace(b"\n", b"\r\n")
        (root / name).write_bytes(saved)
    assert main(["check"]) == 0
    assert capsys.readouterr().out == AGREED


def test_outside_a_checkout(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["check"]) == 1
    assert "is not inside a checkout of magic-hermes" in capsys.readouterr().err
