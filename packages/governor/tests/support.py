"""A host in miniature: a message list that goes through the journal and the governor."""

import json
from itertools import count

from magic_hermes_governor.fitting.governor import Draft, Governor
from magic_hermes_governor.journal.database import Journal
from magic_hermes_governor.message import from_chat
from magic_hermes_governor.providers.limits import Budget
from magic_hermes_governor.transcript.transcript import Transcript

_ids = count(1)


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def step(*outputs, name="read_file", arguments=None, ids=None):
    """An assistant message with one call for each output, and their results."""
    ids = ids or [f"call_{next(_ids)}" for _ in outputs]
    function = {"name": name, "arguments": json.dumps(arguments or {"path": "src/app.py"})}
    calls = [{"id": id_, "type": "function", "function": function} for id_ in ids]
    results = [
        {"role": "tool", "tool_call_id": id_, "content": output}
        for id_, output in zip(ids, outputs, strict=True)
    ]
    return [{"role": "assistant", "content": None, "tool_calls": calls}, *results]


def filler(tokens, label="line"):
    lines = (f"{label} {n:06} of some ordinary output" for n in count())
    return "\n".join(next(lines) for _ in range(max(tokens // 10, 1)))


def read(raws):
    return [from_chat(raw) for raw in raws]


class Chat:
    def __init__(self, path, session="s", managed=False, **budget):
        self.path, self.session, self.managed = path, session, managed
        self.budget = Budget(**{"window": 64_000, "reply": 8_000, **budget})
        self.messages, self.requests = [], []
        self.system_addition = ""
        self.journal = None
        self.restart()

    def restart(self):
        if self.journal:
            self.journal.close()
        self.journal = Journal.open(self.path)
        self.transcript = Transcript(self.journal, self.session, scope="scope")
        self.governor = Governor(self.transcript, "test")

    def turn(self, prompt, *steps, reply=None):
        self.ask(prompt)
        for messages in steps:
            self.messages += messages
            self.request()
        self.finish(reply or f"Answer {next(_ids)}.")
        return self.requests[-1]

    def ask(self, prompt):
        self.messages.append(user(prompt))
        self.transcript.open_turn(read(self.messages))
        return self.request()

    def finish(self, reply):
        self.messages.append(assistant(reply))
        self.transcript.record(read(self.messages))
        self.transcript.flush()

    def request(self):
        history = self.transcript.history(read(self.messages))
        items = history.items(after=0 if self.managed else self.governor.needs_after)
        draft = Draft("You are helpful.", items, self.system_addition, managed=self.managed)
        self.requests.append(self.governor.fit(draft, self.budget))
        self.transcript.flush()
        return self.requests[-1]

    def undo(self, turns=1):
        starts = [at for at, raw in enumerate(self.messages) if raw["role"] == "user"]
        del self.messages[starts[-turns] :]

    @property
    def refs(self):
        return [entry.ref for entry in self.transcript.entries]

    @property
    def stored_count(self):
        return self.journal.query("SELECT count(*) FROM messages")[0][0]

    @property
    def causes(self):
        return [event.body["cause"] for event in self.transcript.events("fold")]

    def texts(self):
        return [self.transcript.read(entry).text for entry in self.transcript.entries]


def shown(fitted):
    return [item.message._replace(source=None) for item in fitted.items]


def text_of(fitted):
    parts = [(m.text, *(call.arguments for call in m.calls)) for m in shown(fitted)]
    return "\n".join(part for message in parts for part in message)


def extends(later, earlier):
    return later.system == earlier.system and shown(later)[: len(earlier.items)] == shown(earlier)


def assert_valid(fitted):
    waiting = []
    for message in shown(fitted):
        if message.role == "tool":
            waiting.remove(message.call_id)
        else:
            assert not waiting
            waiting = [call.id for call in message.calls]
            assert all(isinstance(json.loads(call.arguments), dict) for call in message.calls)
    assert not waiting
    assert fitted.items[0].message.role == "user"
    assert fitted.items[-1].message.role != "assistant"
