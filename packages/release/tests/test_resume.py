"""Fail at each step in turn: a rerun ends with one commit, one tag and one release."""

import signal
import subprocess
import sys

import pytest

from .support import BRANCH, GATE, NPM_LOCK

# The first `prepared` transaction on a tag is the one that creates it.
CREATING_A_TAG = '[ "$1" = prepared ] && grep -q refs/tags/'


def hook(name, **details):
    return lambda world: world.hook_once(world.root / ".git", name, **details)


def gh(command, fault):
    return lambda world: world.github.set(faults={command: fault})


BEFORE_THE_COMMIT = {
    "login": gh("auth status", "before"),
    "install": lambda world: world.npm.set(install_fails=True),
    **{script: lambda world, script=script: world.during(script, "exit 1") for script in GATE},
    "partial build": lambda world: world.during(
        "build", "mkdir dist; touch dist/magic_hermes-0.2.0.tar.gz; exit 0"
    ),
}
FROM_THE_COMMIT_ON = {
    "commit": hook("pre-commit"),
    "tag": hook("reference-transaction", when=CREATING_A_TAG),
    "push": lambda world: world.hook_once(world.origin, "pre-receive"),
    "look-up": gh("release view", "before"),
    "create": gh("release create", "before"),
    "upload": gh("release create", "draft"),
    "lost reply": gh("release create", "after"),
}


def publish_in_a_process(*arguments):
    command = [sys.executable, "-m", "magic_hermes_release", "publish", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


@pytest.mark.parametrize("step", BEFORE_THE_COMMIT)
def test_a_failure_before_the_commit_leaves_the_tree_as_it_was(world, step):
    BEFORE_THE_COMMIT[step](world)
    world.refusal("publish", "0.2.0")
    world.run("publish", "0.2.0")
    world.assert_released_once("0.2.0")


@pytest.mark.parametrize("step", FROM_THE_COMMIT_ON)
def test_a_later_failure_is_resumed(world, step):
    FROM_THE_COMMIT_ON[step](world)
    world.run("publish", "0.2.0", status=1)
    was_pushed = world.on_origin("tag") == "v0.2.0"

    world.run("publish", "--next-patch")  # the harder case: it must work out the version too

    world.assert_released_once("0.2.0")
    assert world.gate_log().count("test") == (1 if was_pushed else 2)


def test_a_failed_gate_keeps_an_uncommitted_sync(world):
    world.upstream_publishes("0.38.2")
    world.run("sync-upstream")
    world.git("add", NPM_LOCK)
    world.during("test", "exit 1")
    assert "`tools/dev test` exited with status 1" in world.refusal("publish", "0.2.0")


def test_a_wrong_copy_from_npm_fails_the_gate(world):
    world.upstream_publishes("0.38.2")
    world.npm.set(installs_instead="0.38.2")
    assert "0.38.2, not the pin, 0.38.1" in world.refusal("publish", "0.2.0")


def test_a_refused_tag_keeps_the_commit_off_the_remote_too(world):
    world.hook_once(world.origin, "update", when='[ "$1" = refs/tags/v0.2.0 ]')
    before = world.on_origin("show-ref")
    world.run("publish", "0.2.0", status=1)
    assert world.on_origin("show-ref") == before


def test_a_push_that_lost_a_race_resumes_after_a_rebase(world):
    theirs = world.colleague_pushes()
    world.on_origin("update-ref", f"refs/heads/{BRANCH}", f"{theirs}^")
    world.during("test", f'git -C "{world.origin}" update-ref refs/heads/{BRANCH} {theirs}')
    world.run("publish", "0.2.0", status=1)
    assert "git pull --rebase" in world.refusal("publish", "0.2.0")

    world.git("pull", "--rebase")
    world.run("publish", "0.2.0")

    world.assert_released_once("0.2.0")
    assert world.on_origin("rev-parse", "v0.2.0^") == theirs


@pytest.mark.parametrize(
    ("shell", "complaint"),
    [("echo more >> README.md", "README.md"), ("git commit --allow-empty -m Late", "HEAD moved")],
)
def test_work_done_while_the_gate_runs_is_not_released(world, shell, complaint):
    world.during("test", shell)
    assert complaint in world.run("publish", "0.2.0", status=1)
    assert world.on_origin("tag") == ""
    assert "agree on 0.1.0" in world.run("check")


def test_a_release_left_unfinished_can_be_finished_from_its_tag(world):
    world.github.set(faults={"release create": "before"})
    world.run("publish", "0.2.0", status=1)
    world.land("Later")
    assert "check the tag out" in world.refusal("publish", "0.2.0")

    world.git("switch", "--detach", "v0.2.0")
    world.run("publish", "0.2.0")

    assert [each["tagName"] for each in world.github["releases"]] == ["v0.2.0"]


def test_a_terminated_gate_leaves_the_tree_as_it_was(world):
    before = world.snapshot()
    # `cat` ends when the tool closes our input, by which time it is waiting for us.
    world.during("test", "cat; kill -TERM $PPID; exec sleep 60")
    assert publish_in_a_process("0.2.0").returncode == 130
    assert world.snapshot() == before


def test_a_killed_gate_is_resumed(world):
    world.during("test", "kill -KILL $PPID; exit")
    assert publish_in_a_process("0.2.0").returncode == -signal.SIGKILL
    world.run("publish", "--next-patch")
    world.assert_released_once("0.2.0")


def test_a_tag_made_but_never_pushed_is_resumed(world):
    world.hook_once(world.origin, "pre-receive")
    world.run("publish", "0.2.0", status=1)
    world.git("tag", "v0.2.0")
    world.run("publish", "0.2.0")
    world.assert_released_once("0.2.0")
