"""The server: it checks each request, counts it, models a prefix cache, and follows the script."""

from __future__ import annotations

import json
import sys
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from . import blocks, openai, rules
from .exchange import Reply, Request, count_tokens, fault_in
from .tools import with_offered_tools

Script = Callable[[Request], Reply]
Step = Reply | Script | str

_FORMATS = {
    "/chat/completions": (openai.read_chat, openai.answer_chat),
    "/responses": (openai.read_responses, openai.answer_responses),
    "/messages": (blocks.read_anthropic, blocks.answer_anthropic),
    "/converse": (blocks.read_bedrock, blocks.answer_bedrock),
    "/converse-stream": (blocks.read_bedrock, blocks.answer_bedrock),
}
_BODIES_KEPT = 20


class Provider:
    def __init__(self, window: int = 100_000) -> None:
        self.window = window
        self.windows: dict[str, int] = {}
        """For models whose window is not the usual one."""
        self.limits = rules.Limits()
        self.token_factor = 1.0
        self.reports_usage = True
        self.requests: list[Request] = []
        """Those of agents, which offer tools."""
        self.auxiliary_requests: list[Request] = []
        self.checkpoint_requests: list[Request] = []
        self.checkpoint: Script = lambda request: Reply("Goal: Finish the work.")
        self.default: Script = lambda request: Reply(f"Reply {len(self.requests)}.")
        self.auxiliary: Script = lambda request: Reply("Nothing to add.")
        self.routes: dict[str, Callable[[Any], Any]] = {}
        """Other JSON endpoints, by the end of their path."""
        self.script_errors: list[Exception] = []
        self._steps: deque[Step] = deque()
        self._prefixes: set[int] = set()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.provider = self  # type: ignore[attr-defined]
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> Provider:
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self.close()

    def close(self) -> None:
        self._server.server_close()
        if self.script_errors:
            raise self.script_errors[0]

    def will(self, *steps: Step) -> None:
        """The agent's next replies. After them, `default` answers."""
        self._steps = deque(steps)

    @property
    def rejected(self) -> list[str]:
        sent = [*self.requests, *self.checkpoint_requests]
        return [request.rejection for request in sent if request.rejection]

    def respond(self, request: Request) -> Reply:
        log = self.requests if request.tools else self.auxiliary_requests
        if request.messages and request.messages[-1].text.startswith("[checkpoint]"):
            log = self.checkpoint_requests
        if log and log[-1].tools == request.tools:
            request.tools = log[-1].tools
        request.messages = [replace(m, text=sys.intern(m.text)) for m in request.messages]
        request.system = sys.intern(request.system)
        log.append(request)
        if len(log) > _BODIES_KEPT:
            log[-_BODIES_KEPT - 1].body = {}
        if refusal := self.limits.refusal(request):
            request.rejection = refusal.text
            return refusal
        self._measure(request)
        if request.rejection:
            return Reply(request.rejection, status=400)
        if log is self.checkpoint_requests:
            return self.checkpoint(request)
        if not request.tools:
            return self.auxiliary(request)
        step = self._steps.popleft() if self._steps else self.default
        reply = step(request) if callable(step) else step
        reply = Reply(reply) if isinstance(reply, str) else reply
        return rules.as_the_family_answers(request, with_offered_tools(request, reply))

    def _measure(self, request: Request) -> None:
        texts = [json.dumps(request.tools), request.system]
        parts = [(hash(text), count_tokens(text)) for text in texts]
        parts += [
            (hash((m.role, m.text, repr(m.calls), m.answers)), m.tokens) for m in request.messages
        ]
        prefix, prefixes, tokens = hash(request.model), [], 0
        for identity, size in parts:
            prefix, tokens = hash((prefix, identity)), tokens + size
            prefixes.append(prefix)
            request.tokens = round(tokens * self.token_factor)
            request.cached = request.tokens if prefix in self._prefixes else request.cached
        window = self.windows.get(request.model, self.window)
        request.rejection = (
            request.rejection or fault_in(request.messages) or rules.family_fault(request)
        )
        if request.tokens > window:
            request.rejection = (
                f"This model's maximum context length is {window} tokens. However, your messages"
                f" resulted in {request.tokens} tokens. Please reduce the length of the messages."
            )
        if not request.rejection:
            self._prefixes.update(prefixes)


class _Handler(BaseHTTPRequestHandler):
    server: Any
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        provider = self.server.provider
        if self.path != "/v1/models":
            return self._send(404, {})
        windows = {"scripted": provider.window, **provider.windows}
        return self._send(
            200, {"data": [{"id": m, "context_length": n} for m, n in windows.items()]}
        )

    def do_POST(self) -> None:
        provider: Provider = self.server.provider
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])) or "{}")
        path = self.path.partition("?")[0]
        if route := next((r for end, r in provider.routes.items() if path.endswith(end)), None):
            return self._send(200, route(body))
        wire = next((wire for end, wire in _FORMATS.items() if path.endswith(end)), None)
        if wire is None:
            return self._send(404, {})
        try:
            request = wire[0](body)
        except (ValueError, KeyError, TypeError) as error:
            request = Request("", "", [{}], [], rejection=f"the request is malformed: {error!r}")
        request.body, request.key = (
            body,
            self.headers.get("Authorization", "").removeprefix("Bearer "),
        )
        request.path, request.body_bytes = path, int(self.headers["Content-Length"])
        try:
            reply = provider.respond(request)
        except Exception as error:  # noqa: BLE001  (raised again when the provider closes)
            provider.script_errors.append(error)
            reply = Reply("The script failed.")
        if not reply.status:
            self.close_connection = True
            return None
        if reply.status != 200:
            failure = {"type": "invalid_request_error", "message": reply.text}
            return self._send(reply.status, {"error": failure, "message": reply.text})
        streams = bool(body.get("stream")) or path.endswith("-stream")
        return self._send(200, wire[1](request, reply, provider.reports_usage, streams))

    def _send(self, status: int, content: object) -> None:
        is_stream = isinstance(content, bytes)
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        with suppress(ConnectionError):  # the client was cancelled or killed
            self.send_response(status)
            self.send_header(
                "Content-Type", "text/event-stream" if is_stream else "application/json"
            )
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_: object) -> None:
        pass
