import random

import pytest

from magic_hermes_provenance import EXPECTED_ORIGIN, check

from .support import FORK, HTTPS, PIN, Repository, drift

SAME_REPOSITORY = [
    HTTPS,
    "https://GitHub.com/Codeo1io/Magic-Hermes/",
    "https://user:secret@github.com:443/codeo1io/magic-hermes",
    "ssh://git@github.com/codeo1io/magic-hermes.git",
    "ssh://git@ssh.github.com:443/codeo1io/magic-hermes.git",
    "github.com:/codeo1io/magic-hermes",
]
OTHER_REPOSITORIES = [
    FORK,
    "git@gitlab.com:codeo1io/magic-hermes.git",
    "https://github.com/codeo1io/magic-hermes-fork.git",
    "https://github.com/codeo1io/magic-hermes/../other",
    "https://github.com@example.invalid/codeo1io/magic-hermes.git",
    "https://example.invalid\\@github.com/codeo1io/magic-hermes.git",
    "https://example.invalid/github.com/codeo1io/magic-hermes.git",
    "https://[broken/codeo1io/magic-hermes.git",
    "helper::https://github.com/codeo1io/magic-hermes.git",
    "github.com/codeo1io/magic-hermes",
]


def test_a_healthy_checkout_is_found_from_within_and_left_untouched(repo, monkeypatch):
    (repo.path / "src").mkdir()
    monkeypatch.chdir(repo.path / "src")
    before = repo.files()
    report = check()
    assert (report.healthy, report.same_repository, report.repo) == (True, True, repo.path)
    assert report.expected == EXPECTED_ORIGIN == PIN
    assert repo.files() == before


def test_the_incident_is_seen_from_the_checkout_and_its_worktrees(repo):
    worktree = repo.worktree("fix/thing")
    repo.suffer_incident()
    report = check(repo.path)
    assert [facet.id for facet in report.strict_drift] == ["origin_match", "branch_tracking"]
    assert report.same_repository and not report.advisory_drift
    assert drift(check(worktree.path)) == ["origin_match", "branch_tracking"]


@pytest.mark.parametrize("url", SAME_REPOSITORY + OTHER_REPOSITORIES)
def test_urls_are_told_apart_by_host_owner_and_repository(repo, url):
    same = url in SAME_REPOSITORY
    repo.set({"remote.origin.pushurl": [HTTPS, url]})
    assert drift(check(repo.path)) == ([] if same else ["pushurl_same_repo"])
    repo.set({"remote.origin.url": url})
    assert check(repo.path).same_repository == same


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"url.git@github.com:someone/.pushInsteadOf": "git@github.com:codeo1io/"}, "InsteadOf"),
        ({"branch.master.pushRemote": "fork"}, "branch.master.pushRemote"),
        ({"branch.master.pushRemote": FORK}, "branch.master.pushRemote"),
        ({"remote.pushDefault": "fork"}, "remote.pushDefault"),
        ({"remote.origin.url": [PIN, FORK]}, "a second remote.origin.url"),
    ],
)
def test_any_other_way_to_push_elsewhere_is_strict_drift(repo, settings, cause):
    repo.set({"remote.fork.url": FORK, **settings})
    (facet,) = check(repo.path).strict_drift
    assert facet.id == "push_destination"
    assert f"{cause} sends pushes to {FORK}" in facet.message


@pytest.mark.parametrize(
    "settings",
    [
        {"url.https://github.com/.pushInsteadOf": "git@github.com:"},
        {"url.x:y/.pushInsteadOf": "git@github.com:", "remote.origin.pushurl": PIN},
        {"url.x:y/.pushInsteadOf": "git@", "url.https://github.com/.pushInsteadOf": PIN[:15]},
        {"remote.web.url": HTTPS, "remote.pushDefault": "web"},
        {"branch.master.pushRemote": "origin"},
        {"remote.fork.url": FORK, "branch.other.pushRemote": "fork"},
        {"remote.origin.url": [PIN, HTTPS]},
    ],
)
def test_another_route_to_the_same_repository_is_healthy(repo, settings):
    repo.set(settings)
    assert repo.git("remote", "get-url", "--push", "origin") in (PIN, HTTPS)
    assert drift(check(repo.path)) == []


def test_a_lookalike_that_maestro_accepts_is_still_caught(repo):
    repo.set({"remote.origin.url": "git@github.git.com:codeo1io/magic-hermes.git"})
    assert drift(check(repo.path)) == ["push_destination"]


def test_a_global_rewrite_rule_is_drift_and_is_named(repo):
    repo.git("config", "--global", "url.https://github.com/.insteadOf", "git@github.com:")
    (facet,) = check(repo.path).strict_drift
    assert facet.id == "origin_match" and "insteadOf" in facet.fix


def test_the_residue_of_a_push_to_a_fix_branch_is_advisory(tmp_path):
    remote = tmp_path / "remote.git"
    repo = Repository.create(tmp_path / "repo", origin=str(remote))
    repo.git("init", "--bare", remote)
    repo.git("push", "-u", "origin", "master:fix/thing")
    report = check(repo.path, expect=str(remote))
    (facet,) = report.advisory_drift
    assert (facet.id, report.healthy, report.strict_drift) == ("branch_merge_tracking", False, ())
    assert facet.fix == f"magic-hermes-provenance --repair --path {repo.path} --expect {remote}"


@pytest.mark.parametrize("switch", [["--detach"], ["-c", "new"], ["--orphan", "unborn"]])
def test_a_head_that_tracks_nothing_is_information(repo, switch):
    repo.git("switch", *switch)
    report = check(repo.path)
    assert report.healthy
    assert [facet.status for facet in report.facets[-2:]] == ["info", "info"]


def test_a_tag_named_like_the_branch_does_not_hide_drift(repo):
    repo.git("tag", "master")
    repo.set({"branch.master.remote": None})
    assert drift(check(repo.path)) == ["branch_tracking"]


def test_a_bare_repository_is_readable(repo, tmp_path):
    repo.git("clone", "--bare", ".", tmp_path / "bare.git")
    report = check(tmp_path / "bare.git", expect=f"{repo.path}/.")
    assert (report.healthy, report.repo) == (True, tmp_path / "bare.git")


def test_the_environment_cannot_redirect_the_check(repo, tmp_path, monkeypatch):
    decoy = Repository.create(tmp_path / "decoy")
    repo.suffer_incident()
    monkeypatch.setenv("GIT_DIR", str(decoy.config.parent))
    monkeypatch.setenv("GIT_COMMON_DIR", str(decoy.config.parent))
    monkeypatch.setenv("GIT_WORK_TREE", str(decoy.path))
    monkeypatch.setenv("GIT_CONFIG", str(decoy.config))
    report = check(repo.path)
    assert (report.repo, drift(report)) == (repo.path, ["origin_match", "branch_tracking"])


def mutated(rng, url):
    for _ in range(rng.randrange(4)):
        at = rng.choice([0, len(url), rng.randrange(len(url))])
        piece = rng.choice([".git", ".git", ".GIT", ".g.gitit", " ", "\t", "\n", "/", "x", "İ"])
        inserted = url[:at] + piece + url[at:]
        url = rng.choice([inserted, inserted, url.swapcase(), url.removesuffix(".git")])
    return url


def test_origin_match_never_differs_from_maestro(repo):
    def maestro(url):
        return url.strip().lower().replace(".git", "")

    rng = random.Random(7)
    repo.set({"url.git@github.com:.insteadOf": "gh:"})
    verdicts = []
    for _ in range(150):
        url = mutated(rng, rng.choice([PIN, PIN, HTTPS, "gh:codeo1io/magic-hermes"]))
        pin = mutated(rng, PIN)
        repo.set({"remote.origin.url": url})
        verdicts.append(maestro(repo.git("remote", "get-url", "origin")) == maestro(pin))
        ours = "origin_match" not in drift(check(repo.path, expect=pin))
        assert ours == verdicts[-1], (url, pin)
    assert min(verdicts.count(True), verdicts.count(False)) > 30
