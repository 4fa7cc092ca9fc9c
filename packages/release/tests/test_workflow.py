"""Run the sync workflow's own command lines, and hold its YAML and the manual to the tool."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from magic_hermes_release.cli import main

from .support import COMPATIBILITY, write_program

ROOT = Path(__file__).parents[3]
WORKFLOW = YAML(typ="safe").load(ROOT / ".github/workflows/sync-magic-context.yml")
JOBS = WORKFLOW["jobs"]


def run_job(world, name, **variables):
    """Run the steps that call our tool, as the runner would, and tell whether all passed."""
    program = f'#!/bin/sh\nexec "{sys.executable}" -m magic_hermes_release "$@"\n'
    write_program(world.folder / "bin/magic-hermes-release", program)
    scripts = [step.get("run", "") for step in JOBS[name]["steps"]]
    script = "\n".join(each for each in scripts if each.startswith("magic-hermes-release"))
    done = subprocess.run(["bash", "-ec", script], env={**os.environ, **variables}, timeout=300)
    return done.returncode == 0


def run_workflow(world):
    """Return the route taken and whether its job passed."""
    file = world.folder / "outputs"
    file.write_text("")
    assert run_job(world, "route", GITHUB_OUTPUT=str(file))
    outputs = dict(line.split("=") for line in file.read_text().splitlines())
    condition = f"needs.route.outputs.route == '{outputs['route']}'"
    chosen = [name for name, job in JOBS.items() if job.get("if") == condition]
    return chosen, all(run_job(world, name, TAG=outputs["tag"]) for name in chosen)


def test_a_patch_is_published_even_if_the_first_run_dies_after_its_push(world):
    world.run("publish", "0.1.0")
    world.upstream_publishes("0.38.2")
    world.github.set(faults={"release create": "draft"})

    assert run_workflow(world) == (["patch"], False)
    assert run_workflow(world) == (["patch"], True)
    assert run_workflow(world) == ([], True)

    releases = [(each["tagName"], each["isDraft"]) for each in world.github["releases"]]
    assert releases == [("v0.1.0", False), ("v0.1.1", False)]
    assert '"0.38.2"' in world.on_origin("show", f"v0.1.1:{COMPATIBILITY}")


def test_a_new_series_is_proposed_and_not_published(world):
    world.upstream_publishes("0.39.0")
    assert run_workflow(world) == (["adopt"], True)
    assert (len(world.github["pulls"]), world.github["releases"]) == (1, [])


def test_no_expression_is_expanded_into_a_script():
    scripts = [step.get("run", "") for job in JOBS.values() for step in job["steps"]]
    assert [script for script in scripts if "${{" in script] == []


def test_each_job_has_only_the_rights_that_it_uses():
    assert WORKFLOW["permissions"] == {}
    assert {name: job["permissions"] for name, job in JOBS.items()} == {
        "route": {"contents": "read"},
        "patch": {"contents": "write"},
        "adopt": {"contents": "write", "pull-requests": "write"},
    }


def test_the_manual_covers_every_command_flag_and_variable(capsys):
    def help_of(*command):
        with pytest.raises(SystemExit):
            main([*command, "--help"])
        return capsys.readouterr().out

    commands = re.findall(r"^    ([a-z-]+)", help_of(), re.MULTILINE)
    flags = {flag for command in commands for flag in re.findall(r"--[a-z-]+", help_of(command))}
    sources = "".join(path.read_text() for path in ROOT.glob("packages/release/src/*/*.py"))
    variables = re.findall(r"MAGIC_HERMES_\w+", sources)
    manual = (ROOT / "docs/reference/releasing.md").read_text()
    assert "publish" in commands
    assert {name for name in (*commands, *flags, *variables) if name not in manual} <= {"--help"}
