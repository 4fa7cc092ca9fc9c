"""Runs in Hermes' own interpreter: reads one JSON command a line, and answers each with one."""

from __future__ import annotations

import asyncio
import io
import json
import os
import socket
import sys
import threading
import time
import urllib.request
import uuid
from pathlib import Path
from typing import Any

shown = io.StringIO()


class AgentSurface:
    """Builds agents the way a gateway does, on a stored transcript."""

    def __init__(self, session: str) -> None:
        from hermes_state import SessionDB

        self.session = session or uuid.uuid4().hex[:12]
        self.db = SessionDB()
        self.agent: Any = None
        self.history: list[Any] = []
        self.kept_agents: list[Any] = []

    def say(
        self, text: Any, session: str = "", rebuild: bool = False, **build: Any
    ) -> tuple[str, bool]:
        if self.agent is None or rebuild or build or session not in ("", self.session):
            self.session = session or self.session
            self.kept_agents.append(self.agent)  # a gateway never ends them either
            self.agent = self._build(build)
            self.history = self.db.get_messages_as_conversation(self.session)
        result = self.agent.run_conversation(
            text, conversation_history=self.history, task_id=self.session
        )
        self.history, self.session = result["messages"], self.agent.session_id
        return result.get("final_response") or result.get("error") or "", not result.get(
            "completed"
        )

    def interrupt(self) -> None:
        self.agent.interrupt()

    def _build(self, changes: dict[str, Any]) -> Any:
        from hermes_cli.config import load_config
        from hermes_cli.runtime_provider import resolve_runtime_provider
        from run_agent import AIAgent

        runtime = resolve_runtime_provider()
        arguments = {
            name: runtime[name] for name in ("provider", "base_url", "api_key", "api_mode")
        }
        arguments |= {
            "model": load_config()["model"]["default"],
            "enabled_toolsets": ["file", "terminal", "delegation", "memory", "context_engine"],
            "platform": "cli",
            "quiet_mode": True,
            "stream_delta_callback": lambda text: shown.write(text or ""),
        }
        agent = AIAgent(session_id=self.session, session_db=self.db, **arguments | changes)
        agent.tool_delay = 0  # a pause of one second between calls
        return agent

    def close(self) -> None:
        if self.agent is not None:
            self.agent.shutdown_memory_provider(self.history)


class CliSurface:
    def __init__(self, session: str) -> None:
        import cli

        cli._cprint = print
        self.cli = cli.HermesCLI(resume=session or None)
        self.cli._preload_resumed_session()  # as `run` does before the first prompt

    @property
    def session(self) -> str:
        return str(self.cli.session_id)

    @property
    def history(self) -> list[Any]:
        return list(self.cli.conversation_history)

    @property
    def agent(self) -> Any:
        return self.cli.agent

    def say(self, text: str) -> tuple[str, bool]:
        if text.startswith("/"):
            self.cli.process_command(text)
            if self.cli._pending_input.empty():
                return "", False
            text = self.cli._pending_input.get()  # /retry queues the message again
        self.cli._agent_running = True  # as its input loop does
        reply = self.cli.chat(text)
        self.cli._agent_running = False
        return reply or "", not reply or reply.startswith("Error")

    def interrupt(self) -> None:
        """Ctrl-C quits Hermes unless it takes an agent to be at work."""
        if self.cli._agent_running:
            self.agent.interrupt()

    def close(self) -> None:
        if self.agent is not None:
            self.agent.shutdown_memory_provider(self.history)


class GatewaySurface:
    session = ""

    def __init__(self, _: str) -> None:
        os.environ["GATEWAY_ALLOW_ALL_USERS"] = "true"
        os.environ["HERMES_EXEC_ASK"] = "1"  # as Hermes does when it starts a gateway
        from gateway.config import Platform, PlatformConfig
        from gateway.platforms.base import BasePlatformAdapter, SendResult
        from gateway.run import GatewayRunner

        async def send(_self: Any, chat_id: str, content: str, *_: Any, **__: Any) -> Any:
            shown.write(f"{content}\n")
            return SendResult(success=True, message_id="1")

        async def nothing(*_: Any, **__: Any) -> dict[str, Any]:
            return {}

        methods = {
            "send": send,
            "connect": nothing,
            "disconnect": nothing,
            "get_chat_info": nothing,
        }
        adapter = type("Adapter", (BasePlatformAdapter,), methods)
        self.loop = asyncio.new_event_loop()
        self.platform = Platform.TELEGRAM
        self.runner = GatewayRunner()
        self.runner.adapters[self.platform] = adapter(PlatformConfig(enabled=True), self.platform)

    def say(self, text: str, user: str, **place: str) -> tuple[str, bool]:
        """`place` has fields of Hermes' `SessionSource`. Without any, it is a direct chat."""
        from gateway.platforms.base import MessageEvent
        from gateway.session import SessionSource

        place = {"chat_id": user, "chat_type": "dm", **place}
        source = SessionSource(platform=self.platform, user_id=user, **place)
        handled = self.runner._handle_message(MessageEvent(text=text, source=source))
        reply = self.loop.run_until_complete(handled)
        entry = self.runner.session_store._entries.get(self.runner._session_key_for_source(source))
        self.session = entry.session_id if entry else ""
        return str(reply or ""), not reply

    def close(self) -> None:
        pass


class ApiSurface:
    """The API server behind its HTTP handler, for a client that holds each chat's history."""

    session = ""

    def __init__(self, _: str) -> None:
        from gateway.config import PlatformConfig
        from gateway.platforms.api_server import APIServerAdapter

        self.server = APIServerAdapter(PlatformConfig(enabled=True))
        self.chats: dict[str, list[dict[str, str]]] = {}

    def say(self, text: str, chat: str, key: str | None = None) -> tuple[str, bool]:
        from gateway.platforms.api_server import _derive_chat_session_id

        history = self.chats.setdefault(chat, [])
        self.session = _derive_chat_session_id(None, history[0]["content"] if history else text)
        run = self.server._run_agent(
            text, [{**each} for each in history], session_id=self.session, gateway_session_key=key
        )
        reply = asyncio.run(run)[0].get("final_response") or ""
        history += [{"role": "user", "content": text}, {"role": "assistant", "content": reply}]
        return reply, not reply

    def close(self) -> None:
        pass


def say(surface: Any, interrupt_when: str = "", **arguments: Any) -> dict[str, Any]:
    def interrupt() -> None:
        while not Path(interrupt_when).exists():
            time.sleep(0.02)
        surface.interrupt()

    if interrupt_when:
        threading.Thread(target=interrupt, daemon=True).start()
    shown.seek(0)
    shown.truncate()
    started = time.perf_counter()
    reply, failed = surface.say(**arguments)
    seconds = time.perf_counter() - started
    outcome = {"reply": reply, "failed": failed, "shown": shown.getvalue(), "seconds": seconds}
    return {**outcome, "session": surface.session}


def keep_to_loopback() -> None:
    """Guards this process in place of the home's proxy variables, which would distort timings:
    given those, Hermes loads its certificate bundle five times a request instead of three."""
    resolve = socket.getaddrinfo

    def resolve_loopback(host: Any, *arguments: Any, **options: Any) -> Any:
        if host not in ("127.0.0.1", "localhost", b"127.0.0.1", b"localhost"):
            raise socket.gaierror(f"{host!r} is outside the testbed")
        return resolve(host, *arguments, **options)

    socket.getaddrinfo = resolve_loopback
    urllib.request.getproxies = dict


def main(kind: str, session: str) -> None:
    keep_to_loopback()
    commands, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = shown
    surfaces = {
        "agent": AgentSurface,
        "cli": CliSurface,
        "gateway": GatewaySurface,
        "api": ApiSurface,
    }
    surface: Any = surfaces[kind](session)
    for line in commands:
        arguments = json.loads(line)
        if arguments.pop("action") == "say":
            answer = say(surface, **arguments)
        else:  # "evaluate": a look at Hermes' own objects
            answer = eval(arguments["expression"], {"surface": surface})
        print(json.dumps(answer, default=str), file=answers)
    surface.close()
    os._exit(0)  # as `hermes -z` does


if __name__ == "__main__":
    main(*sys.argv[1:])
