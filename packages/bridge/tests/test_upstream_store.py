import json
import os
import shutil
import time

import pytest

from magic_hermes_bridge import (
    StoreRefused,
    UnsupportedVersion,
    UpstreamDisabled,
    certify,
    find_runtime,
    open_store,
    store_path,
)

from .support import query

pytestmark = pytest.mark.upstream
LANE = "SELECT max(version) FROM schema_migrations"
BLOCKING = pytest.mark.parametrize("blocking", [True, False])


def test_opening_creates_the_store_at_the_copys_lane(isolated_upstream):
    runtime = find_runtime()
    handshake = open_store(runtime)
    assert handshake.edits_matched
    assert handshake.store_path == store_path()
    assert query(LANE) == [(runtime.copy.lane,)]


@BLOCKING
def test_a_store_that_is_ahead_is_refused_with_both_lanes(real, configure, blocking):
    configure(fail_closed_blocking=blocking)
    runtime = find_runtime()
    open_store(runtime)
    query("INSERT INTO schema_migrations VALUES (999, 'a later series', 0)")
    with pytest.raises(StoreRefused) as raised:
        real().ask("Hello.")
    refusal = raised.value
    assert (refusal.kind, refusal.store_lane) == ("schema_fence", 999)
    assert refusal.package_lane == runtime.copy.lane
    assert query("SELECT count(*) FROM tags") == [(0,)]


@BLOCKING
def test_a_refused_migration_names_its_blockers(configure, blocking):
    configure(fail_closed_blocking=blocking)
    runtime = find_runtime()
    if runtime.copy.series == "0.33":
        pytest.skip("0.33 has no migration guard")
    open_store(runtime)
    query("DELETE FROM schema_migrations WHERE version = ?", runtime.copy.lane)
    port_file = store_path().parent / "rpc" / "project" / f"port-{os.getpid()}.json"
    port_file.parent.mkdir(parents=True)
    port_file.write_text(
        json.dumps({"port": 1, "pid": os.getpid(), "started_at": time.time() * 1e3})
    )
    with pytest.raises(StoreRefused) as raised:
        open_store(runtime)
    refusal = raised.value
    assert (refusal.kind, refusal.package_lane) == ("migration_guard", runtime.copy.lane)
    assert [(refusal.store_lane,)] == query(LANE)
    assert [blocker.pid for blocker in refusal.blockers] == [os.getpid()]


def test_a_file_that_is_no_database_is_a_storage_failure(isolated_upstream):
    store_path().parent.mkdir(parents=True)
    store_path().write_bytes(b"not a database " * 100)
    with pytest.raises(StoreRefused, match="not a database") as raised:
        open_store(find_runtime())
    assert raised.value.kind == "storage_failure"


def test_being_switched_off_is_not_a_refusal(configure):
    configure(enabled=False)
    with pytest.raises(UpstreamDisabled):
        open_store(find_runtime())


@pytest.fixture
def later(isolated_upstream, tmp_path):
    """The copy, relabelled as a later series, so that it also runs with `hasUI`."""
    root = tmp_path / "later"
    shutil.copytree(isolated_upstream / "dist", root / "dist")
    package = json.loads((isolated_upstream / "package.json").read_text())
    (root / "package.json").write_text(json.dumps({**package, "version": "0.999.0"}))
    folders = (each / "node_modules" for each in (isolated_upstream, *isolated_upstream.parents))
    (root / "node_modules").symlink_to(next(f for f in folders if (f / "ai-tokenizer").exists()))
    return root


@pytest.mark.parametrize(
    ("function", "check"),
    [
        ("getActiveUserMemories", "profile"),
        ("insertUserMemoryCandidates", "observations"),
        ("getUserMemoryCandidates", "schedule"),
        ("sweepProject", "schedule"),
    ],
)
def test_certify_rejects_a_copy_that_gets_past_a_privacy_guard(later, function, check):
    for script in (later / "dist").glob("*.js"):
        script.write_text(script.read_text().replace(function, f"renamed_{function}"))
    assert f"have to wrap: {function}" in certify(later).checks[-1].problem
    with (later / "dist" / "index.js").open("a") as script:
        script.write(f"\nfunction {function}() {{}}\n")
    failed = certify(later).checks[-1]
    assert (failed.name, failed.passed) == (check, False)


def test_certify_accepts_exactly_the_code_that_it_ran(later, upstream_root):
    root = later
    with pytest.raises(UnsupportedVersion):
        find_runtime(root)
    certificate = certify(root)
    # In 0.33 the mural is experimental, and has another setting.
    absent = {"mural"} if '"0.33.' in (upstream_root / "package.json").read_text() else set()
    assert {check.name for check in certificate.checks if not check.passed} == absent
    assert find_runtime(root).copy.version == "0.999.0"
    assert not store_path().exists()
    with (root / "dist" / "index.js").open("a") as script:
        script.write("\n")
    with pytest.raises(UnsupportedVersion):
        find_runtime(root)
