"""The scripted model of `doctor --prove`: it writes a memory, then searches for it."""

from __future__ import annotations

import json
import secrets
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]

CLOSING = "The check is finished."
_USAGE = {"prompt_tokens": 1_000, "completion_tokens": 20, "total_tokens": 1_020}


class ScriptedModel(ThreadingHTTPServer):
    """An OpenAI-style endpoint on loopback that keeps what Hermes sent it."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.call_sign = secrets.token_hex(6)
        """Part of the memory and not of the query, so only a real recall can return it."""
        self.offered: set[str] = set()
        self.results: list[str] = []
        """Of the write, then of the search."""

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


class _Handler(BaseHTTPRequestHandler):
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
        """Doctor's output is its rows."""
