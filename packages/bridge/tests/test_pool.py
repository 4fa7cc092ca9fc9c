"""The lives of sidecars."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from magic_hermes_bridge import (
    ChildResult,
    Pool,
    SidecarError,
    SidecarTimeout,
    UpstreamMissing,
    find_runtime,
    sidecar_package_root,
    user_config_path,
)

from .parents import ENDINGS, parent_that_ends
from .support import PATIENCE, Chat, ScriptedHost, eventually, hang, is_gone, make_copy


def configured(project):
    (project / ".cortexkit").mkdir(parents=True)
    (project / ".cortexkit" / "magic-context.jsonc").write_text("{}")
    return project


def test_projects_share_a_sidecar_unless_they_have_settings(probe, tmp_path):
    folders = [tmp_path / "a", tmp_path / "b", configured(tmp_path / "c")]
    a, b, c = (probe(project=folder, name=folder.name).act("facts") for folder in folders)
    assert a["pid"] == b["pid"] != c["pid"]
    assert [a["cwd"], b["cwd"], c["cwd"]] == list(map(str, folders))


def test_scheduled_work_goes_to_the_host_of_its_project(probe, tmp_path):
    ada, bo = (probe(project=tmp_path / name, name=name) for name in ("ada", "bo"))
    ada.host.script = lambda request: ChildResult("Done.")
    ada.ask("Hello.")
    bo.act("sweep", directory=str(ada.session.project))
    assert [request.cwd for request in ada.host.requests] == [ada.session.project]
    assert bo.host.requests == []


def test_changed_settings_need_no_restart(probe):
    chat = probe()
    before = chat.act("facts")["pid"]
    user_config_path().parent.mkdir(parents=True)
    user_config_path().write_text('{"dreamer": {}}')
    assert chat.act("facts")["pid"] != before
    eventually(lambda: is_gone(before))


def test_upstreams_own_timers_do_not_put_off_the_exit(probe, monkeypatch):
    monkeypatch.setattr("magic_hermes_bridge._pool._BETWEEN_CHILDREN_SECONDS", 0)
    with Pool(idle_seconds=0.6) as pool:
        probe(pool=pool).act("chatter")
        eventually(lambda: not pool.pids())


def test_a_sidecar_starts_when_needed_and_goes_when_idle(probe):
    with Pool(idle_seconds=0.2) as pool:
        chat = probe(pool=pool)
        chat.session.close()
        assert chat.session.wait_idle(0)
        assert pool.pids() == []
        render = chat.ask("Hello.")
        eventually(lambda: not pool.pids())
        assert chat.render() == render


def test_a_full_pool_retires_a_quiet_sidecar_before_a_working_one(probe, tmp_path):
    with Pool(limit=2) as pool:
        working, quiet, new = (
            probe(pool=pool, project=configured(tmp_path / name), host=ScriptedHost(hang))
            for name in "abc"
        )
        working.act("background", prompt="Go.")
        eventually(lambda: working.host.requests)
        first, second, third = (chat.act("facts")["pid"] for chat in (working, quiet, new))
        eventually(lambda: is_gone(second))
        assert sorted(pool.pids()) == sorted([first, third])


def test_a_pool_with_every_sidecar_in_use_says_so(probe, tmp_path):
    with ThreadPoolExecutor() as threads, Pool(limit=1) as pool:
        busy = probe(pool=pool, host=ScriptedHost(hang))
        threads.submit(busy.command, "ctx-dream", "Dream.")
        eventually(lambda: busy.host.requests)
        with pytest.raises(SidecarTimeout, match="are busy"):
            probe(pool=pool, project=configured(tmp_path / "other")).render(timeout=0.1)


@pytest.mark.parametrize("stall", [{"act": "spin"}, {"act": "sleep", "ms": 10**9}])
def test_a_sidecar_that_stops_answering_is_replaced(probe, stall):
    with Pool(hung_seconds=0.2) as pool:
        chat = probe(pool=pool)
        render = chat.ask("Hello.")
        (pid,) = pool.pids()
        with pytest.raises(SidecarTimeout):
            chat.session.call_tool(chat.branch, "ctx_probe", stall, timeout=2)
        eventually(lambda: is_gone(pid))
        assert chat.render() == render


@pytest.mark.parametrize(
    ("code", "error", "words"),
    [
        ('import "left-pad";', UpstreamMissing, "Cannot find package 'left-pad'"),
        ('console.error("Error: no"); process.exit(7);', SidecarError, "exit code 7: Error: no"),
    ],
)
def test_a_failed_start_is_explained_and_not_retried_at_once(
    node, tmp_path, project, pool, code, error, words
):
    root = make_copy(tmp_path / "broken", code=code)
    chat = Chat(find_runtime(root), project, pool)
    for _ in range(2):
        with pytest.raises(error, match=words):
            chat.ask("Hello.")
        (root / "dist" / "index.js").write_text("process.exit(8)")
    pool.close()
    with pytest.raises(SidecarError, match="exit code 8"):
        chat.render()


def test_a_sidecar_is_recognisable_but_cannot_pass_for_pi(extension_root, project, pool):
    root = extension_root.rename(extension_root.with_name("pi-coding-agent 100%"))
    Chat(find_runtime(root), project, pool).session.start()
    argv = eventually(lambda: psutil.Process(*pool.pids()).cmdline())
    assert sidecar_package_root(argv) == root
    assert "pi-coding-agent" not in " ".join(argv)
    assert sidecar_package_root(["grep", "--", argv[-1]]) is None


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_sidecar_follows_its_parent_out(extension_root, project, ending):
    with parent_that_ends(ending, extension_root, project, "ctx-dream", "Dream.") as sidecar:
        assert not is_gone(sidecar)
    assert is_gone(sidecar)


def test_a_stuck_sidecar_follows_its_parent_out_too(extension_root, project):
    script = """if True:
        import contextlib, os, sys
        from support import Chat
        from magic_hermes_bridge import SidecarTimeout, find_runtime
        chat = Chat(find_runtime(sys.argv[1]), sys.argv[2])
        print(chat.act("facts")["pid"], flush=True)
        with contextlib.suppress(SidecarTimeout):
            chat.session.call_tool([], "ctx_probe", {"act": "spin"}, timeout=1)
        os._exit(0)
    """
    argv = [sys.executable, "-c", script, extension_root, project]
    sidecar = int(subprocess.check_output(argv, cwd=Path(__file__).parent, timeout=PATIENCE))
    eventually(lambda: is_gone(sidecar))
