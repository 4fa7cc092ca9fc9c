"""Conversations on the Magic Context backend: against the bridge's probe, and a real copy."""

import json
import shutil
import threading
from pathlib import Path

import pytest

import magic_hermes_bridge as bridge
from magic_hermes.magic_context.backend import MagicContextFactory
from magic_hermes_governor.model import Completion, Usage
from magic_hermes_store._sqlite import writable
from testbed.chat import Chat
from testbed.summariser import chunk_of, compartment

PROBE = Path(__file__).parents[3] / "bridge" / "tests" / "extension"


class Call:
    def __init__(self, prompt, cancelled):
        self.prompt, self.cancelled = prompt, cancelled


class Runner:
    """The host's models. `script` answers each background call."""

    job_limits = (10, 100_000)

    def __init__(self):
        self.calls, self.called = [], threading.Event()
        self.script = self.summarise

    @staticmethod
    def summarise(call):
        return compartment(*chunk_of(call)).text

    def complete(self, conversation, wanted, messages, cancelled, **options):
        self.calls.append(call := Call(messages[-1]["content"], cancelled))
        self.called.set()
        return Completion(self.script(call), False, Usage(len(call.prompt) // 4, output=50))

    def private_paths(self):
        return []

    def historian_window(self, conversation):
        return conversation.window

    def sees_images(self, model):
        return False

    def may_work_in_background(self):
        return True


@pytest.fixture
def runner():
    return Runner()


@pytest.fixture
def probe_root(tmp_path, node, monkeypatch):
    root = tmp_path / "probe"
    shutil.copytree(PROBE, root / "dist")
    package = {"name": bridge.manifest().package, "version": "0.38.1", "type": "module"}
    (root / "package.json").write_text(json.dumps(package))
    monkeypatch.setenv("PROBE_FOLDS", "1")
    yield root
    bridge.shared_pool().close()


def _chats_on(root, runner):
    backends = MagicContextFactory(bridge.find_runtime(root), runner)
    return lambda *session, **options: Chat(*session, backends=backends, **options)


@pytest.fixture
def on_probe(probe_root, runner):
    return _chats_on(probe_root, runner)


@pytest.fixture
def on_upstream(isolated_upstream, runner):
    return _chats_on(isolated_upstream, runner)


@pytest.fixture(params=["on_probe", pytest.param("on_upstream", marks=pytest.mark.upstream)])
def on_either(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def query():
    def run(sql, *parameters):
        with writable(bridge.store_path()) as store:
            store.execute("PRAGMA busy_timeout = 30000")
            return store.execute(sql, parameters).fetchall()

    return run
