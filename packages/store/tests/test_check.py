import pytest

from magic_hermes_store import spot_check

from .support import corrupt, hours_ago, snapshot, sql


@pytest.fixture
def healthy(cli, store, package):
    sql(store, "INSERT INTO schema_migrations VALUES (79)")
    assert cli("guard", "apply").code == 0
    return store


def fail_historian(store, hours=1):
    sql(store, "INSERT INTO session_meta VALUES ('s', 'pi', 3, 'quota', ?)", hours_ago(hours))


FAULTS = {
    "integrity": (3, lambda store: corrupt(store, "memories")),
    "lane": (4, lambda store: sql(store, "INSERT INTO schema_migrations VALUES (80)")),
    "guard": (5, lambda store: sql(store, "DROP TRIGGER mh_historian_classification_guard")),
    "historian": (6, fail_historian),
}


def test_a_healthy_store_passes_and_is_not_written_to(cli, healthy):
    fail_historian(healthy, hours=24 * 8)
    before = snapshot(healthy.parent)
    result = cli("db", "check")
    assert (result.code, result.out.count("PASS ")) == (0, 4)
    assert snapshot(healthy.parent) == before


@pytest.mark.parametrize("name", FAULTS)
def test_each_fault_has_its_own_exit_code_and_can_be_skipped(cli, healthy, name):
    code, cause = FAULTS[name]
    cause(healthy)
    result = cli("db", "check", "--json")
    failed = [row["id"] for row in result.json["checks"] if row["status"] == "FAIL"]
    assert (result.code, failed) == (code, [name])
    assert cli("db", "check", "--skip", name).code == 0


def test_a_file_that_is_no_database_is_damaged_and_a_missing_one_is_an_error(cli, healthy):
    healthy.write_text("text " * 1000)
    assert cli("db", "check").code == 3
    healthy.unlink()
    assert cli("db", "check").code == 1


def test_without_a_copy_the_lane_does_not_pass(cli, healthy, monkeypatch):
    monkeypatch.delenv("MAGIC_CONTEXT_PACKAGE_ROOT")
    assert cli("db", "check").code == 4


@pytest.mark.parametrize("tree", ["memories", "by_content"])
@pytest.mark.parametrize("group", ["db", "guard"])
def test_a_status_does_not_pass_a_store_that_lost_a_root_page(cli, healthy, group, tree):
    sql(healthy, "CREATE INDEX by_content ON memories (content)")
    corrupt(healthy, tree)
    result = cli(group, "status")
    assert result.code == 1 and f"is corrupt ({tree}: " in result.err


def test_the_spot_check_takes_any_schema_and_finds_wide_damage(store):
    sql(store, "CREATE INDEX some ON memories (content) WHERE content > 'm'")
    sql(store, 'CREATE TABLE "a""b" (key PRIMARY KEY) WITHOUT ROWID')
    sql(store, 'INSERT INTO "a""b" VALUES (1)')
    numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 400)"
    sql(store, f"{numbers} INSERT INTO memories SELECT hex(randomblob(1500)) FROM n")
    assert spot_check(store).status == "ok"
    with store.open("r+b") as file:
        file.seek(200 * 4096)
        file.write(bytes(40 * 4096))
    assert spot_check(store).status == "damaged"
