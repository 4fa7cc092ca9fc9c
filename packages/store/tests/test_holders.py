import json
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace

import psutil
import pytest

from magic_hermes_store import _drain, _holders
from magic_hermes_store._drain import drain
from magic_hermes_store._harnesses import classify, upstream_takes_for_pi
from magic_hermes_store._holders import find_holders

from .support import add_port_file, hours_ago, make_package, make_store


def holder_of(store, child, suspects=()):
    return next((h for h in find_holders(store, suspects) if h.pid == child.pid), None)


@pytest.mark.parametrize(
    ("command", "named", "kind"),
    [
        ("pi", True, "pi"),
        ("/usr/bin/omp --resume", True, "pi"),
        ("node /usr/local/bin/pi", True, "pi"),
        ("bun /x/pi.mjs", True, "pi"),
        ("node --no-warnings /x/pi-coding-agent/dist/cli.js", True, "pi"),
        ("node lint.js /src/pi-coding-agent/", True, "unknown"),
        ("node /src/pi-coding-agent/node_modules/.bin/tsc", True, "unknown"),
        ("vim pi-coding-agent/pi.js", False, "unknown"),
        ("pip install pi", False, "unknown"),
        ("/opt/bin/.opencode serve", False, "opencode"),
        ("node /usr/bin/opencode", False, "opencode"),
        ("less opencode", False, "unknown"),
        ("", False, "unknown"),
    ],
)
def test_command_lines(command, named, kind):
    assert (upstream_takes_for_pi(command.split()), classify(command.split())) == (named, kind)


def test_status_shows_lanes_gap_size_and_holders(cli, store, package, spawn):
    child = spawn(store, name="opencode")
    assert cli("db", "status").out == (
        f"Store:         {store}\n"
        "Size:          0.1 MB\n"
        "Store lane:    69\n"
        f"Package lane:  79 (0.38.1 at {package})\n"
        "Gap:           the store is 10 behind; run `db migrate`\n"
        f"Holders:       PID {child.pid} (opencode)\n"
    )
    status = cli("db", "--json", "status").json
    assert (status["gap"], [holder["pid"] for holder in status["holders"]]) == (10, [child.pid])


def test_status_needs_no_package_and_starts_nothing(cli, store, spawn, monkeypatch):
    spawn(store, name="opencode")
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(subprocess.Popen, "__init__", lambda *a, **k: pytest.fail("started"))
    assert cli("db", "status", "--json").json["gap"] is None
    assert cli("db", "blockers").code == 0


def test_blockers_marks_those_that_upstream_would_name(cli, store, spawn, home, package):
    make_package(home / ".cache/opencode/node_modules/@cortexkit/pi-magic-context", "0.33.0")
    server, reader = spawn(store, name="opencode"), spawn(store)
    sidecar = spawn(store, name="node", args=[f"--magic-hermes-sidecar={package}"])
    add_port_file(store, server.pid, token="SECRET")
    result = cli("db", "blockers", "--json")
    found = {
        holder["pid"]: [holder[key] for key in ("kind", "build", "named_by_upstream", "evidence")]
        for holder in result.json["holders"]
        if holder["uses_store"]
    }
    assert found == {
        server.pid: ["opencode", "0.33.0", True, ["open_file", "port_file"]],
        reader.pid: ["unknown", None, False, ["open_file"]],
        sidecar.pid: ["hermes-sidecar", "0.38.1", False, ["open_file"]],
    }
    text = cli("db", "blockers").out
    assert f"PID {reader.pid} is never signalled: it is not a known harness" in text
    assert "SECRET" not in text + result.out


def test_a_build_that_was_replaced_under_its_process_is_not_reported(store, spawn, package):
    sidecar = spawn(store, name="node", args=[f"--magic-hermes-sidecar={package}"])
    time.sleep(2.1)
    (package / "package.json").touch()
    holder = holder_of(store, sidecar)
    assert (holder.build, holder.build_replaced) == (None, True)


def test_pi_is_found_by_name_and_placed_by_its_environment(store, spawn, tmp_path, monkeypatch):
    # A real marker would block every other test's store, so the rule is aimed at another name.
    monkeypatch.setattr("magic_hermes_store._harnesses._PI_PROGRAMS", {"not-quite-pi"})
    ours = spawn(name="not-quite-pi")
    elsewhere = spawn(name="not-quite-pi", env=os.environ | {"XDG_DATA_HOME": str(tmp_path)})
    moved = spawn(make_store(tmp_path / "context.db"), name="not-quite-pi")
    holders = [holder_of(store, child) for child in (ours, elsewhere, moved)]
    assert {(h.kind, h.evidence, h.named_by_upstream) for h in holders} == {
        ("pi", ("process_name",), True)
    }
    assert [holder.pid for holder in drain(store, holders)] == [ours.pid]
    assert (ours.wait(), elsewhere.poll(), moved.poll()) == (15, None, None)


def test_a_reused_pid_is_never_taken_for_the_record_s_writer(store, spawn):
    child = spawn()
    record = add_port_file(store, child.pid, kind="server", started_at=hours_ago(1))
    assert holder_of(store, child) is None
    assert record.exists()
    # Upstream allows two minutes, and so names this process.
    add_port_file(store, child.pid, kind="server", started_at=hours_ago(1 / 60))
    holder = holder_of(store, child)
    assert (holder.named_by_upstream, holder.kind) == (True, "unknown")
    assert (drain(store, [holder]), child.poll()) == ([], None)
    add_port_file(store, child.pid, kind="server")
    assert holder_of(store, child).kind == "opencode"


def test_old_and_unreadable_records(cli, store, spawn):
    child = spawn(name="opencode")
    record = add_port_file(store, child.pid)
    record.write_text("4096\n")
    assert holder_of(store, child).evidence == ("port_file",)
    for junk in ("", "{", "[]", '{"port": 1, "pid": -1}', '{"port": 1, "pid": 1e999}'):
        record.write_text(junk)
        assert cli("db", "blockers", "--json").json["unreadable_port_files"] == [str(record)]
    os.utime(record, (0, 0))
    assert cli("db", "blockers", "--json").json["unreadable_port_files"] == []


def test_drain_asks_and_then_insists(store, spawn, monkeypatch):
    polite, stubborn = spawn(store, name="opencode"), spawn(store, name="opencode", stubborn=True)
    record = add_port_file(store, stubborn.pid)
    drain(store, [holder_of(store, polite)])
    monkeypatch.setattr(_drain, "GRACE_SECONDS", 2)
    drain(store, [holder_of(store, stubborn)])
    assert (polite.wait(), stubborn.wait(), record.exists()) == (15, -signal.SIGKILL, False)


def test_identity_is_rechecked_before_each_signal(store, spawn, monkeypatch):
    child = spawn(store, name="opencode", stubborn=True)
    holder = holder_of(store, child)
    assert drain(store, [replace(holder, started_at=holder.started_at - 1)]) == []

    def pid_is_reused(*_):
        monkeypatch.setattr(psutil.Process, "create_time", lambda _: holder.started_at + 60)

    monkeypatch.setattr(_drain, "wait_for_exit", pid_is_reused)
    assert drain(store, [holder]) == [holder]
    with pytest.raises(subprocess.TimeoutExpired):
        child.wait(0.2)


def test_another_user_s_process_is_spared(store, spawn, monkeypatch):
    child = spawn(store, name="opencode")
    monkeypatch.setattr(_holders, "_owner", lambda process: process.pid == child.pid)
    holder = holder_of(store, child)
    assert (holder.spared_because, drain(store, [holder])) == ("it belongs to another user", [])


def test_an_ancestor_is_spared(store):
    add_port_file(store, os.getpid(), kind="server")
    command = [sys.executable, "-m", "magic_hermes_store", "db", "blockers", "--json"]
    holders = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["holders"]
    (parent,) = (holder for holder in holders if holder["pid"] == os.getpid())
    assert parent["spared_because"] == "it is an ancestor of this command"
