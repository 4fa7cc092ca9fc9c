import os
import shutil
import stat

import pytest

from magic_hermes_provenance import RepairLog, Write, check, repair

from .support import FORK, HTTPS, PIN, drift

SSH_URL = "ssh://git@github.com/codeo1io/magic-hermes"
INCIDENT_WRITES = (
    Write("remote.origin.url", (HTTPS,), (PIN,)),
    Write("remote.origin.pushurl", (), (HTTPS,)),
    Write("branch.master.remote", (HTTPS,), ("origin",)),
)


def test_one_repair_mends_the_incident_and_a_second_writes_nothing(repo):
    repo.suffer_incident()
    report = repair(repo.path)
    assert (report.healthy, report.repair) == (True, RepairLog("repaired", INCIDENT_WRITES))
    assert repo.git("remote", "get-url", "origin") == PIN
    assert repo.git("remote", "get-url", "--push", "origin") == HTTPS
    before = repo.files()
    assert repair(repo.path).repair == RepairLog("unchanged")
    assert repo.files() == before


def test_a_dry_run_lists_the_same_writes_and_makes_none(repo):
    repo.suffer_incident()
    before = repo.files()
    report = repair(repo.path, dry_run=True)
    assert (report.healthy, report.repair) == (False, RepairLog("planned", INCIDENT_WRITES))
    assert repo.files() == before


def test_a_worktree_repairs_every_branch_and_keeps_what_a_topic_merges(repo):
    worktree = repo.worktree("Fix/v1.2")
    repo.suffer_incident()
    repo.set({"branch.Fix/v1.2.remote": HTTPS, "branch.Fix/v1.2.merge": "refs/heads/master"})
    assert repair(worktree.path).healthy
    assert repo.get("branch.Fix/v1.2.remote") == repo.get("branch.master.remote") == ["origin"]
    assert repo.get("branch.Fix/v1.2.merge") == ["refs/heads/master"]
    assert drift(check(repo.path)) == []


@pytest.mark.parametrize(
    ("settings", "push_url", "urls", "pushes_to"),
    [
        ({"url": HTTPS, "pushurl": SSH_URL}, None, [PIN], SSH_URL),
        ({"url": SSH_URL}, None, [PIN], PIN),
        ({"url": [HTTPS, PIN, SSH_URL]}, None, [PIN, SSH_URL], HTTPS),
        ({"url": HTTPS}, SSH_URL, [PIN], SSH_URL),
        ({"pushurl": [PIN, SSH_URL]}, HTTPS, [PIN], HTTPS),
    ],
)
def test_the_push_route_is_kept_carried_or_set(repo, settings, push_url, urls, pushes_to):
    repo.set({f"remote.origin.{name}": value for name, value in settings.items()})
    assert repair(repo.path, push_url=push_url).repair.outcome == "repaired"
    assert repo.get("remote.origin.url") == urls
    assert repo.git("remote", "get-url", "--push", "--all", "origin") == pushes_to


def test_a_branch_that_tracks_nothing_is_left_so(repo):
    repo.git("switch", "-c", "new")
    assert repair(repo.path).repair == RepairLog("unchanged")


def assert_refused(repo, reason, **options):
    before = repo.files()
    report = repair(repo.path, **options)
    assert report.repair == RepairLog("refused")
    assert reason in report.error
    assert repo.files() == before


@pytest.mark.parametrize("dry_run", [False, True])
@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"remote.origin.url": None}, "there is no origin"),
        ({"remote.origin.url": None, "remote.origin.fetch": None}, "there is no origin"),
        ({"remote.origin.url": FORK}, "origin names a different repository"),
        ({"remote.origin.url": [HTTPS, FORK]}, "a second remote.origin.url"),
        ({"remote.origin.pushurl": [HTTPS, FORK]}, "a push URL names a different repository"),
        ({"remote.pushDefault": FORK}, "remote.pushDefault"),
        ({"url.https://github.com/.insteadOf": "git@github.com:"}, "an insteadOf rule"),
        ({"remote.origin.url": SSH_URL, f"url.{FORK}.pushInsteadOf": PIN}, "a pushInsteadOf rule"),
    ],
)
def test_intent_is_never_guessed(repo, settings, reason, dry_run):
    repo.suffer_incident()
    repo.set(settings)
    assert_refused(repo, reason, dry_run=dry_run)


def test_a_new_push_url_must_name_the_same_repository(repo):
    repo.suffer_incident()
    assert_refused(repo, "the new push URL names a different repository", push_url=FORK)


def test_drift_in_another_config_file_is_refused_with_its_name(repo):
    repo.set({"extensions.worktreeConfig": "true", "remote.origin.url": HTTPS})
    repo.git("config", "--worktree", "branch.master.remote", "elsewhere")
    assert_refused(repo, "config.worktree")


def test_a_locked_config_is_refused_and_the_lock_is_kept(repo):
    repo.suffer_incident()
    repo.config.with_name("config.lock").write_text("another git's work")
    assert_refused(repo, "the config is locked")


def test_a_failed_recheck_restores_every_byte(repo, home):
    (home / "extra").write_text(f"[remote]\npushDefault = {FORK}\n")
    repo.suffer_incident()
    repo.git("config", "--global", f"includeIf.hasconfig:remote.*.url:{PIN}.path", home / "extra")
    before = repo.config.read_bytes()
    assert "the writes were undone" in repair(repo.path).error
    assert repo.config.read_bytes() == before


def before_last_write(command, tmp_path, monkeypatch):
    """Put a git on PATH that runs `command` when it is asked for the incident's last write."""
    wrapper = tmp_path / "git"
    wrapper.write_text(
        f'#!/bin/sh\ncase "$*" in *--replace-all*branch.master.remote*) {command};; esac\n'
        f'exec "{shutil.which("git")}" "$@"\n'
    )
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")


def test_a_write_that_fails_midway_leaves_nothing_half_done(repo, tmp_path, monkeypatch):
    repo.suffer_incident()
    before_last_write("echo 'error: disk full' >&2; exit 4", tmp_path, monkeypatch)
    assert_refused(repo, "disk full")


def test_a_concurrent_edit_is_not_overwritten(repo, tmp_path, monkeypatch):
    repo.suffer_incident()
    before = repo.config.read_text()
    before_last_write(f"echo '# theirs' >> '{repo.config}'", tmp_path, monkeypatch)
    assert "changed the config meanwhile" in repair(repo.path).error
    assert repo.config.read_text() == before + "# theirs\n"
    assert not repo.config.with_name("config.lock").exists()


def test_a_linked_config_keeps_its_link_mode_and_comments(repo, tmp_path):
    repo.suffer_incident()
    header = b"\xef\xbb\xbf# caf\xe9\r\n"
    target = tmp_path / "dotfile"
    target.write_bytes(header + repo.config.read_bytes().replace(b"\n", b"\r\n"))
    target.chmod(0o640)
    repo.config.unlink()
    repo.config.symlink_to(target)
    assert repair(repo.path).healthy
    assert repo.config.is_symlink() and stat.S_IMODE(target.stat().st_mode) == 0o640
    assert target.read_bytes().startswith(header)
