import pytest

from magic_hermes_store import _guard, _trigger, guard_status, historian_failures, partial_successes

from .support import add_run, hours_ago, snapshot, sql, writers

NAME = "mh_historian_classification_guard"
RELABELLED = ("noop", "unclassified historian early-return (magic-hermes classification guard v1)")


def runs(store):
    return sql(store, "SELECT status, failure_reason FROM historian_runs ORDER BY id")


def trigger(store):
    return sql(store, "SELECT sql FROM sqlite_master WHERE name = ?", NAME)


def test_only_new_failures_without_a_reason_are_relabelled(cli, store):
    add_run(store, "failed")
    migrations = sql(store, "SELECT * FROM schema_migrations")
    result = cli("guard", "apply")
    assert result.code == 0
    assert result.out.startswith(f"Store:    {store}\nTrigger:  {NAME}\n")
    assert "real failures (invalid output, provider errors)" in result.out
    others = [
        ("failed", "429"),
        ("failed", ""),
        ("success", None),
        ("noop", None),
        ("noop", "idle"),
    ]
    for run in [*others, ("failed", None)]:
        add_run(store, *run)
    assert runs(store) == [("failed", None), *others, RELABELLED]
    assert sql(store, "SELECT * FROM schema_migrations") == migrations


def test_apply_and_remove_are_idempotent(cli, store):
    for command, outcome in (("apply", "installed"), ("remove", "removed")):
        assert cli("guard", command, "--json").json["outcome"] == outcome
        before = snapshot(store.parent)
        again = cli("guard", command, "--json")
        assert (again.code, again.json["outcome"]) == (0, "unchanged")
        assert snapshot(store.parent) == before
    add_run(store, "failed")
    assert runs(store) == [("failed", None)]


@pytest.mark.parametrize(
    ("old", "new", "state"),
    [
        ("\n", "\r\n\t ", "active"),
        ("ON historian_runs", 'on "historian_runs"', "active"),
        (" AND NEW.failure_reason IS NULL", "", "drifted"),
        ("guard v1", "guard  v1", "drifted"),
        ("'failed'", "'FAILED'", "drifted"),
    ],
)
def test_a_drifted_body_is_repaired(cli, store, old, new, state):
    sql(store, _trigger.TRIGGER_SQL.replace(old, new))
    assert guard_status().state == state
    outcome = cli("guard", "apply", "--json").json["outcome"]
    assert outcome == {"active": "unchanged", "drifted": "repaired"}[state]
    assert guard_status().state == "active"


def test_a_table_that_the_guard_would_break_fails_the_check_and_keeps_its_trigger(cli, store):
    sql(store, "ALTER TABLE historian_runs ADD COLUMN extra CHECK (failure_reason NOT LIKE 'un%')")
    sql(store, f"CREATE TRIGGER {NAME} AFTER INSERT ON historian_runs BEGIN SELECT 1; END")
    before = trigger(store)
    result = cli("guard", "apply", "--json")
    assert (result.code, result.json["error"]["kind"]) == (1, "contract")
    assert trigger(store) == before


def test_a_trigger_that_changes_other_rows_fails_the_check(cli, store, monkeypatch):
    careless = _trigger.TRIGGER_SQL.replace("WHERE rowid = NEW.rowid", "")
    monkeypatch.setattr(_guard, "TRIGGER_SQL", careless)
    result = cli("guard", "apply")
    assert (result.code, trigger(store)) == (1, [])
    assert "it changed the wrong rows" in result.err


def test_a_repair_leaves_no_gap_for_concurrent_writers(cli, store):
    """The drifted body relabels too, so a row that stays `failed` met no trigger at all."""
    drifted = _trigger.TRIGGER_SQL.replace("rowid", "id")
    for _ in range(5):
        sql(store, f"DROP TRIGGER IF EXISTS {NAME}")
        sql(store, drifted)
        with writers(lambda: add_run(store, "failed")):
            assert cli("guard", "apply", "--json").json["outcome"] == "repaired"
    assert set(runs(store)) == {RELABELLED}


def test_status_counts_a_day_and_shows_the_failures_that_the_guard_hides(cli, store):
    cli("guard", "apply")
    for age in (0, 23, 25):
        add_run(store, "failed", age=age)
    add_run(store, "noop", "idle")
    error = "401 for\nhttps://me:SECRET@host/?key=SECRET with Bearer SECRET or sk-SECRET-SECRET"
    add_session = "INSERT INTO session_meta VALUES (?, 'hermes', ?, ?, ?)"
    sql(store, add_session, "fine", 0, None, None)
    sql(store, add_session, "old", 1, "invalid output", hours_ago(50))
    sql(store, add_session, "new", 3, error, hours_ago(2))
    assert cli("guard", "status").out == (
        f"Store:          {store}\n"
        "Guard:          present, and matches\n"
        "Reclassified:   2 in the last 24 hours\n"
        "Real failures:  in 2 session(s)\n"
        "  new (hermes): 3 in a row, last 2 h ago:"
        " 401 for https://***@host/?key=*** with Bearer *** or ***\n"
        "  old (hermes): 1 in a row, last 2 d ago: invalid output\n"
    )
    status = cli("guard", "status", "--json").json
    assert (status["present"], status["matches"], status["reclassified_24h"]) == (True, True, 2)
    assert [failure["count"] for failure in status["real_failures"]] == [3, 1]
    assert [failure.session_id for failure in historian_failures(within=86_400)] == ["new"]


def test_partial_successes_stop_inside_their_chunk(store):
    for unprocessed in (15, 18, 19, None):
        add_run(store, "success", end=18, unprocessed=unprocessed)
    add_run(store, "success", end=18, unprocessed=15, age=25)
    add_run(store, "failed", end=18, unprocessed=15)
    assert partial_successes() == 2


@pytest.mark.parametrize(
    ("release", "retired"), [(None, False), ("0.100.0", False), ("0.38.1", True), ("0.9.0", True)]
)
def test_status_says_when_the_guard_has_retired(cli, store, package, monkeypatch, release, retired):
    monkeypatch.setattr(_guard, "RETIRES_AT_UPSTREAM", release)
    assert ("needless" in cli("guard", "status").out) == guard_status().retired == retired
