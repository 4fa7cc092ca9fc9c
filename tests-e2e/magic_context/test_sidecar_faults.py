"""A sidecar that fails mid-request. The bridge's probe extension lets this run without upstream."""

import json
import shlex
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from magic_hermes_bridge import manifest
from testbed.hermes import Hermes
from testbed.summariser import unavailable

from ..support import journalled, processes_of, wait_until, work

PROBE = Path(__file__).parents[2] / "packages" / "bridge" / "tests" / "extension"
IMPATIENT = (
    "setattr(__import__('sys').modules['magic_hermes.magic_context.renderer'], 'RENDER_SECONDS', 5)"
)


@pytest.fixture
def probe(bare, installed, node):
    bare.adopt(installed)
    root = bare.root / "probe"
    shutil.copytree(PROBE, root / "dist")
    package = {"name": manifest().package, "version": manifest().tested_version, "type": "module"}
    (root / "package.json").write_text(json.dumps(package))
    bare.use_magic_context(root, node)
    return bare


@pytest.fixture(params=["probe", pytest.param("magic", marks=pytest.mark.upstream)])
def sabotaged(request, node):
    home = request.getfixturevalue(request.param)
    wrapper = home.root / "node"
    preload = [str(node), "--import", str(Path(__file__).with_name("sabotage.mjs"))]
    wrapper.write_text(f'#!/bin/sh\nexec {shlex.join(preload)} "$@"\n')
    wrapper.chmod(0o755)
    home.environment |= {"MAGIC_HERMES_NODE": str(wrapper), "SABOTAGE": str(home.root / "fault")}
    yield home
    wait_until(lambda: not processes_of(home))
    assert home.failures() == []


@pytest.mark.parametrize("fault", ["killed", "hung", "junk"])
def test_the_last_render_is_extended_and_fitted(sabotaged, fault):
    home = sabotaged
    with Hermes(home) as hermes:
        before = work(hermes, 2, lines=100)[-1].requests[-1]
        hermes.ask("evaluate", expression=IMPATIENT)
        (home.root / "fault").write_text(fault)
        during = hermes.say("Carry on.", "Yes.")
        work(hermes, 6, lines=1800, label="Later job")
    assert not (home.root / "fault").exists()
    assert during.requests[0].extends(before)
    assert "Carry on." in during.requests[0].prompt
    assert ("magic-hermes:" in during.shown) == (fault != "junk")
    assert home.provider.rejected == []
    assert len(journalled(home, hermes.session)) == 8 * 4 + 2


@pytest.mark.parametrize("copy", ["probe", pytest.param("magic", marks=pytest.mark.upstream)])
def test_ctrl_c_ends_the_wait_for_a_historian_that_hangs(request, copy):
    home, released = request.getfixturevalue(copy), threading.Event()
    home.environment["PROBE_FOLDS"] = "1"
    home.configure({"magic_hermes": {"auto_reduce": False}})  # a drop would start the historian
    asked = home.root / "asked"

    def hang(request):
        asked.touch()
        released.wait(60)
        return unavailable(request)

    home.provider.auxiliary = hang
    with Hermes(home, "cli") as hermes:
        work(hermes, 6, lines=300)
        for command in ("/ctx-wrapup 4", "/compress"):
            asked.unlink(missing_ok=True)
            stopped = hermes.say(command, interrupt_when=str(asked))
            assert "The summary was stopped." in stopped.shown
            assert stopped.seconds < 15
        assert hermes.say("Carry on.", "Yes.").reply == "Yes."
        released.set()


def test_hermes_killed_leaves_no_sidecar(sabotaged):
    with Hermes(sabotaged) as hermes:
        hermes.say("Hello.")
        assert len(processes_of(sabotaged)) > 1
        hermes.stop(kill=True)


@pytest.mark.upstream
def test_five_one_shot_runs_at_once_while_a_sidecar_never_answers(magic, node):
    wrapper = magic.root / "node"
    wrapper.write_text(
        f'#!/bin/sh\n[ "$1" = --version ] && exec {shlex.quote(str(node))} "$@"\n'
        'echo started >>"$0.log"\n'
        "exec cat 3>&1 >/dev/null\n"
    )
    wrapper.chmod(0o755)
    magic.environment["MAGIC_HERMES_NODE"] = str(wrapper)
    with ThreadPoolExecutor(5) as pool:
        runs = list(pool.map(lambda n: magic.run_hermes("-z", f"Question {n}."), range(5)))
    assert [(run.returncode, run.stdout[:6]) for run in runs] == [(0, "Reply ")] * 5
    # Each waits once to learn of the tools and commands, and once for its request.
    assert wrapper.with_suffix(".log").read_text().count("started") == 2 * 5
    wait_until(lambda: not processes_of(magic))
