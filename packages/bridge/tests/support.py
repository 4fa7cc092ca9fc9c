"""A scripted conversation and host, for tests of both tiers."""

import itertools
import json
import queue
import re
import sqlite3
import time
from contextlib import closing

import psutil

from magic_hermes_bridge import ChildResult, Entry, Host, Model, Session, manifest, store_path

PATIENCE = 120
PROMPT = "You are a coding assistant."
MODEL = Model("scripted", "main", context_window=64_000, max_tokens=4_000)
_serial = itertools.count()


def make_copy(root, version="0.38.1", code="var LATEST_SUPPORTED_VERSION = 79;"):
    (root / "dist").mkdir(parents=True)
    package = {"name": manifest().package, "version": version, "type": "module"}
    (root / "package.json").write_text(json.dumps(package))
    (root / "dist" / "index.js").write_text(code)
    return root


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return value


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def query(sql, *parameters):
    with closing(sqlite3.connect(store_path(), timeout=PATIENCE)) as store, store:
        return store.execute(sql, parameters).fetchall()


def parts(text):
    return [{"type": "text", "text": text}]


def text_of(rendered):
    """All the text of a render, or of one of its messages."""
    if hasattr(rendered, "messages"):
        return "\n".join(map(text_of, rendered.messages))
    content = rendered.message["content"]
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


def prose(topic, sentences=100):
    return " ".join(f"The {topic} step {step} was checked and logged." for step in range(sentences))


def chunk_of(request):
    return tuple(map(int, re.findall(r"^Messages (\d+)-(\d+):", request.prompt, re.M)[-1]))


def historian_output(*ranges, tail=""):
    compartments = "".join(
        f'<compartment start="{start}" end="{end}" title="Summary {start}-{end}" importance="50">'
        + "".join(f"<p{tier}>Work went on.</p{tier}>" for tier in range(1, 5))
        + "</compartment>"
        for start, end in ranges
    )
    return f"<output><compartments>{compartments}</compartments>{tail}</output>"


def summarise(request):
    return ChildResult(historian_output(chunk_of(request)))


class ScriptedHost(Host):
    def __init__(self, script=summarise):
        self.script = script
        self.requests = []
        self.notices = queue.Queue()

    def run_child(self, request):
        self.requests.append(request)
        return self.script(request)

    def notify(self, notice):
        self.notices.put(notice)


def hang(request):
    request.cancelled.wait(PATIENCE)
    return ChildResult("too late")


class Chat:
    def __init__(self, runtime, project, pool=None, name="chat", host=None, model=MODEL):
        self.host = host or ScriptedHost()
        self.session = Session(runtime, name, project, model, self.host, pool=pool)
        self.branch = []
        self.clock = int(time.time() * 1000)
        self.size = 0

    def add(self, **message):
        self.clock += 1000
        self.branch.append(Entry(f"e{next(_serial)}", self.clock, message))
        return self.branch[-1]

    def user(self, text):
        return self.add(role="user", content=parts(text))

    def assistant(self, content, stop="stop"):
        usage = {"input": self.size, "output": 5, "cacheRead": 0, "cacheWrite": 0}
        origin = {"provider": self.session.model.provider, "model": self.session.model.id}
        return self.add(role="assistant", content=content, stopReason=stop, usage=usage, **origin)

    def tool_step(self, output, name="read_file", **arguments):
        call = f"call{next(_serial)}"
        part = {"type": "toolCall", "id": call, "name": name, "arguments": arguments}
        self.assistant([part], stop="toolUse")
        result = {"toolCallId": call, "toolName": name, "content": parts(output), "isError": False}
        return self.add(role="toolResult", **result)

    def render(self, prompt=PROMPT, **options):
        render = self.session.render(self.branch, prompt, **{"timeout": PATIENCE, **options})
        self.size = len(render.system_prompt + text_of(render)) // 4
        return render

    def ask(self, text):
        self.user(text)
        return self.render()

    def reply(self, text="Done."):
        self.assistant(parts(text))
        self.session.end_turn(self.branch, timeout=PATIENCE)

    def turn(self, text):
        render = self.ask(text)
        self.reply()
        return render

    def turns(self, count, topic="survey"):
        for number in range(count):
            self.turn(prose(f"{topic}{number}"))

    def tool(self, name, **arguments):
        return self.session.call_tool(self.branch, name, arguments, timeout=PATIENCE)

    def act(self, act, **arguments):
        """Have the test extension do something, and return its answer."""
        result = self.tool("ctx_probe", act=act, **arguments)
        assert not result.is_error, result.text
        return json.loads(result.text)

    def command(self, name, arguments="", **options):
        options = {"timeout": PATIENCE, **options}
        return self.session.run_command(self.branch, name, arguments, **options)

    def compact(self, keep=2):
        return self.session.compact(self.branch, keep=keep, timeout=PATIENCE)

    def remember(self, content):
        result = self.tool("ctx_memory", action="write", category="PROJECT_RULES", content=content)
        assert not result.is_error, result.text
        return int(re.search(r"\d+", result.text)[0])
