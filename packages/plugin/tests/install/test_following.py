"""A running Hermes follows what Pi does to its copy of Magic Context and to the shared store."""

import sqlite3
import threading
import time

import pytest

import magic_hermes_bridge as bridge
from magic_hermes.profile.backend import LiveBackend
from magic_hermes.profile.settings import Settings
from magic_hermes_bridge._files import write_object
from magic_hermes_bridge._runtime import certificate_path

from .world import NEWER, make_copy

pytestmark = pytest.mark.usefixtures("with_node")


def start():
    return LiveBackend(Settings.from_config({}), runner=None)


def reviewed_until(backend, words):
    deadline = time.monotonic() + 120
    while words not in " ".join(backend.notices):
        assert time.monotonic() < deadline, backend.notices
        time.sleep(0.1)
        backend.review()


def test_a_copy_that_locks_ours_out_is_tested_and_used_only_if_it_passes(world):
    make_copy(world.own_copy)
    world.make_store()
    backend = start()
    assert backend.runtime.copy.root == world.own_copy

    make_copy(world.pi_copy, NEWER, lane=90)
    world.sql("INSERT INTO schema_migrations VALUES (90)")
    status = world.run("status", code=0).text
    assert "Backend: embedded" in status
    assert f"{NEWER} at {world.pi_copy} has not been tested" in status
    reviewed_until(backend, "failed certification at `tags`")  # the stand-in renders nothing
    assert backend.factory.name == "embedded"

    write_object(certificate_path(bridge.read_copy(world.pi_copy)), {"format": 1, "passed": True})
    backend.review()
    assert (backend.factory.name, backend.runtime.copy.root) == ("magic-context", world.pi_copy)
    assert backend.notices == []
    assert "Backend: magic-context" in world.run("status", code=0).text
    bridge.write_install_record(bridge.read_install_record()._replace(package_root=world.own_copy))
    assert "PASS upstream.discovery" in world.run("doctor").text


def test_a_copy_that_is_briefly_missing_does_not_switch_the_backend(world):
    make_copy(world.pi_copy)
    backend = start()
    factory = backend.factory
    (world.pi_copy / "package.json").unlink()
    backend.review()
    assert backend.factory is factory


def test_the_embedded_backend_takes_over_where_the_write_ahead_log_fails(world, monkeypatch):
    make_copy(world.pi_copy)
    connect, gives_up = sqlite3.connect, threading.Event()

    def stalling(path, *arguments, **options):
        if str(path).endswith("probe.db"):
            gives_up.wait(60)
            raise sqlite3.OperationalError("locking protocol")
        return connect(path, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", stalling)
        patch.setattr("magic_hermes_bridge._store._PROBE_SECONDS", 0.05)
        backend = start()
        assert backend.factory.name == "embedded"
        assert "write-ahead log" in backend.notices[0]
        gives_up.set()
        reviewed_until(backend, "locking protocol")
        assert "write-ahead log" in world.run("status", code=0).text
    assert start().factory.name == "magic-context"
