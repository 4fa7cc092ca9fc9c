"""A user's machine: a Hermes home, copies of a stand-in for Magic Context, and an npm registry."""

import json
import sqlite3
import tarfile
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

from magic_hermes.cli import main
from magic_hermes_bridge import manifest

PACKAGE, VALIDATED = manifest().package, manifest().tested_version
OLDER, NEWER = "0.33.0", "9.0.0"
LANE = 79


class Done(NamedTuple):
    code: int
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class World:
    def __init__(self, home, capsys):
        self.home, self._capsys = home, capsys
        self.hermes = home / ".hermes"
        self.config = self.hermes / "config.yaml"
        self.shim = self.hermes / "plugins/magic_context/__init__.py"
        self.pi_copy = home / ".pi/agent/npm/node_modules" / PACKAGE
        self.own_copy = home / ".local/share/magic-hermes/npm/node_modules" / PACKAGE
        self.store = home / ".local/share/cortexkit/magic-context/context.db"
        self.hermes.mkdir()

    def run(self, *words, code=None):
        done = Done(main([str(word) for word in words]), "".join(self._capsys.readouterr()))
        assert code in (None, done.code), done.text
        return done

    def snapshot(self, folder=None):
        """Every file's content and time, and every folder."""
        return {
            path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns)
            for path in (folder or self.home).rglob("*")
        }

    def contents(self):
        return {path: state and state[0] for path, state in self.snapshot().items()}

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.store)) as store, store:
            return store.execute(statement, values).fetchall()

    def make_store(self, lane=LANE):
        self.store.parent.mkdir(parents=True)
        source = Path(__file__).with_name("stand_in.js").read_text()
        schema = source.split("`")[1].replace("${LATEST_SUPPORTED_VERSION}", str(lane))
        with closing(sqlite3.connect(self.store)) as store:
            store.executescript(schema)


def make_copy(root, version=VALIDATED, lane=LANE, edit=("", ""), **fields):
    source = Path(__file__).with_name("stand_in.js").read_text()
    write(root / "dist/index.js", source.replace(f"= {LANE};", f"= {lane};").replace(*edit))
    package = {"name": PACKAGE, "version": version, "type": "module", **fields}
    write(root / "package.json", json.dumps(package))
    return root


def write(path, text, mode=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    if mode:
        path.chmod(mode)
    return path


class Registry(ThreadingHTTPServer):
    """npm's protocol, for Magic Context and typebox. The version published last is the latest."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.folder = f"http://127.0.0.1:{self.server_port}", folder
        self.versions, self.requests = [], []

    def publish(self, version, **options):
        with tarfile.open(self.folder / f"{version}.tgz", "w:gz") as tarball:
            tarball.add(make_copy(self.folder / version, version, **options), "package")
        self.versions.append(version)

    def publish_typebox(self):
        write(self.folder / "typebox/package.json", '{"name": "typebox", "version": "1.0.0"}')
        with tarfile.open(self.folder / "1.0.0.tgz", "w:gz") as tarball:
            tarball.add(write(self.folder / "typebox/index.js", "").parent, "package")

    @property
    def downloads(self):
        return {path[1:].removesuffix(".tgz") for path in self.requests if path.endswith(".tgz")}

    def listing(self, path):
        name, numbers = ("typebox", ["1.0.0"]) if path == "/typebox" else (PACKAGE, self.versions)
        versions = {
            each: {"name": name, "version": each, "dist": {"tarball": f"{self.url}/{each}.tgz"}}
            for each in numbers
        }
        return {"name": name, "dist-tags": {"latest": numbers[-1]}, "versions": versions}

    @contextmanager
    def serving(self):
        with self:
            threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
            yield self
            self.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if not self.server.versions:
            return self.send_error(404)
        is_tarball = self.path.endswith(".tgz")
        listing = json.dumps(self.server.listing(self.path)).encode()
        body = (self.server.folder / self.path[1:]).read_bytes() if is_tarball else listing
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return self.wfile.write(body)

    def log_message(self, *_):
        pass
