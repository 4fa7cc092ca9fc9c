"""`db migrate`, through real Node and a stand-in for upstream. See also test_upstream.py."""

import shutil
from pathlib import Path

import pytest

from magic_hermes_store import _migrate, _sqlite, store_lane

from .support import add_port_file, corrupt, make_store, memories, snapshot, sql


@pytest.fixture(autouse=True)
def extension(package, node):
    script = package / "dist" / "index.js"
    shutil.copy(Path(__file__).with_name("migrating_extension.mjs"), script)
    return script


@pytest.fixture
def server(store, spawn):
    child = spawn(store, name="opencode", last_words="INSERT INTO memories VALUES ('last words')")
    add_port_file(store, child.pid)
    return child


def pids(holders):
    return [holder["pid"] for holder in holders]


def test_a_free_store_is_backed_up_and_migrated_once(cli, store, monkeypatch):
    result = cli("db", "migrate")
    (saved,) = (store.parent / "backups").iterdir()
    assert result.out == (
        f"Migrating {store} from lane 69 to 79 with Magic Context 0.38.1\n"
        f"Backed up to {saved}\n"
        "Migrated to lane 79\n"
        "Guard: absent\n"
    )
    assert (result.code, store_lane(store), store_lane(saved)) == (0, 79, 69)
    monkeypatch.setenv("MAGIC_HERMES_NODE", "no-node-needed")
    again = cli("db", "migrate", "--json")
    assert (again.code, again.json["outcome"], again.json["backup"]) == (0, "unchanged", None)


def test_a_refusal_names_the_pids_and_signals_nobody(cli, store, server):
    result = cli("db", "migrate", "--wait", "0.5", "--json")
    assert (result.code, result.json["error"]["kind"]) == (2, "blocked")
    assert pids(result.json["blockers"]) == [server.pid] and f"PID {server.pid}" in result.err
    assert (store_lane(), server.poll()) == (69, None)
    assert len(list((store.parent / "backups").iterdir())) == 1


def test_wait_outlasts_a_blocker_without_signalling_it(cli, store, server, monkeypatch):
    def server_quits(*_):
        server.stdin.close()
        server.wait()

    monkeypatch.setattr(_migrate, "wait_for_exit", server_quits)
    result = cli("db", "migrate", "--wait", "600", "--kill-blockers", "--json")
    assert (result.code, result.json["signalled"], server.wait(), store_lane()) == (0, [], 0, 79)


def test_kill_blockers_drains_whom_the_dry_run_showed(cli, store, server, spawn, package, tmp_path):
    as_sidecar = {"name": "node", "args": [f"--magic-hermes-sidecar={package}"]}
    sidecar, reader = spawn(store, **as_sidecar), spawn(store)
    elsewhere = spawn(make_store(tmp_path / "context.db"), **as_sidecar)

    plan = cli("db", "migrate", "--kill-blockers", "--dry-run", "--json").json
    assert set(pids(plan["would_signal"])) == {server.pid, sidecar.pid}
    assert (server.poll(), sidecar.poll(), store_lane()) == (None, None, 69)
    assert not (store.parent / "backups").exists()

    done = cli("db", "migrate", "--kill-blockers", "--json").json
    assert (done["outcome"], store_lane()) == ("migrated", 79)
    assert (pids(done["signalled"]), pids(done["holders"])) == (
        [sidecar.pid, server.pid],
        [reader.pid],
    )
    assert [server.wait(), sidecar.wait(), reader.poll(), elsewhere.poll()] == [15, 15, None, None]
    (saved,) = (store.parent / "backups").iterdir()
    assert (store_lane(saved), memories(saved)[-1]) == (69, "last words")


def test_protected_blockers_survive_and_the_refusal_stands(cli, store, spawn, tmp_path):
    unknown, foreign = spawn(), spawn(make_store(tmp_path / "context.db"), name="opencode")
    for child in (unknown, foreign):
        add_port_file(store, child.pid)
    result = cli("db", "migrate", "--kill-blockers")
    assert (result.code, unknown.poll(), foreign.poll(), store_lane()) == (2, None, None, 69)
    assert f"PID {unknown.pid} is never signalled: it is not a known harness" in result.out
    assert f"PID {foreign.pid} is never signalled: it does not use this store" in result.out


def test_an_unreadable_record_is_named(cli, store):
    record = add_port_file(store, 1)
    record.write_text("{")
    result = cli("db", "migrate", "--kill-blockers")
    assert result.code == 2 and str(record) in result.err


def test_the_named_store_is_migrated_and_no_other(cli, store, tmp_path):
    named = make_store(tmp_path / "a b?#" / "cortexkit" / "magic-context" / "context.db")
    (tmp_path / "link.db").symlink_to(named)
    assert cli("db", "migrate", "--db", tmp_path / "link.db").code == 0
    assert (store_lane(named), store_lane(store)) == (79, 69)


@pytest.mark.parametrize("journal", ["WAL", "DELETE"])
def test_a_store_of_any_name_is_migrated_in_place(cli, store, tmp_path, journal):
    named = make_store(tmp_path / "saved" / "old.db", journal=journal)
    inode = named.stat().st_ino
    assert cli("db", "migrate", "--db", named).code == 0
    assert (store_lane(named), store_lane(store), named.stat().st_ino) == (79, 69, inode)
    assert sql(named, "PRAGMA journal_mode") == [(journal.lower(),)]
    assert memories(named) == memories(store)
    assert sorted(path.name for path in named.parent.iterdir()) == ["backups", "old.db"]


def test_a_store_of_any_name_is_not_migrated_under_a_reader(cli, tmp_path, spawn, monkeypatch):
    monkeypatch.setattr(_sqlite, "BUSY_TIMEOUT", 0.1)
    named = make_store(tmp_path / "old.db")
    spawn(named)
    result = cli("db", "migrate", "--db", named, "--json")
    assert (result.code, result.json["error"]["kind"], store_lane(named)) == (2, "held", 69)


def test_a_store_that_is_ahead_is_refused_with_both_lanes(cli, store):
    sql(store, "INSERT INTO schema_migrations VALUES (95)")
    before = snapshot(store.parent)
    result = cli("db", "migrate")
    assert result.code == 2 and "lane 95, ahead of Magic Context 0.38.1 (lane 79)" in result.err
    assert "the store is 16 ahead" in cli("db", "status").out
    assert snapshot(store.parent) == before


def test_without_a_verified_backup_nothing_is_signalled_or_migrated(cli, store, spawn):
    corrupt(store, "memories")
    server = spawn(name="opencode")
    add_port_file(store, server.pid)
    result = cli("db", "migrate", "--kill-blockers", "--json")
    assert (result.json["error"]["kind"], server.poll(), store_lane()) == ("damaged", None, 69)


@pytest.mark.parametrize(
    ("body", "says"),
    [("export default () => {}", "left"), ("throw new Error('a\\nb')", "does not load")],
)
def test_success_is_not_claimed_for_a_package_that_did_nothing(cli, store, extension, body, says):
    extension.write_text(f"const LATEST_SUPPORTED_VERSION = 79; {body}")
    result = cli("db", "migrate")
    assert (result.code, result.err.count("\n")) == (1, 1) and says in result.err


def test_a_missing_package_is_a_one_line_error(cli, store, extension):
    extension.unlink()
    result = cli("db", "migrate", "--json")
    assert (result.code, result.json["error"]["kind"]) == (1, "upstream")
