import shutil
import time

import pytest

import magic_hermes_bridge as bridge
from magic_hermes.doctor.store import check_guard, check_historian, check_store
from magic_hermes.doctor.upstream import check_node, check_upstream

from ..install.world import NEWER, OLDER, make_copy, write
from .examine import examine, statuses

DEMAND = "magic_hermes: {backend: magic-context}\n"


def test_a_missing_runtime_warns_of_the_embedded_backend_unless_it_is_demanded(world):
    rows = examine(world, check_node, check_upstream)
    assert statuses(rows) == {"node": "WARN", "upstream.discovery": "WARN"}
    assert all("embedded backend" in row for row in rows.values())
    write(world.config, DEMAND)
    assert set(statuses(examine(world, check_node, check_upstream)).values()) == {"FAIL"}


def test_a_node_that_runs_out_of_time_is_no_failure(world, tmp_path, monkeypatch):
    write(world.config, DEMAND)
    node = tmp_path / "slow-node"
    write(node, "#!/bin/sh\nexec /bin/sleep 60\n")
    node.chmod(0o755)
    monkeypatch.setenv("MAGIC_HERMES_NODE", str(node))
    monkeypatch.setattr("magic_hermes_bridge._node._VERSION_SECONDS", 0.2)
    row = examine(world, check_node)["node"]
    assert row.startswith(f"WARN `{node} --version` did not answer")


@pytest.mark.usefixtures("with_node", "quick_hermes")
def test_a_copy_that_install_verified_must_stay(world, tmp_path):
    world.run("install", "--package-root", make_copy(tmp_path / "copy"), code=0)
    shutil.rmtree(tmp_path / "copy")
    assert statuses(examine(world, check_upstream)) == {"upstream.discovery": "FAIL"}
    make_copy(world.pi_copy)
    assert examine(world, check_upstream)["upstream.discovery"].startswith("WARN The copy that")


def test_the_pin_and_newer_copies(world):
    make_copy(world.pi_copy, NEWER)
    assert "neither validated" in examine(world, check_upstream)["upstream.version"]
    make_copy(world.own_copy, OLDER)
    assert examine(world, check_upstream)["upstream.version"].startswith(f"WARN {OLDER} is not")
    make_copy(world.own_copy)
    rows = examine(world, check_upstream)
    assert list(statuses(rows).values()) == ["PASS", "PASS", "WARN"]
    assert f"{NEWER} at {world.pi_copy}" in rows["upstream.newer"]


@pytest.mark.usefixtures("with_node")
class TestTheStore:
    def test_one_that_is_ahead_is_one_typed_failure(self, world):
        write(world.config, DEMAND)
        make_copy(world.own_copy)
        make_copy(world.pi_copy, NEWER, lane=90)
        world.make_store(90)
        rows = examine(world, check_upstream, check_store, check_guard, check_historian)
        (failure,) = [row for row in rows.values() if row.startswith("FAIL")]
        for words in ("shared-store lane skew", "lane 90", "lane 79", "magic-hermes install"):
            assert words in failure
        assert f"certify --package-root {world.pi_copy}" in failure
        assert "--force" not in failure

    @pytest.mark.parametrize("lane", [None, 69])
    def test_one_that_is_missing_or_behind_is_not_opened(self, world, lane):
        make_copy(world.own_copy)
        if lane:
            world.make_store(lane)
        before = world.snapshot()
        rows = examine(world, check_store)
        assert rows["sidecar.handshake"] == "PASS The sidecar started and opened a throwaway store"
        assert statuses(rows).get("store.lane") == (lane and "WARN")
        assert world.snapshot() == before

    def test_one_that_is_damaged_fails_and_is_not_opened(self, world):
        make_copy(world.own_copy)
        world.make_store()
        with world.store.open("r+b") as store:
            store.seek(-4096, 2)
            store.write(b"\xff" * 4096)
        rows = examine(world, check_store)
        assert rows["store.integrity"].startswith("FAIL quick_check")
        assert "throwaway" in rows["sidecar.handshake"]

    def test_a_large_one_gets_a_spot_check(self, world, monkeypatch):
        monkeypatch.setattr("magic_hermes.doctor.store._LARGEST_READ_WHOLE", 0)
        world.make_store()
        assert examine(world, check_store)["store.integrity"].startswith("PASS A spot check")
        with world.store.open("r+b") as store:
            store.seek(-4096, 2)
            store.write(bytes(4096))
        assert examine(world, check_store)["store.integrity"].startswith("FAIL A spot check")

    def test_the_variable_names_another(self, world, tmp_path, monkeypatch):
        make_copy(world.own_copy)
        world.make_store()
        monkeypatch.setenv("MAGIC_CONTEXT_DB_PATH", str(world.store.rename(tmp_path / "a #1?.db")))
        assert set(statuses(examine(world, check_store)).values()) == {"PASS", "INFO"}
        assert not world.store.exists()

    @pytest.mark.parametrize(
        ("edit", "id", "start"),
        [
            (
                ("const REFUSAL", "throw 1; const REFUSAL"),
                "handshake",
                "FAIL Magic Context does not",
            ),
            (("setHarness", "nameHost"), "surface", "FAIL Magic Context"),
            (('"ctx_note", ', ""), "surface", "WARN It does not offer ctx_note"),
        ],
    )
    def test_a_broken_copy(self, world, edit, id, start):
        write(world.config, DEMAND)
        make_copy(world.own_copy, edit=edit)
        assert examine(world, check_store)[f"sidecar.{id}"].startswith(start)

    def test_a_sidecar_that_never_answers_is_a_warning(self, world):
        write(world.config, DEMAND)
        make_copy(
            world.own_copy, edit=("const REFUSAL", "await new Promise(() => {}); const REFUSAL")
        )
        assert list(examine(world, check_store, seconds=2).values())[-1].startswith(
            "WARN This check ran"
        )

    @pytest.mark.upstream
    def test_the_real_copy_changes_neither_the_store_nor_its_config(self, world, isolated_upstream):
        bridge.open_store(bridge.find_runtime())
        before = {
            path: state for path, state in world.contents().items() if "-shm" not in path.name
        }
        rows = examine(world, check_store)
        assert rows.pop("dreamer").startswith("INFO The Dreamer is off")
        assert set(statuses(rows).values()) == {"PASS"}
        assert rows["sidecar.handshake"].endswith("the shared store")
        assert {path: world.contents()[path] for path in before} == before


def test_the_guard_never_fails(world):
    assert examine(world, check_guard, check_historian) == {}
    world.make_store()
    assert examine(world, check_guard)["guard"].startswith("INFO The historian guard is absent")
    world.sql(
        "CREATE TRIGGER mh_historian_classification_guard AFTER INSERT ON historian_runs"
        " BEGIN SELECT 1; END"
    )
    assert examine(world, check_guard)["guard"].startswith("WARN The historian guard is drifted")
    world.run("guard", "apply", code=0)
    assert examine(world, check_guard)["guard"].startswith("PASS")
    world.store.write_bytes(b"not a database" * 100)
    rows = examine(world, check_store, check_guard, check_historian)
    assert rows["guard"].startswith("WARN The historian guard is unreadable")
    assert [id for id, status in statuses(rows).items() if status == "FAIL"] == ["store.lane"]


def test_the_historians_partial_runs_and_real_failures(world):
    world.make_store()
    now, long_ago = time.time() * 1000, 1_000
    for unprocessed, at in [(7, now), (11, now), (None, now), (7, long_ago)]:
        world.sql(
            "INSERT INTO historian_runs VALUES ('success', NULL, 1, 10, ?, ?)", unprocessed, at
        )
    world.sql("INSERT INTO session_meta VALUES ('abandoned', 'pi', 9, 'old', ?)", long_ago)
    rows = examine(world, check_historian)
    assert statuses(rows) == {"historian.partial": "INFO", "historian.failures": "PASS"}
    assert rows["historian.partial"].endswith(": 1")
    world.sql("INSERT INTO session_meta VALUES ('s1', 'hermes', 3, 'HTTP 429', ?)", now)
    row = examine(world, check_historian)["historian.failures"]
    assert row.startswith("WARN")
    assert "s1 (hermes), has failed 3 in a row: HTTP 429" in row
