"""The toolkit on stores that a real Magic Context writes."""

import os

import pytest

import magic_hermes_bridge as bridge
from magic_hermes_store import partial_successes, store_lane

from .support import add_port_file, memories

OLD_ROOT_VARIABLE = "MAGIC_HERMES_OLD_PACKAGE_ROOT"
# Read at import, before each test's environment is cleaned.
OLD_ROOT = os.environ.get(OLD_ROOT_VARIABLE)
MEMORY = "Deploys run on Tuesdays, never on Fridays."

pytestmark = pytest.mark.upstream


@pytest.fixture
def session(upstream_root, tmp_path):
    """Start a session with the copy at `root`. Its sidecar then stays on the store."""
    config = bridge.user_config_path()
    config.parent.mkdir(parents=True)
    config.write_text('{"embedding": {"provider": "off"}}')
    pool = bridge.Pool()

    def session(root):
        runtime = bridge.Runtime(bridge.find_node(), bridge.read_copy(root))
        model = bridge.Model("test", "test", 200_000, 8192)
        return bridge.Session(runtime, "session", tmp_path, model, bridge.Host(), pool=pool)

    yield session
    pool.close()


@pytest.mark.skipif(not OLD_ROOT, reason=f"name an older copy in {OLD_ROOT_VARIABLE}")
def test_an_old_store_is_refused_then_drained_and_migrated(cli, session, upstream_root, spawn):
    old, new = bridge.read_copy(OLD_ROOT), bridge.read_copy(upstream_root)
    if old.lane >= new.lane:
        pytest.skip(f"{OLD_ROOT_VARIABLE} is not older than the copy under test")
    store = bridge.store_path(new)
    write = {"action": "write", "category": "CONSTRAINTS", "content": MEMORY}
    session(old.root).call_tool([], "ctx_memory", write, timeout=300)
    assert cli("guard", "apply").code == 0
    server = spawn(store, name="opencode")
    add_port_file(store, server.pid)
    holders = cli("db", "blockers", "--json").json["holders"]
    (sidecar,) = (holder for holder in holders if holder["kind"] == "hermes-sidecar")
    assert (sidecar["build"], sidecar["named_by_upstream"]) == (old.version, False)

    refused = cli("db", "migrate")
    assert refused.code == 2 and f"PID {server.pid}" in refused.err
    assert store_lane() == old.lane < new.lane

    drained = cli("db", "migrate", "--kill-blockers", "--json")
    assert drained.code == 0, drained.err
    report = drained.json
    assert [holder["pid"] for holder in report["signalled"]] == [sidecar["pid"], server.pid]
    assert (report["guard"], report["holders"], store_lane()) == ("active", [], new.lane)
    assert store_lane(report["backup"]["path"]) == old.lane
    assert memories(store) == memories(report["backup"]["path"]) == [MEMORY]
    read = session(new.root).call_tool([], "ctx_memory", {"action": "get", "ids": [1]}, timeout=300)
    assert MEMORY in read.text


def exchange(number):
    parts = [{"type": "text", "text": f"Step {number}. " + "Some words about the build. " * 100}]
    reply = {"role": "assistant", "content": parts, "stopReason": "stop"}
    yield bridge.Entry(f"user-{number}", number * 2000, {"role": "user", "content": parts})
    yield bridge.Entry(f"reply-{number}", number * 2000 + 1000, reply)


def test_a_real_failure_is_reported_although_the_guard_relabels_it(cli, session, upstream_root):
    """The plain `Host` runs no agents, so the historian fails as it would on a provider error."""
    chat = session(upstream_root)
    branch = [entry for number in range(1, 40) for entry in exchange(number)]
    chat.render(branch, "Be brief.", timeout=300)
    assert cli("guard", "apply").code == 0

    chat.run_command(branch, "ctx-wrapup", timeout=300)

    status = cli("guard", "status", "--json").json
    (failure,) = status["real_failures"]
    assert (failure["session_id"], failure["harness"]) == ("session", "hermes")
    assert "runs no agents" in failure["last_error"]
    assert status["reclassified_24h"] == failure["count"] > 0
    assert partial_successes() == 0
