import pytest

from magic_hermes_provenance import check, repair

from .support import FORK, HTTPS, drift


@pytest.mark.parametrize("switch", [["--detach"], ["-c", "topic"]])
@pytest.mark.parametrize(
    ("key", "value", "facet"),
    [
        ("branch.master.remote", HTTPS, "branch_tracking"),
        ("branch.master.remote", "orign", "branch_tracking"),
        ("branch.idle.remote", HTTPS, "branch_tracking"),
        ("branch.master.merge", "refs/heads/fix", "branch_merge_tracking"),
    ],
)
def test_drift_is_seen_and_repaired_from_any_other_branch(repo, switch, key, value, facet):
    repo.git("switch", *switch)
    repo.set({key: value})
    assert drift(check(repo.path)) == [facet]
    report = repair(repo.path)
    assert report.healthy and [write.key for write in report.repair.writes] == [key]


@pytest.mark.parametrize("start", ["origin/master", "origin/release", "master"])
def test_a_topic_that_tracks_where_it_began_is_left_alone(repo, start):
    for name in ("master", "release"):
        repo.git("update-ref", f"refs/remotes/origin/{name}", "HEAD")
    repo.git("switch", "--track", "-c", "topic", start)
    report = repair(repo.path)
    assert (report.healthy, report.repair.outcome) == (True, "unchanged")


@pytest.mark.parametrize("remote", ["fork", FORK])
def test_an_idle_branch_from_a_fork_is_left_alone(repo, remote):
    repo.set({"remote.fork.url": FORK, "branch.theirs.remote": remote})
    report = repair(repo.path)
    assert (report.healthy, report.repair.outcome) == (True, "unchanged")


def test_the_default_branch_is_the_one_that_origin_names(repo):
    repo.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/trunk")
    repo.set({"branch.master.merge": "refs/heads/trunk"})
    assert check(repo.path).healthy
    repo.set({"branch.trunk.remote": ".", "branch.trunk.merge": "refs/heads/fix"})
    assert drift(check(repo.path)) == ["branch_tracking", "branch_merge_tracking"]
