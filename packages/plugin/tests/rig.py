"""A conversation on the embedded backend, and the command line, without Hermes."""

import json
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from typing import NamedTuple

from magic_hermes.cli import main
from magic_hermes_governor.conversation import EmbeddedFactory
from magic_hermes_governor.conversation.backend import RenderInput
from magic_hermes_governor.conversation.conversation import Conversation
from magic_hermes_governor.fitting.budget import Budget
from magic_hermes_governor.journal.database import Journal
from magic_hermes_governor.journal.transcript import Transcript
from magic_hermes_governor.memory.scope import resolve_scope
from magic_hermes_governor.message import from_chat
from magic_hermes_governor.model import Model, Usage

KEY = "sk-proj-" + "a1B2c3D4" * 5


class Sent(NamedTuple):
    system: str
    texts: list[str]

    @property
    def prompt(self):
        return self.texts[-1]

    @property
    def text(self):
        return "\n".join([self.system, *self.texts])

    def extends(self, earlier):
        return (self.system, self.texts[: len(earlier.texts)]) == earlier


class Chat:
    """In the default profile and the current folder, as Hermes would hold it."""

    def __init__(self, session="chat", *, user="", window=100_000, redact=False):
        self.session, self.user, self.window, self.redact = session, user, window, redact
        self.home = Path.home() / ".hermes"
        self.messages = []
        self.restart()

    def restart(self):
        self.journal = Journal.open(self.home / "magic-hermes" / "journal.db")
        scope = self._scope()
        self.transcript = Transcript(self.journal, self.session, scope=scope.key, owner=self.user)
        self.transcript.redact = self.redact
        self.conversation = Conversation(self.transcript, EmbeddedFactory(), scope)
        self.conversation.context.model = Model("scripted", self.window)

    def say(self, text, reply="Noted.", *, output=None, path="notes.txt"):
        """One turn, with a file read if there is `output`. Returns its first request."""
        self.messages.append({"role": "user", "content": text})
        self.conversation.open_turn(self._read(), self._scope())
        sent = self.request()
        if output is not None:
            function = {"name": "read_file", "arguments": json.dumps({"path": path})}
            call = {"id": f"call_{len(self.messages)}", "function": function}
            self.messages.append({"role": "assistant", "content": "", "tool_calls": [call]})
            self.messages.append({"role": "tool", "tool_call_id": call["id"], "content": output})
            self.request()
        self.messages.append({"role": "assistant", "content": reply})
        self.conversation.close_turn(self._read())
        return sent

    def request(self):
        request = RenderInput(self.transcript.history(self._read()), "Be brief.")
        fitted = self.conversation.prepare(request, Budget(self.window, 4_000)).fitted
        self.conversation.observe_response(Usage(fitted.estimate))
        return Sent(fitted.system, [item.message.text for item in fitted.items])

    def tool(self, name, **arguments):
        return self.conversation.call_tool(name, arguments)

    def remember(self, content, category="CONSTRAINTS"):
        return self.tool("ctx_memory", action="write", content=content, category=category)

    def ref(self, ordinal):
        return self.transcript.entries[ordinal - 1].ref

    @property
    def fold_causes(self):
        return [fold.body["cause"] for fold in self.transcript.events("fold")]

    def _scope(self):
        return resolve_scope(self.home, Path.cwd(), user=self.user)

    def _read(self):
        return [from_chat(message) for message in self.messages]


class Ran(NamedTuple):
    code: int
    out: str
    err: str


def run(*words):
    out, err = StringIO(), StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        try:
            code = main(words)
        except SystemExit as exit_:
            code = exit_.code
    return Ran(code, out.getvalue(), err.getvalue())


def run_json(*words):
    ran = run(*words, "--json")
    assert ran.code == 0, ran.err
    return json.loads(ran.out)


def log_lines(count, word="entry"):
    return "".join(f"{word} {n:05} went through without trouble\n" for n in range(count))


def files_under(folder):
    """SQLite's own companions come and go with any reader."""
    files = (path for path in folder.rglob("*") if not path.name.endswith(("-wal", "-shm")))
    return {path: path.is_file() and path.read_bytes() for path in files}
