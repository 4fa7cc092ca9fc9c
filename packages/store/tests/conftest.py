import json
import subprocess
import sys
from dataclasses import dataclass

import pytest

from magic_hermes_bridge import store_path
from magic_hermes_store.cli import main

from .support import make_package, make_store

HOLDER = """
import ast, signal, sqlite3, sys
options = ast.literal_eval(sys.stdin.readline())
if options["store"]:
    connection = sqlite3.connect(options["store"], isolation_level=None)
    connection.execute("SELECT * FROM sqlite_master").fetchall()
def on_term(*_):
    if options["last_words"]:
        connection.execute(options["last_words"])
    sys.exit(15)
signal.signal(signal.SIGTERM, signal.SIG_IGN if options["stubborn"] else on_term)
print("ready", flush=True)
sys.stdin.read()
"""


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    return lambda *args: Result(main([*map(str, args)]), *capsys.readouterr())


@pytest.fixture
def store(home):
    """A small store in the shared store's place."""
    return make_store(store_path())


@pytest.fixture
def package(home, monkeypatch):
    """A package that names a lane, and cannot run."""
    root = make_package(home / "package")
    monkeypatch.setenv("MAGIC_CONTEXT_PACKAGE_ROOT", str(root))
    return root


@pytest.fixture
def spawn(tmp_path):
    """Start a child that holds `store` open, under the command line `argv`.

    Upstream scans the whole machine for Pi, so a child that looks like Pi would block the stores
    of other tests. These pose as OpenCode or as our sidecar.
    """
    children = []
    script = tmp_path / "holder" / "main.mjs"
    script.parent.mkdir()
    script.write_text(HOLDER)

    def spawn(store=None, *, name="sleeper", args=(), stubborn=False, last_words=None, **popen):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        program = script.with_name(name)
        if not program.exists():
            program.symlink_to(sys._base_executable)
        child = subprocess.Popen([program, "-I", script, *args], **pipes, **popen)
        children.append(child)
        options = {"store": store and str(store), "stubborn": stubborn, "last_words": last_words}
        print(options, file=child.stdin, flush=True)
        assert child.stdout.readline() == "ready\n"
        return child

    yield spawn
    for child in children:
        with child:
            child.kill()
