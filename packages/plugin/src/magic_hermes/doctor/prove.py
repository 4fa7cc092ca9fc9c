"""Run one real Hermes turn in a throwaway home, on the backend in use: `doctor --prove`."""

from __future__ import annotations

import json
import os
import secrets
import shutil
import site
import subprocess
import threading
from collections.abc import Mapping
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from magic_hermes_bridge import Runtime, data_root, peer_variables

from ..install import required_settings, shim
from ..install.file_transaction import FileTransaction
from ..profile.config import Config
from . import offline
from .checks import CheckResult, Rows
from .environment import Environment
from .sidecar import TOOLS

_PROMPT = "Remember a fact, then look it up."
_FIX = "Mend what the rows above name, then run `magic-hermes doctor --prove` again."
Json = dict[str, Any]

CLOSING = "The check is finished."
_USAGE = {"prompt_tokens": 1_000, "completion_tokens": 20, "total_tokens": 1_020}


def check_proof(environment: Environment) -> Rows:
    if not (python := environment.python.or_none()):
        yield CheckResult(
            "prove.turn", "FAIL", "There is no Hermes to run.", "Pass --hermes-python."
        )
        return
    runtime = _runtime(environment)
    scratch = TemporaryDirectory(prefix="magic-hermes-", ignore_cleanup_errors=True)
    with scratch as folder, ScriptedModel() as model:
        root = Path(folder).resolve()
        variables = prepare_home(root, environment, model.url, offline.config(model.url, 100_000))
        failure = _run_turn(python, root, variables, environment.clock.until())
        has_store = any(root.glob(".local/share/cortexkit/*/context.db"))
    if failure:
        yield CheckResult("prove.turn", "FAIL", f"Hermes did not finish a turn: {failure}", _FIX)
        return
    if runtime and not has_store:
        yield CheckResult("prove.turn", "FAIL", "The turn did not run on Magic Context", _FIX)
    else:
        backend = f"Magic Context {runtime.copy.version}" if runtime else "the embedded backend"
        yield CheckResult(
            "prove.turn", "PASS", f"Hermes ran a turn in a throwaway home, on {backend}"
        )
    yield from _findings(model)


def _findings(model: ScriptedModel) -> Rows:
    if absent := [tool for tool in TOOLS if tool not in model.offered]:
        yield CheckResult(
            "prove.tools", "FAIL", f"The model was not offered {', '.join(absent)}", _FIX
        )
        return
    yield CheckResult("prove.tools", "PASS", f"The model was offered {', '.join(TOOLS)}")
    written, found = [*model.results, "nothing", "nothing"][:2]
    if model.call_sign in found:
        finding = f"ctx_memory wrote the call sign {model.call_sign}, and ctx_search recalled it"
        yield CheckResult("prove.memory", "PASS", finding)
    else:
        finding = f"No memory was recalled. ctx_memory: {written[:150]} ctx_search: {found[:150]}"
        yield CheckResult("prove.memory", "FAIL", finding, _FIX)


def _runtime(environment: Environment) -> Runtime | None:
    return None if environment.settings.backend == "embedded" else environment.runtime.or_none()


def prepare_home(
    root: Path, environment: Environment, url: str, settings: Mapping[str, Any]
) -> dict[str, str]:
    """Make a throwaway home on the backend in use, and return the variables that select it."""
    runtime = _runtime(environment)
    offline.lay_out(root)
    home = root / offline.HOME_NAME
    # A last checkpoint would outlive the home.
    bare = Config(
        home / "config.yaml", json.dumps({**settings, "magic_hermes": {"checkpoints": False}})
    )
    with FileTransaction() as changes:
        shim.write(home, changes)
        config = required_settings.wired(bare, "magic-context" if runtime else "embedded")
        changes.write(config.path, config.text.encode())
    # Python must find the packages that it finds in the real home.
    python = {"PYTHONUSERBASE": site.getuserbase(), "PYTHONPATH": os.environ.get("PYTHONPATH", "")}
    return offline.environment(root, url) | python | (_lend(runtime, root) if runtime else {})


def _lend(runtime: Runtime, root: Path) -> dict[str, str]:
    data, settings = root / ".local/share", root / ".config/cortexkit/magic-context.jsonc"
    settings.parent.mkdir(parents=True)
    settings.write_text('{"embedding": {"provider": "off"}}')  # The default downloads a model.
    with suppress(FileNotFoundError):
        shutil.copytree(data_root() / "certified", data / data_root().name / "certified")
    return {
        "MAGIC_CONTEXT_PACKAGE_ROOT": str(runtime.copy.root),
        "MAGIC_HERMES_NODE": str(runtime.node.path),
        # Marks the store as private, or any Pi on this machine would block its creation.
        "MAGIC_CONTEXT_TEST_DATA_DIR": str(data),
        **peer_variables(),
    }


def _run_turn(python: str, root: Path, environment: dict[str, str], seconds: float | None) -> str:
    """Run the turn, and return what went wrong, or an empty string."""
    try:
        done = subprocess.run(
            [python, "-c", offline.HERMES_MAIN, "-z", _PROMPT],
            cwd=root / "project",
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=seconds,
        )
    except OSError as error:
        return f"{python} cannot be run: {error.strerror}"
    if done.returncode == 0 and CLOSING in done.stdout:
        return ""
    return (done.stdout + done.stderr).strip()[-300:] or f"exit code {done.returncode}"


class ScriptedModel(ThreadingHTTPServer):
    """An OpenAI-style endpoint on loopback that writes a memory and then searches for it."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _ModelHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.call_sign = secrets.token_hex(6)
        """This is in the memory and not in the query, so only a real recall can return it."""
        self.offered: set[str] = set()
        self.results: list[str] = []
        """The results of the write and of the search, in that order."""

    def __enter__(self) -> ScriptedModel:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def reply(self, request: Json) -> Json:
        if not (tools := {tool["function"]["name"] for tool in request.get("tools") or ()}):
            return {"role": "assistant", "content": "Nothing to add."}
        self.offered = tools
        self.results = [str(m["content"]) for m in request["messages"] if m["role"] == "tool"]
        memory = f"The lighthouse call sign is {self.call_sign}."
        script = [
            ("ctx_memory", {"action": "write", "category": "CONFIG_VALUES", "content": memory}),
            ("ctx_search", {"query": "lighthouse call sign", "sources": ["memory"]}),
        ]
        for name, arguments in script[len(self.results) :][:1]:
            if name in tools:
                function = {"name": name, "arguments": json.dumps(arguments)}
                call = {"index": 0, "id": f"call_{name}", "type": "function", "function": function}
                return {"role": "assistant", "content": None, "tool_calls": [call]}
        return {"role": "assistant", "content": CLOSING}


class _ModelHandler(BaseHTTPRequestHandler):
    server: ScriptedModel

    def do_GET(self) -> None:
        if self.path != "/v1/models":
            return self.send_error(404)
        return self._send("application/json", json.dumps({"data": [{"id": "scripted"}]}))

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path != "/v1/chat/completions":
            return self.send_error(404)
        request = json.loads(body)
        message = self.server.reply(request)
        choice = {
            "index": 0,
            "delta" if request.get("stream") else "message": message,
            "finish_reason": "tool_calls" if "tool_calls" in message else "stop",
        }
        answer = json.dumps({"id": "1", "model": "scripted", "choices": [choice], "usage": _USAGE})
        if request.get("stream"):
            return self._send("text/event-stream", f"data: {answer}\n\ndata: [DONE]\n\n")
        return self._send("application/json", answer)

    def _send(self, content_type: str, text: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_: object) -> None:
        """Log nothing, since doctor prints only its rows."""
