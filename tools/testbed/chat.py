"""A conversation of the real engine, held as Hermes would hold it, without Hermes or a model."""

from __future__ import annotations

import json
import time
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from magic_hermes.profile.home import find_home, journal_path
from magic_hermes_governor.conversation import with_history
from magic_hermes_governor.conversation.backend import BackendFactory
from magic_hermes_governor.conversation.context import Options
from magic_hermes_governor.conversation.conversation import Conversation
from magic_hermes_governor.conversation.embedded import EmbeddedFactory
from magic_hermes_governor.journal.database import Journal
from magic_hermes_governor.message import Message, from_chat
from magic_hermes_governor.model import ChatModel, Usage
from magic_hermes_governor.providers import CHAT
from magic_hermes_governor.providers.limits import Budget
from magic_hermes_governor.repair.live import LiveJournal
from magic_hermes_governor.transcript.transcript import Parent, Transcript
from magic_hermes_governor.viewer import Viewer, resolve_viewer

KEY = "sk-proj-" + "a1B2c3D4" * 5
_CALLS = count(1)


class Sent(NamedTuple):
    system: str
    texts: list[str]

    @property
    def prompt(self) -> str:
        return self.texts[-1]

    @property
    def text(self) -> str:
        return "\n".join([self.system, *self.texts])

    def extends(self, earlier: Sent) -> bool:
        return (self.system, self.texts[: len(earlier.texts)]) == earlier


class Chat:
    """In the default profile and the current folder. `options` are the engine's `Options`."""

    def __init__(
        self,
        session: str = "chat",
        *,
        user: str = "",
        window: int = 100_000,
        target: int | None = None,
        backends: BackendFactory | None = None,
        **options: Any,
    ) -> None:
        self.session, self.user, self.window, self.target = session, user, window, target
        self.backends, self.options = backends or EmbeddedFactory(), Options(**options)
        self.tool_tokens = 0
        self.home = find_home()
        self.messages: list[dict[str, Any]] = []
        self.told: list[str] = []
        self.parents: list[tuple[Chat, float]] = []
        self.restart()

    def restart(self) -> None:
        journal = LiveJournal(journal_path(self.home), self.told.append)
        self.conversation = Conversation(
            journal, self.session, self.backends, self.options, self._viewer()
        )
        self.conversation.attach(
            ChatModel("scripted", self.window, api_mode="chat_completions"), self.told.append
        )

    @property
    def transcript(self) -> Transcript:
        return self.conversation._transcript

    @property
    def journal(self) -> Journal:
        return self.transcript.journal

    @property
    def fold_causes(self) -> list[str]:
        return [fold.body["cause"] for fold in self.transcript.events("fold")]

    def say(
        self,
        text: str,
        reply: str = "Noted.",
        *,
        output: str | None = None,
        path: str = "notes.txt",
    ) -> Sent:
        """One turn, with a file read if there is `output`. Returns its first request."""
        self.messages.append({"role": "user", "content": text})
        self.conversation.open_turn(self._read(), self._viewer(), parents=self._parents())
        sent = self.request()
        if output is not None:
            function = {"name": "read_file", "arguments": json.dumps({"path": path})}
            call = {"id": f"call_{next(_CALLS)}", "function": function}
            self.messages.append({"role": "assistant", "content": "", "tool_calls": [call]})
            self.conversation.observe_calls()
            self.messages.append({"role": "tool", "tool_call_id": call["id"], "content": output})
            self.request()
        self.messages.append({"role": "assistant", "content": reply})
        self.conversation.close_turn(self._read())
        return sent

    def request(self) -> Sent:
        budget = Budget(self.window, 4_000, self.tool_tokens, self.target, model="scripted")
        self.fitted = self.conversation.prepare("Be brief.", self._read(), budget).fitted
        if self.options.completer:
            self.conversation.observe_answer(with_history(CHAT, {"messages": []}, self.fitted))
        self.conversation.observe_response(Usage(self.fitted.estimate))
        return Sent(self.fitted.system, [item.message.text for item in self.fitted.items])

    def undo(self, turns: int = 1) -> None:
        prompts = [at for at, message in enumerate(self.messages) if message["role"] == "user"]
        del self.messages[prompts[-turns] :]

    def compress(self) -> None:
        messages = self._read()
        self.conversation.fork(messages, self._parents())
        self.conversation.compact(messages)
        dropped, stand_in = self.conversation.release(messages)
        self.conversation.record(messages)  # Hermes ends the session with its old list
        self.messages[:dropped] = stand_in

    def branch(self, session: str) -> Chat:
        child = Chat(session, user=self.user, window=self.window, backends=self.backends)
        child.messages, child.parents = [*self.messages], [(self, time.time()), *self.parents]
        return child

    @property
    def recorded(self) -> list[str]:
        return [self.transcript.read(entry).text for entry in self.transcript.entries]

    def flush(self) -> None:
        self.conversation.run_command("ctx-flush", "")

    def tool(self, name: str, **arguments: object) -> str:
        return self.conversation.call_tool(name, arguments)

    def remember(self, content: str, category: str = "CONSTRAINTS") -> str:
        return self.tool("ctx_memory", action="write", content=content, category=category)

    def ref(self, ordinal: int) -> str:
        return self.transcript.entries[ordinal - 1].ref

    def _viewer(self) -> Viewer:
        return resolve_viewer(self.home, Path.cwd(), self.user, owners=self.options.owners)

    def _parents(self) -> list[Parent]:
        return [Parent(chat.transcript, branched_at) for chat, branched_at in self.parents]

    def _read(self) -> list[Message]:
        return [from_chat(message) for message in self.messages]


def log_lines(lines: int, word: str = "entry") -> str:
    return "".join(f"{word} {n:05} went through without trouble\n" for n in range(lines))
