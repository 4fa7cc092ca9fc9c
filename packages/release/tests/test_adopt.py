import pytest

from .support import BRANCH, COMPATIBILITY, NPM_LOCK, NPM_MANIFEST

SYNC = "sync/magic-context-v0.39.0"


@pytest.fixture(autouse=True)
def new_series(world):
    world.upstream_publishes("0.39.0", fence=83)


def adopt(world, tag="v0.39.0"):
    """Propose a version, and return the newest pull request."""
    world.run("adopt-upstream", tag)
    return world.github["pulls"][-1]


def states(world):
    return [each["state"] for each in world.github["pulls"]]


def test_opens_a_pull_request_with_the_evidence_and_publishes_nothing(world):
    files, head = world.snapshot()[0], world.git("rev-parse", "HEAD")

    pull = adopt(world)

    assert (pull["headRefName"], pull["baseRefName"]) == (SYNC, BRANCH)
    changed = world.on_origin("diff", "--name-only", BRANCH, SYNC).splitlines()
    assert changed == [COMPATIBILITY, NPM_LOCK, NPM_MANIFEST]
    for passage in (
        f"**Passed** on {world.on_origin('rev-parse', SYNC)}",
        '"version": "0.39.0"',
        "**Moves from 79 to 83.**",
        "- [ ] Upstream's migration notes are reviewed",
        "- [ ] The store guard is reconsidered",
        "## Rollback",
    ):
        assert passage in pull["body"]
    assert (world.snapshot()[0], world.on_origin("rev-parse", BRANCH)) == (files, head)
    assert (world.on_origin("tag"), world.github["releases"]) == ("", [])
    assert len(world.git("worktree", "list").splitlines()) == 1


def test_a_failed_certify_is_reported_as_text(world):
    world.during("magic-hermes", "seq 30000; echo '``` @everyone' >&2; exit 1")
    body = adopt(world)["body"]
    assert "**FAILED. Do not merge.**" in body
    assert "\n````text\n" in body
    assert "30000\n``` @everyone\n````\n" in body
    assert len(body) < 65_536


@pytest.mark.parametrize(("fence", "told"), [(79, "Unchanged at 79."), (None, "**Unknown**")])
def test_a_fence_that_stays_or_cannot_be_read(world, fence, told):
    world.upstream_publishes("0.39.0", fence)
    assert told in adopt(world)["body"]


def test_is_updated_only_when_the_default_branch_moves(world):
    first, refs = adopt(world), world.on_origin("show-ref")
    assert (adopt(world), world.on_origin("show-ref")) == (first, refs)
    assert world.gate_log() == ["magic-hermes"]

    world.land("Support the new series")
    updated = adopt(world)

    assert states(world) == ["OPEN"]
    assert world.on_origin("rev-parse", f"{SYNC}^") == world.git("rev-parse", "HEAD")
    assert world.on_origin("rev-parse", SYNC) in updated["body"]


def test_other_peoples_commits_are_kept_and_certified(world):
    adopt(world)
    theirs = world.colleague_pushes(SYNC)
    world.land("Later")
    assert f"**Passed** on {theirs}" in adopt(world)["body"]
    assert world.on_origin("rev-parse", SYNC) == theirs


def test_a_push_made_while_certifying_is_not_overwritten(world):
    adopt(world)
    world.land("Later")
    theirs = world.colleague_pushes(SYNC)
    world.on_origin("update-ref", f"refs/heads/{SYNC}", f"{theirs}^")
    world.during("magic-hermes", f'git -C "{world.origin}" update-ref refs/heads/{SYNC} {theirs}')
    world.run("adopt-upstream", "v0.39.0", status=1)
    assert world.on_origin("rev-parse", SYNC) == theirs


def test_a_newer_release_supersedes_the_open_one(world):
    adopt(world)
    world.upstream_publishes("0.40.0")
    assert adopt(world, "v0.40.0")["headRefName"] == "sync/magic-context-v0.40.0"
    assert states(world) == ["CLOSED", "OPEN"]
    assert "proposes v0.40.0: close it first" in world.refusal("adopt-upstream", "v0.39.5")


def test_a_declined_version_is_not_proposed_again(world):
    world.github.set(pulls=[{**adopt(world), "state": "CLOSED"}])
    assert "is closed" in world.run("adopt-upstream", "v0.39.0")
    assert states(world) == ["CLOSED"]


def test_a_forks_branch_of_the_same_name_is_left_alone(world):
    fork = {"number": 1, "url": "", "body": "", "state": "OPEN", "headRefName": SYNC}
    world.github.set(pulls=[{**fork, "isCrossRepository": True}])
    assert adopt(world)["number"] == 2
    assert world.github["pulls"][0]["body"] == ""


@pytest.mark.parametrize("fault", ["before", "after"])
def test_a_failure_to_open_is_resumed(world, fault):
    world.github.set(faults={"pr create": fault})
    world.run("adopt-upstream", "v0.39.0", status=1)
    adopt(world)
    assert states(world) == ["OPEN"]
    assert world.on_origin("rev-list", "--count", f"{BRANCH}..{SYNC}") == "1"


def test_a_dry_run_changes_nothing(world):
    before = world.snapshot()
    listed = world.run("adopt-upstream", "v0.39.0", "--dry-run")
    assert listed == f"Would certify 0.39.0 on {SYNC}, and open a pull request\n"
    assert (world.snapshot(), states(world)) == (before, [])


def test_a_patch_is_not_for_adoption(world):
    assert "is in the pinned series" in world.refusal("adopt-upstream", "v0.38.2")
