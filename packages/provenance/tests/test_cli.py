import argparse
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from magic_hermes_provenance.cli import configure, main

from .support import FORK, HTTPS, PIN

PACKAGE = Path(__file__).parents[1]


@pytest.fixture
def cli(repo, capsys, monkeypatch):
    monkeypatch.chdir(repo.path)
    return lambda *args: (main([*map(str, args)]), *capsys.readouterr())


def test_the_incident_from_report_to_repair(repo, cli):
    repo.suffer_incident()
    assert cli() == (
        1,
        f"""\
OK    repo_readable          {repo.path}
DRIFT origin_match           origin is {HTTPS}, not {PIN}
OK    pushurl_same_repo      no push URL is set
OK    push_destination       nothing else redirects a push
DRIFT branch_tracking        branch.master.remote is {HTTPS}, not origin
OK    branch_merge_tracking  branch.master.merge is refs/heads/master
Drifted: origin_match, branch_tracking
Fix: magic-hermes-provenance --repair --path '{repo.path}'
""",
        "",
    )
    code, out, _ = cli("--repair", "--dry-run")
    assert code == 1 and out.startswith(f"Would set remote.origin.url = {PIN} (was {HTTPS})\n")
    code, out, _ = cli("--repair")
    assert code == 0 and f"\nSet remote.origin.pushurl = {HTTPS} (was unset)\n" in out
    assert cli()[0] == 0


def test_advisory_drift_exits_1_and_names_the_repair(repo, cli):
    repo.set({"branch.master.merge": "refs/heads/fix"})
    code, out, _ = cli()
    assert code == 1 and "(advisory)" in out and "--repair" in out


def test_a_refusal_exits_1_with_the_whole_json_report(repo, cli):
    code, out, _ = cli("--repair", "--push-url", FORK, "--json")
    report = json.loads(out)
    assert (code, report["repo"], report["healthy"]) == (1, str(repo.path), True)
    assert report["repair"] == {"outcome": "refused", "writes": []}
    assert FORK in report["error"]
    assert set(report["facets"][1]) == {"id", "tier", "status", "message", "fix"}


@pytest.mark.parametrize(
    "url",
    [
        "https://SECRET@github.com/codeo1io/magic-hermes.git",
        "https://git:SECRET@github.com/codeo1io/magic-hermes.git",
        "https://git@corp:SECRET@github.com/someone/else.git",
        "https://me:SECRET/SECRET@SECRET@github.com/someone/else.git",
        "https://github.com/codeo1io/magic-hermes.git?a=1&access_token=SECRET",
        "me:SECRET@github.com:someone/else.git",
    ],
)
def test_tokens_are_masked_in_all_output(repo, cli, url):
    for options in ([], ["--expect", url], ["--dry-run", "--push-url", url], ["--repair"]):
        for style in ([], ["--json"]):
            repo.set({"remote.origin.url": url, "branch.master.remote": url})
            _, out, err = cli(*options, *style)
            assert "***" in out + err and "SECRET" not in out + err


def test_a_carried_url_keeps_its_token(repo, cli):
    url = HTTPS.replace("//", "//SECRET@")
    repo.set({"remote.origin.url": url})
    assert cli("--repair")[0] == 0
    assert repo.get("remote.origin.pushurl") == [url]


def test_control_characters_and_stray_bytes_are_spelled_out(repo, cli):
    repo.set({"remote.origin.url": "a\nHealthy\x1b[2J" + os.fsdecode(b"\xff")})
    assert "origin is a\\nHealthy\\x1b[2J\\udcff, not" in cli()[1]


@pytest.mark.parametrize(
    "args", [["--push-url", HTTPS], ["--expect", " "], ["--timeout", "nan"], ["x://SECRET@y/z"]]
)
def test_misuse_is_a_usage_error(args, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(args)
    assert "SECRET" not in capsys.readouterr().err


def assert_one_line_error(result, cause):
    code, out, err = result
    assert (code, out, err.count("\n")) == (1, "", 1)
    assert err.startswith("error: ") and cause in err


@pytest.mark.parametrize("mode", [[], ["--repair"]])
def test_a_path_that_is_no_repository(cli, home, mode):
    assert_one_line_error(cli("--path", home, *mode), "not a git repository")
    assert_one_line_error(cli("--path", home / "gone", *mode), "No such file")
    report = json.loads(cli("--path", home, "--json", *mode)[1])
    assert [(f["id"], f["status"]) for f in report["facets"]] == [("repo_readable", "drift")]


def test_a_broken_config(repo, cli):
    repo.config.write_text("oops!\n")
    assert_one_line_error(cli(), "bad config line 1")


def test_a_locked_config(repo, cli):
    repo.suffer_incident()
    repo.config.with_name("config.lock").touch()
    assert_one_line_error(cli("--repair"), "config.lock")


def test_a_missing_or_hung_git(cli, home, monkeypatch):
    sleep = shutil.which("sleep")
    monkeypatch.setenv("PATH", str(home))
    assert_one_line_error(cli(), "git is not installed")
    (home / "git").write_text(f"#!/bin/sh\nexec {sleep} 600\n")
    (home / "git").chmod(0o755)
    assert_one_line_error(cli("--timeout", "0.1"), "git did not answer within 0.1 s")


@pytest.mark.parametrize("args", [[], ["--json"], ["--help"], ["--push-url", HTTPS]])
def test_mounted_and_from_a_bare_checkout_it_behaves_the_same(repo, capsys, args):
    repo.suffer_incident()
    args = ["--path", str(repo.path), *args]
    host = argparse.ArgumentParser(prog="host")
    configure(host.add_subparsers().add_parser("provenance"))
    with pytest.raises(SystemExit) as mounted:
        namespace = host.parse_args(["provenance", *args])
        sys.exit(namespace.run(namespace))
    bare = subprocess.run(
        [sys.executable, "-IS", PACKAGE, *args],
        capture_output=True,
        text=True,
    )
    assert (mounted.value.code, *capsys.readouterr()) == (bare.returncode, bare.stdout, bare.stderr)


def test_every_flag_is_documented():
    parser = argparse.ArgumentParser(add_help=False)
    configure(parser)
    manual = (PACKAGE.parents[1] / "docs/reference/provenance.md").read_text()
    flags = [flag for action in parser._actions for flag in action.option_strings]
    assert [flag for flag in flags if f"`{flag}" not in manual] == []
