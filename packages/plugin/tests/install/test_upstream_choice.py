"""Which Magic Context install binds, with the real npm and sidecar."""

import json
import os
import shutil
from pathlib import Path

import pytest

import magic_hermes_bridge as bridge
from magic_hermes_store import store_lane

from .world import LANE, NEWER, OLDER, VALIDATED, make_copy, write

pytestmark = pytest.mark.usefixtures("quick_hermes")
BROKEN = ("const REFUSAL = null", "throw new Error('broken build')")
BLOCKED = (
    "REFUSAL = null",
    "REFUSAL = {kind: 'migration_guard', persistedVersion: 69, supportedVersion: 79,"
    " blockingProcesses: [{kind: 'Pi', pid: 4242}]}",
)


@pytest.fixture
def loading_passes(monkeypatch):
    """The stand-in holds no conversation, so `certify` asks only that it loads."""
    trial = "magic_hermes_bridge._certification_run.Trial"
    monkeypatch.setattr(f"{trial}.steps", lambda it: {"load": it._load})
    monkeypatch.setattr(f"{trial}.optional_steps", lambda it: {})


def install(world, *words, code=0):
    result = world.run("install", "--json", *words, code=code).json
    return result | {"said": " ".join(result["warnings"])}


def test_without_node_it_falls_back_and_a_later_install_upgrades(world, node_path, monkeypatch):
    make_copy(world.pi_copy)
    first = install(world)
    assert (first["backend"], first["ok"]) == ("embedded", True)
    assert "Node 22.1.0" in first["fallback"]["reason"]
    assert "To upgrade" in first["said"]
    assert "magic_hermes:" not in world.config.read_text()
    monkeypatch.setenv("MAGIC_HERMES_NODE", str(node_path))
    assert install(world)["backend"] == "magic-context"


def test_a_demand_for_magic_context_turns_the_fallback_into_a_failure(world):
    assert "Node" in install(world, "--backend", "magic-context", code=1)["error"]["message"]
    assert world.contents() == {world.hermes: False}


def test_with_node_fetches_one_and_a_failure_takes_it_away(world, node_path, tmp_path, monkeypatch):
    script = f'#!/bin/sh\nmkdir -p "$5/bin" && ln -s "{node_path}" "$5/bin/node"\n'
    folder = write(tmp_path / "conda/micromamba", script, 0o755).parent
    for tool in ("mkdir", "ln"):
        (folder / tool).symlink_to(shutil.which(tool))
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.delenv("MAGIC_HERMES_NODE")
    monkeypatch.setattr("magic_hermes_bridge._node._POSIX_MANAGERS", ())
    broken, sound = make_copy(tmp_path / "a", edit=BROKEN), make_copy(tmp_path / "b")
    assert "Would fetch Node" in world.run("install", "--with-node", "--dry-run", code=0).text
    install(world, "--with-node", "--package-root", broken, code=1)
    assert world.contents() == {world.hermes: False}
    install(world, "--with-node", "--package-root", sound)
    assert bridge.read_install_record().node == bridge.node_prefix() / "bin/node"


@pytest.mark.parametrize("words", [["--version", "latest"], ["--backend=embedded", "--with-node"]])
def test_a_senseless_command_line_is_refused(world, words):
    with pytest.raises(SystemExit, match="2"):
        world.run("install", *words)


@pytest.mark.usefixtures("with_node")
class TestWithNode:
    def test_a_matching_copy_is_reused_and_a_newer_latest_is_mentioned(self, world, registry):
        registry.publish(NEWER)
        before = world.snapshot(make_copy(world.pi_copy))
        result = install(world)
        assert f"npm's latest Magic Context, {NEWER}" in result["said"]
        assert bridge.read_install_record()[:2] == (world.pi_copy, bridge.find_node().path)
        assert (store_lane(), result["store_backup"]) == (LANE, None)
        assert world.snapshot(world.pi_copy) == before
        assert not world.own_copy.exists()

    def test_an_older_copy_is_overtaken_after_a_backup_and_named(self, world, registry):
        registry.publish(VALIDATED)
        make_copy(world.pi_copy, OLDER, lane=69)
        world.make_store(69)
        before, pi = world.snapshot(), world.snapshot(world.home / ".pi")
        assert "Would install Magic Context" in world.run("install", "--dry-run", code=0).text
        assert world.snapshot() == before

        result = install(world)

        assert bridge.find_copy().root == world.own_copy
        assert (store_lane(result["store_backup"]), store_lane()) == (69, LANE)
        assert f"locks out these older copies until they are updated: {OLDER} at" in result["said"]
        assert world.snapshot(world.home / ".pi") == pi
        before = world.contents()
        install(world)
        assert world.contents() == before

    def test_without_the_package_it_falls_back_and_says_why(self, world):
        result = install(world)
        assert (result["backend"], "404" in result["said"]) == ("embedded", True)
        assert not bridge.find_copies()

    def test_without_the_package_an_older_copy_that_runs_is_used(self, world):
        make_copy(world.pi_copy, OLDER)
        result = install(world)
        assert result["package_version"] == OLDER
        assert f"Until it can, {OLDER} is used" in result["said"]

    def test_a_version_is_fetched_and_a_broken_one_gives_way_to_it_again(self, world, registry):
        registry.publish(OLDER)
        registry.publish(VALIDATED, edit=BROKEN)
        assert install(world, "--version", OLDER)["package_root"] == str(world.own_copy)
        before = world.contents()
        failure = install(world, "--backend", "magic-context", code=1)
        assert "broken build" in failure["error"]["message"]
        assert world.contents() == before

    def test_a_newer_copy_that_fails_certification_is_not_bound(self, world, registry):
        registry.publish(VALIDATED)
        make_copy(world.pi_copy, NEWER, lane=90)
        result = install(world)
        assert result["package_version"] == VALIDATED
        for words in ("schema follows the newest copy", "failed certification", "release pipeline"):
            assert words in result["said"]
        assert (
            "not certified"
            in install(world, "--package-root", world.pi_copy, code=1)["error"]["message"]
        )

    def test_a_store_that_is_ahead_gets_the_version_on_its_lane(
        self, world, registry, loading_passes
    ):
        for version, lane in ((VALIDATED, LANE), ("8.0.0", 89), ("8.1.0", 90), (NEWER, 91)):
            registry.publish(version, lane=lane)
        world.make_store(90)
        assert install(world)["package_version"] == "8.1.0"
        assert (bridge.find_runtime().copy.root, store_lane()) == (world.own_copy, 90)
        assert registry.downloads == {NEWER, "8.1.0"}

    def test_if_no_version_for_the_store_passes_it_falls_back(self, world, registry):
        registry.publish(VALIDATED)
        registry.publish(NEWER, lane=90, edit=BROKEN)
        make_copy(world.pi_copy, NEWER, lane=90, edit=BROKEN)
        world.make_store(90)
        result = install(world)
        assert result["backend"] == "embedded"
        assert f"failed certification: {NEWER}" in result["fallback"]["reason"]
        assert "broken build" in result["said"]
        assert VALIDATED not in registry.downloads
        assert registry.requests.count(f"/{NEWER}.tgz") == 1  # to see that it is the same code
        assert "adopts it" not in result["said"]
        assert not world.own_copy.exists()
        assert "magic-hermes certify" not in world.run("doctor").text

    def test_if_no_version_can_open_the_store_nothing_is_downloaded(self, world, registry):
        registry.publish(VALIDATED)
        world.make_store(90)
        assert "no version on npm can open it" in install(world)["fallback"]["reason"]
        assert not registry.downloads

    def test_the_peers_that_a_series_leaves_to_pi_are_fetched(
        self, world, registry, loading_passes
    ):
        peers = {"typebox": "*", "@earendil-works/pi-tui": "*"}
        uses_typebox = ("const REFUSAL", 'import "typebox";\nconst REFUSAL')
        registry.publish(NEWER, edit=uses_typebox, peerDependencies=peers)
        registry.publish_typebox()
        assert install(world, "--version", NEWER)["backend"] == "magic-context"
        assert not any("pi-tui" in path for path in registry.requests)
        assert "PASS sidecar.handshake" in world.run("doctor").text
        runtime = bridge.find_runtime()
        with bridge.throwaway_home():
            assert bridge.open_store(runtime).tools

    def test_a_newer_copy_that_passes_is_bound(self, world, loading_passes):
        make_copy(world.pi_copy, NEWER, lane=90)
        assert install(world)["package_version"] == NEWER
        assert (bridge.find_runtime().copy.root, store_lane()) == (world.pi_copy, 90)

    @pytest.mark.upstream
    def test_the_real_package_is_certified_as_a_newer_copy(
        self, world, ambient_upstream, monkeypatch
    ):
        shutil.copytree(ambient_upstream / "dist", world.pi_copy / "dist")
        package = json.loads((ambient_upstream / "package.json").read_text())
        write(world.pi_copy / "package.json", json.dumps(package | {"version": NEWER}))
        folders = (each / "node_modules" for each in (ambient_upstream, *ambient_upstream.parents))
        (world.pi_copy / "node_modules").symlink_to(next(filter(Path.is_dir, folders)))
        write(bridge.user_config_path(), '{"embedding": {"provider": "off"}}')
        monkeypatch.setenv("MAGIC_CONTEXT_TEST_DATA_DIR", str(world.store.parents[2]))
        assert install(world)["package_version"] == NEWER
        assert (
            f"a throwaway home, on Magic Context {NEWER}"
            in world.run("doctor", "--prove", code=0).text
        )

    def test_a_store_that_is_ahead_fails_everything_and_is_untouched(self, world, tmp_path):
        world.make_store(90)
        before = world.contents()
        failure = install(world, "--package-root", make_copy(tmp_path / "copy"), code=1)["error"]
        assert "the store is on lane 90" in failure["message"]
        assert world.contents() == before

    def test_a_refused_migration_names_the_blocker(self, world, tmp_path):
        world.make_store(69)
        copy = make_copy(tmp_path / "copy", edit=BLOCKED)
        failure = install(world, "--package-root", copy, code=1)["error"]
        assert "PID 4242" in failure["message"]
        assert failure["fix"].startswith("Close them")
        assert not world.config.exists()

    def test_an_interrupt_takes_everything_back(self, world, tmp_path, monkeypatch):
        def interrupt(*_):
            raise KeyboardInterrupt

        monkeypatch.setattr(bridge, "open_store", interrupt)
        world.run("install", "--package-root", make_copy(tmp_path / "copy"), code=130)
        assert world.contents() == {world.hermes: False}

    def test_a_root_that_is_no_copy_is_an_error_and_no_fallback(self, world, tmp_path):
        assert "no package.json" in world.run("install", "--package-root", tmp_path, code=1).text

    def test_a_chosen_embedded_backend_holds_until_auto_is_asked_for(
        self, world, tmp_path, monkeypatch
    ):
        monkeypatch.setenv("MAGIC_CONTEXT_PACKAGE_ROOT", os.fspath(make_copy(tmp_path / "copy")))
        install(world, "--backend", "embedded")
        assert "--backend auto" in install(world)["said"]
        assert not world.store.exists()
        assert install(world, "--backend", "auto")["backend"] == "magic-context"
        assert "backend: auto" in world.config.read_text()

    def test_a_damaged_record_is_kept_aside_and_written_again(self, world, tmp_path):
        write(bridge.install_record_path(), "{")
        copy = make_copy(tmp_path / "copy")
        assert "is kept as" in install(world, "--package-root", copy)["said"]
        assert bridge.find_copy().root == copy
