"""A scripted Dreamer, and ways to wait for it and to set its clock."""

import json
import re
import sqlite3
import subprocess
import time
from contextlib import closing

from testbed.provider import Call, Reply

from ..support import calling

PATIENCE = 120
ROLES = {
    "memory-pool curator": "curate",
    "memory mapper": "map",
    "memory verifier": "verify",
    "memory classifier": "classify",
    "mnemonic mural cues": "cues",
    "user-profile reviewer": "review",
    "friction detector": "gate",
    "retrospective learning agent": "retrospective",
    "read-only code investigator": "primer",
    "smart-note compiler": "compile",
    "documentation maintainer": "docs",
    "You are Sidekick": "sidekick",
}


class Children:
    """Answers each kind of child with its own list of steps, and everyone else as before."""

    def __init__(self, provider):
        self.scripts, self.requests = {}, {}
        self.historian, chat = provider.auxiliary, provider.default
        provider.default = self._before(chat)
        provider.auxiliary = self._before(lambda request: self.historian(request))

    def will(self, role, *steps):
        self.scripts[role], self.requests[role] = steps, []

    def _before(self, fallback):
        def answer(request):
            role = next((ROLES[sign] for sign in ROLES if sign in request.system[:120]), None)
            if role is None:
                return fallback(request)
            self.requests[role].append(request)
            step = self.scripts[role][sum(m.role == "assistant" for m in request.messages)]
            reply = step(request) if callable(step) else step
            return Reply(reply) if isinstance(reply, str) else reply

        return answer


def manifest(root, row):
    """A reply with one row for each memory in the prompt."""

    def reply(request):
        ids = re.findall(r"^\[(\d+)\] [A-Z_]+", request.prompt, re.MULTILINE)
        return f"<{root}>{''.join(row.format(n) for n in ids)}</{root}>"

    return reply


def offered(request):
    return sorted(re.findall(r'"name": "(\w+)"', json.dumps(request.tools)))


def eventually(look):
    deadline = time.monotonic() + PATIENCE
    while not (found := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


def shown_since_the_turn(hermes):
    return hermes.ask("evaluate", expression="__import__('sys').stdout.getvalue()")


def dream(hermes, task):
    """Run /ctx-dream in the terminal, and return its report however late that comes."""
    hermes.say(f"/ctx-dream {task}")
    outcome = re.compile(rf"(Ran|Failed|Skipped|Busy)[^:\n]*: {task}")
    return eventually(lambda: outcome.search(text := shown_since_the_turn(hermes)) and text)


def remember(hermes, *contents, **options):
    writes = [{"action": "write", "category": "CONSTRAINTS", "content": each} for each in contents]
    hermes.say(
        "Remember this.", Reply(calls=[Call("ctx_memory", each) for each in writes]), **options
    )


def memories(home):
    sql = "SELECT content FROM memories WHERE status = 'active' ORDER BY id"
    return [content for (content,) in home.query(home.store, sql)]


def schedule(home, task="curate"):
    sql = "SELECT last_status, retry_count, next_due_at FROM task_schedule_state WHERE task = ?"
    return next(iter(home.query(home.store, sql, task)), None)


def make_due(home, task="curate"):
    eventually(lambda: schedule(home, task))
    now = int(time.time() * 1000)
    alter_store(home, "UPDATE task_schedule_state SET next_due_at = ? WHERE task = ?", now, task)
    return now


def alter_store(home, sql, *parameters):
    with closing(sqlite3.connect(home.store, timeout=PATIENCE)) as store, store:
        store.create_function("mc_privileged_writer", 0, lambda: 0)  # 0.33's triggers call it
        store.execute(sql, parameters)


def commit(home, subject):
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-q", "--allow-empty", "-m", subject]):
        subprocess.run([*git, *words], cwd=home.project, check=True)


def merging(content="Indent with spaces, never tabs."):
    return calling("ctx_memory", action="merge", ids=[1, 2], content=content), "Merged."
