import os
import re
import shutil

import pytest

from .support import BRANCH, COMPATIBILITY, FILES, GATE, MANIFEST, NPM_LOCK, NPM_MANIFEST, git

PLUGIN = "packages/plugin/pyproject.toml"


def test_a_release_from_start_to_finish(world):
    (world.root / "dist").mkdir()
    (world.root / "dist/magic_hermes-0.0.1.tar.gz").write_text("an older build")

    assert world.run("publish", "0.2.0") == (
        "==> set every version and pin to 0.2.0\n"
        "==> check that the versions agree\n"
        "==> install Magic Context 0.38.1\n"
        "==> run tools/dev lint\n"
        "==> run tools/dev types\n"
        "==> run tools/dev node-checks\n"
        "==> run tools/dev test\n"
        "==> build every wheel and sdist, and SHA256SUMS\n"
        "==> commit `release: v0.2.0`\n"
        "==> push trunk and v0.2.0 to origin\n"
        "==> publish the GitHub release v0.2.0\n"
        "https://github.com/codeo1io/magic-hermes/releases/tag/v0.2.0\n"
    )

    world.assert_released_once("0.2.0")
    assert world.gate_log() == GATE
    expected = FILES[PLUGIN].replace('"0.1.0"', '"0.2.0"').replace("==0.1.0", "==0.2.0")
    assert world.on_origin("show", f"v0.2.0:{PLUGIN}") == expected.strip()
    assert world.on_origin("show", f"v0.2.0:{MANIFEST}").endswith("version: 0.2.0")
    assert "written-by-npm" in world.on_origin("show", f"v0.2.0:{NPM_LOCK}")
    assert (world.root / "dist/magic_hermes-0.0.1.tar.gz").exists()
    [release] = world.github["releases"]
    assert release["body"].startswith("- News 2.\n\nTested with Magic Context 0.38.1")
    assert re.findall(r"/releases/download/v0\.2\.0/(\S+)", release["body"]) == [
        f"magic_hermes{part}-0.2.0-py3-none-any.whl"
        for user in (["", "_bridge", "_store"], ["_bridge", "_store"], ["_release"])
        for part in user
    ]


def test_next_patch_takes_the_untagged_version_then_moves_on_only_for_new_work(world):
    world.run("publish", "--next-patch")
    world.assert_released_once("0.1.0")

    before = world.snapshot()
    assert "v0.1.0 is already published" in world.run("publish", "--next-patch")
    assert world.snapshot() == before

    world.colleague_pushes()
    assert "git pull --rebase" in world.refusal("publish", "--next-patch")
    world.git("pull")
    world.run("publish", "--next-patch")
    assert world.on_origin("tag").split() == ["v0.1.0", "v0.1.1"]


def test_a_version_set_by_hand_is_completed_and_other_bytes_are_kept(world):
    saved = FILES[PLUGIN].encode().replace(b"\n", b"\r\n")
    (world.root / MANIFEST).write_bytes(b'version: "0.1.0"  # quoted\r\nname: magic-hermes\r\n')
    (world.root / PLUGIN).write_bytes(saved)
    world.land("Save on Windows")
    world.edit("packages/store/pyproject.toml", '"0.1.0"', '"0.10.0"')

    world.run("publish", "--next-patch")

    world.assert_released_once("0.10.0")
    assert (world.root / MANIFEST).read_bytes().startswith(b'version: "0.10.0"  # quoted\r\n')
    expected = saved.replace(b'"0.1.0"', b'"0.10.0"').replace(b"==0.1.0", b"==0.10.0")
    assert (world.root / PLUGIN).read_bytes() == expected


def test_two_builds_of_one_commit_have_the_same_checksums(world, monkeypatch):
    world.github.set(faults={"release create": "before"})
    world.run("publish", "0.2.0", status=1)
    other = world.folder / "elsewhere"
    git(world.folder, "clone", world.origin, other)
    for path in other.glob("packages/**/*"):
        os.utime(path, (1_000_000_000, 1_000_000_000))
    monkeypatch.chdir(other)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1700000000")

    world.run("publish", "0.2.0")

    assert (other / "dist/SHA256SUMS").read_text() == world.read("dist/SHA256SUMS")
    world.assert_released_once("0.2.0")


def test_a_dry_run_lists_the_steps_and_changes_nothing(world):
    before = world.snapshot()
    listed = world.run("publish", "v0.2.0", "--dry-run").splitlines()
    assert listed[0] == "Would set every version and pin to 0.2.0"
    assert listed[-1] == "Would publish the GitHub release v0.2.0"
    assert (world.snapshot(), world.gate_log()) == (before, [])


def test_the_gate_sees_no_token_and_no_test_filter(world, monkeypatch):
    for name in ("GH_TOKEN", "GITHUB_TOKEN", "PYTEST_ADDOPTS"):
        monkeypatch.setenv(name, "set")
    world.during("test", 'echo "[$GH_TOKEN$GITHUB_TOKEN$PYTEST_ADDOPTS]" >&2; exit 1')
    assert world.refusal("publish", "0.2.0").startswith("[]\n")


@pytest.mark.parametrize("url", ["git@github.com:me/fork.git", "https://github.com/me/fork"])
def test_the_release_goes_to_the_repository_that_was_pushed_to(world, url):
    world.git("config", f"url.{world.origin}.insteadOf", url)
    world.git("remote", "set-url", "origin", url)
    world.run("publish", "0.2.0")
    [release] = world.github["releases"]
    assert release["repo"] == "me/fork"
    assert "https://github.com/me/fork/releases/download/v0.2.0/" in release["body"]


def test_a_tag_pushed_by_hand_still_faces_the_gate(world):
    world.git("tag", "v0.1.0")
    world.git("push", "origin", "v0.1.0")
    world.during("test", "exit 1")
    assert "`tools/dev test` exited" in world.refusal("publish", "0.1.0")


class TestRefusals:
    @pytest.mark.parametrize(
        ("name", "old", "new"),
        [
            ("README.md", "A", "The"),
            (PLUGIN, '"rich>=0.1.0"', '"rich>=0.1.0", "requests"'),
            (MANIFEST, "name: magic-hermes", "name: other"),
            (NPM_MANIFEST, '"private": true', '"scripts": {}'),
            (COMPATIBILITY, '"package"', '"extra": 1, "package"'),
        ],
    )
    def test_any_other_change_even_in_a_release_file(self, world, name, old, new):
        world.edit(name, old, new)
        assert world.refusal("publish", "0.2.0").endswith(f"set them aside:\n  {name}\n")

    def test_staged_untracked_and_privately_ignored_files(self, world):
        world.git("mv", "README.md", "READ ME.md")
        (world.root / "nötes.txt").touch()
        (world.folder / "ignore").write_text("*.env\n")
        world.git("config", "core.excludesFile", str(world.folder / "ignore"))
        (world.root / "packages/store/keys.env").touch()
        (world.root / "not-packed.env").touch()
        listed = world.refusal("publish", "0.2.0").split("\n  ")[1:]
        assert listed == ["READ ME.md", "README.md", "nötes.txt", "packages/store/keys.env\n"]

    def test_another_branch_or_a_detached_head(self, world):
        world.git("switch", "--create", "main")
        assert f"default branch, {BRANCH}, not main" in world.refusal("publish", "0.2.0")
        world.git("switch", "--detach")
        assert "not a detached HEAD" in world.refusal("publish", "0.2.0")

    def test_a_branch_out_of_step(self, world):
        world.git("commit", "--allow-empty", "--message", "Unpushed")
        assert "push them first" in world.refusal("publish", "0.2.0")
        world.colleague_pushes()
        assert "git pull --rebase" in world.refusal("publish", "0.2.0")

    def test_code_in_an_unpushed_release_commit(self, world):
        world.edit("README.md", "A", "The")
        world.git("commit", "--all", "--message", "release: v0.1.0")
        assert "README.md" in world.refusal("publish", "0.1.0")

    def test_gh_not_logged_in(self, world):
        world.github.set(logged_in=False)
        assert "gh is not logged in" in world.refusal("publish", "0.2.0", "--dry-run")

    def test_gh_not_installed(self, world, monkeypatch):
        only_git = world.folder / "only-git"
        only_git.mkdir()
        (only_git / "git").symlink_to(shutil.which("git"))
        monkeypatch.setenv("PATH", str(only_git))
        assert "cannot run gh" in world.refusal("publish", "0.2.0")

    def test_no_git_identity(self, world, monkeypatch):
        world.git("config", "user.useConfigOnly", "true")
        monkeypatch.delenv("GIT_COMMITTER_EMAIL")
        assert "set user.name and user.email" in world.refusal("publish", "0.2.0")

    def test_going_backwards_from_the_packages_or_from_a_remote_tag(self, world):
        assert "0.0.9 goes backwards from 0.1.0" in world.refusal("publish", "0.0.9")
        world.on_origin("tag", "v0.10.0", BRANCH)
        assert "0.9.0 goes backwards from 0.10.0" in world.refusal("publish", "0.9.0")
        assert "0.1.0 goes backwards from 0.10.0" in world.refusal("publish", "--next-patch")
        assert "whose version is 0.1.0" in world.refusal("publish", "0.10.0")

    def test_a_local_tag_elsewhere(self, world):
        world.git("tag", "v0.2.0")
        world.land("Later")
        assert "git tag -d v0.2.0" in world.refusal("publish", "0.2.0")

    def test_half_a_sync(self, world):
        world.edit(NPM_MANIFEST, "0.38.1", "0.38.2")
        assert "pins disagree" in world.refusal("publish", "0.2.0", "--dry-run")

    def test_a_malformed_request(self, world):
        for version in ("1.2", "1.2.3rc1", "01.2.3", "1.2.3\n", "１.2.3"):
            assert "must have the form X.Y.Z" in world.run("publish", version, status=2)
        assert "is required" in world.run("publish", status=2)
        assert "not allowed with" in world.run("publish", "1.2.3", "--next-patch", status=2)
