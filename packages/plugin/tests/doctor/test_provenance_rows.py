import subprocess

import pytest

from magic_hermes.doctor.provenance import check_provenance
from magic_hermes_provenance import EXPECTED_ORIGIN

from .examine import examine, statuses

STATES = {
    "healthy": {},
    "strict": {"remote.origin.url": "https://github.com/codeo1io/magic-hermes.git"},
    "advisory": {"branch.main.remote": "origin", "branch.main.merge": "refs/heads/fix"},
    "foreign": {"remote.origin.url": "git@example.invalid:someone/else.git"},
}


def checkout(path, state):
    subprocess.run(["git", "init", "-q", "-b", "main", path], check=True)
    for key, value in {"remote.origin.url": EXPECTED_ORIGIN, **STATES[state]}.items():
        subprocess.run(["git", "-C", path, "config", key, value], check=True)
    return path


@pytest.mark.parametrize(
    ("context", "expected"),
    [
        ("named", ["PASS", "FAIL", "WARN", "FAIL"]),
        ("canonical", ["PASS", "FAIL", "WARN", "FAIL"]),
        ("here", ["PASS", "WARN", "WARN", None]),
        ("ci", ["INFO"] * 4),
    ],
)
def test_context_sets_the_severity(world, tmp_path, monkeypatch, context, expected):
    found = []
    for state in STATES:
        path = checkout(tmp_path / state, state)
        if context == "named":
            monkeypatch.setenv("MAGIC_HERMES_PROVENANCE_REPO", str(path))
        elif context == "canonical":
            monkeypatch.setattr("magic_hermes.doctor.provenance.CANONICAL_CHECKOUT", path)
        else:
            monkeypatch.chdir(path)
        monkeypatch.setenv("CI", str(context in ("ci", "named")).lower())
        found.append(statuses(examine(world, check_provenance)).get("provenance"))
    assert found == expected


def test_on_the_maintainers_host_a_second_checkout_only_warns(world, tmp_path, monkeypatch):
    checkout(tmp_path / "canonical", "healthy")
    monkeypatch.chdir(checkout(tmp_path / "second", "strict"))
    rows = examine(world, check_provenance)
    assert statuses(rows) == {"provenance": "PASS", "provenance.here": "WARN"}
    assert "--repair" in rows["provenance.here"]


def test_any_other_directory_has_no_row(world):
    assert examine(world, check_provenance) == {}
