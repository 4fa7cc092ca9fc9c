"""Time every command and tool through the shell, a chat and MCP, in journals of several sizes."""

from __future__ import annotations

import argparse
import json
import os
import random
import re
import shlex
import shutil
import subprocess
import sysconfig
import time
import timeit
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from io import StringIO
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

from magic_hermes import cli

from ..hermes import Hermes
from ..home import Home
from ..provider import Call, Reply
from .comparison import throwaway_home
from .engines import EMBEDDED

Times = Iterator[tuple[str, float]]

_CONVERSATION_MESSAGES = 200
_PROJECTS = 5
_MEMORIES = 100
_YEAR_SECONDS = 365 * 86_400

_QUESTION = "what happens when the socket is closed before a timeout"
_READING = (
    f"search {_QUESTION}",
    "memories",
    "recap",
    "recap --about socket",
    "handoff",
    "review",
    "show session-00001",
)
_SHELL = (
    *_READING,
    f"search --all {_QUESTION}",
    "recap --all",
    "sessions",
    "status",
    "receipts",
    "scope list",
    "report -o report.html",
    "export --session session-00001 -",
    "doctor",
)
_SHELL_ONCE = (
    "remember The kiln is fired on Fridays.",
    "forget 3",
    "prune --session session-00002",
    "erase kiln",
)
_CHAT = (*(f"/ctx-{line}" for line in _READING), "/ctx-status", "/ctx-why", "/ctx-continue")
_TOOLS: dict[str, dict[str, Any]] = {
    "ctx_search": {"query": _QUESTION},
    "ctx_recap": {},
    "ctx_memory": {"action": "write", "category": "CONSTRAINTS", "content": "Glaze on Mondays."},
}


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="tools/dev bench scale", description=__doc__)
    parser.add_argument("folder", type=Path, help="where the journals are built, and kept")
    parser.add_argument("sizes", type=int, nargs="*", default=[1_000, 100_000, 1_000_000])
    given = parser.parse_args(arguments)
    print(*measure(given.folder, given.sizes), sep="\n")


def measure(folder: Path, sizes: Sequence[int]) -> Iterator[str]:
    """Yield a table of seconds. The journals are built in `folder`, and used again from there."""
    columns, folder = [], folder.resolve()
    for size in sizes:
        if not (built := folder / str(size)).exists():
            with patch.dict(os.environ, HERMES_HOME=str(built), MAGIC_HERMES_BACKEND="embedded"):
                build(built, size)
        with throwaway_home(EMBEDDED) as home:
            shutil.copytree(built / "magic-hermes", home.journal.parent, dirs_exist_ok=True)
            home.project = built / "project-0"
            _run(home, "remember", "The first write also upgrades an older journal.")
            columns.append(dict([*_in_chat(home), *_over_mcp(home), *_in_shell(home)]))
    yield f"{'Messages':<40}" + "".join(f"{size:>12,}" for size in sizes)
    for name in columns[0]:
        yield f"{name[:38]:<40}" + "".join(f"{column[name]:>12.3f}" for column in columns)


def _seconds(action: Callable[[], object], runs: int = 3) -> float:
    return min(timeit.repeat(action, number=1, repeat=runs))


def _in_shell(home: Home) -> Times:
    for line in ("--version", *_SHELL, *_SHELL_ONCE):
        words = shlex.split(line.replace("-o ", f"-o {home.root}/"))
        yield line, _seconds(partial(_run, home, *words), 1 if line in _SHELL_ONCE else 3)


def _run(home: Home, *words: str) -> None:
    if (done := home.magic_hermes(*words)).returncode:
        raise RuntimeError(f"{words[0]} failed: {done.stdout}{done.stderr}")


def _in_chat(home: Home) -> Times:
    with Hermes(home, "cli") as hermes:
        yield "the first turn", hermes.say("Good morning.").seconds
        text = _Text()
        yield "a turn", median(hermes.say(text.sentences(2)).seconds for _ in range(7))
        for name, arguments in _TOOLS.items():
            reply = Reply(calls=[Call(name, arguments)])
            yield f"a turn with {name}", min(hermes.say("Go on.", reply).seconds for _ in range(3))
        for line in _CHAT:
            yield line, min(hermes.say(line).seconds for _ in range(3))


def _over_mcp(home: Home) -> Times:
    with subprocess.Popen(
        [home.python, "-m", "magic_hermes.cli", "mcp"],
        env=home.environment,
        cwd=home.project,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as server:

        def ask(method: str, **params: Any) -> None:
            assert server.stdin and server.stdout
            request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            print(json.dumps(request), file=server.stdin, flush=True)
            answer = json.loads(server.stdout.readline())
            if "error" in answer or answer["result"].get("isError"):
                raise RuntimeError(answer)

        client = {"name": "bench", "version": "1"}
        ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        for name, arguments in {**_TOOLS, "ctx_handoff": {}}.items():
            call = partial(ask, "tools/call", name=name, arguments=arguments)
            yield f"MCP {name}", _seconds(call)


def build(home: Path, size: int) -> None:
    """Fill a home with a year of seeded coding conversations, spread over five projects."""
    text, count = _Text(), size // _CONVERSATION_MESSAGES
    first, file = time.time() - _YEAR_SECONDS, home / "conversation.json"
    for number in range(count):
        project = home / f"project-{(count - 1 - number) % _PROJECTS}"
        project.mkdir(parents=True, exist_ok=True)
        start = first + _YEAR_SECONDS * (number + 1) / count - 3_600
        messages = [m for turn in range(_CONVERSATION_MESSAGES // 4) for m in text.turn(turn)]
        file.write_text(json.dumps([m | {"timestamp": start + n} for n, m in enumerate(messages)]))
        os.chdir(project)
        _shell("import", str(file), "--session", f"session-{number:05}")
    os.chdir(home / "project-0")
    for _ in range(_MEMORIES):
        _shell("remember", "--", text.sentences(1))
    file.unlink()


class _Text:
    """Draws prose and code from the standard library, so that words have natural frequencies."""

    def __init__(self) -> None:
        self._random = random.Random(1)
        paths = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
        self._files = [(path.name, path.read_text("utf-8", "replace")) for path in paths]
        library = " ".join(" ".join(source for _, source in self._files).split())
        self._sentences = re.findall(r"[A-Z][a-z]+(?: [a-z]+,?){5,25}\.", library)

    def sentences(self, count: int) -> str:
        return " ".join(self._random.choices(self._sentences, k=count))

    def turn(self, number: int) -> Iterator[dict[str, Any]]:
        name, source = self._random.choice(self._files)
        start, call_id = self._random.randrange(len(source) + 1), f"call_{number}"
        function = {"name": "read_file", "arguments": json.dumps({"path": name})}
        yield {"role": "user", "content": self.sentences(2)}
        call = {"id": call_id, "type": "function", "function": function}
        yield {"role": "assistant", "content": "", "tool_calls": [call]}
        yield {"role": "tool", "tool_call_id": call_id, "content": source[start : start + 800]}
        yield {"role": "assistant", "content": self.sentences(3)}


def _shell(*words: str) -> str:
    with redirect_stdout(StringIO()) as out, redirect_stderr(StringIO()) as err:
        if cli.main(words):
            raise RuntimeError(err.getvalue())
    return out.getvalue()
