"""A seeded coding conversation on real files, with facts planted in it to be recovered later."""

from __future__ import annotations

import json
import random
import re
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .hermes import Hermes, Turn
from .provider import Call, Reply, Request
from .provider.server import Step

MAX_RECOVERY_CALLS = 3
_SYLLABLES = ("ka", "lo", "mi", "ru", "ten", "vo", "zan", "pe", "dri", "sul")
_CJK_PROSE = (
    "缓存失效后请求会回源，日志里记录了每一次重试。設定ファイルを読み込んでから接続を開く。"
)
_PLACES = ("output", "prompt", "output", "arguments", "prompt")
_LARGE_BYTES = 80_000


@dataclass(frozen=True)
class Fact:
    query: str
    sentence: str
    place: str
    """The only place where it appears: a prompt, a tool's output or a call's arguments."""


@dataclass(frozen=True)
class Task:
    prompt: str
    replies: list[Step]


class Workload:
    def __init__(self, project: Path, turns: int, *, seed: int = 1, facts: int = 20) -> None:
        self.facts: list[Fact] = []
        self._project, self._turns = project, turns
        self._random = random.Random(seed)
        self._fact_every = max(turns * 4 // 5 // facts, 1)
        self._fact_count = facts
        library = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
        sources = (path.read_text("utf-8", "replace") for path in library)
        self._sources = [text for text in sources if len(text) > 20_000]

    def __iter__(self) -> Iterator[Task]:
        return map(self._task, range(1, self._turns + 1))

    def _task(self, number: int) -> Task:
        is_due = (number - 1) % self._fact_every == 0 and len(self.facts) < self._fact_count
        fact = self._plant() if is_due else Fact("", "", "")
        said = {place: fact.sentence if fact.place == place else "" for place in _PLACES}
        sizes = [
            self._random.randint(3_000, 14_000) for _ in range(self._random.choice((1, 1, 2, 3)))
        ]
        sizes[0] = _LARGE_BYTES if number % 20 == 7 else sizes[0]
        reads = [
            self._read(f"module_{number}_{n}.py", size, "" if n else said["output"])
            for n, size in enumerate(sizes)
        ]
        replies: list[Step] = [Reply("I will read it first.", reads)]
        if number % 5 == 0 or said["arguments"]:
            content = self._source(6_000, said["arguments"])
            path = str(self._project / f"draft_{number}.txt")
            replies.append(Reply(calls=[Call("write_file", {"path": path, "content": content})]))
        replies.append(f"Task {number} is finished: the module's error handling is consistent.")
        prompt = f"Task {number}: review module_{number}_0.py and tidy its error handling."
        if number == 1:
            prompt += " Never change a public signature."
        if number % 6 == 0:
            prompt += f" {_CJK_PROSE * 3}"
        return Task(f"{prompt} {said['prompt']}".strip(), replies)

    def _plant(self) -> Fact:
        count = len(self.facts)
        name = "".join(self._random.choices(_SYLLABLES, k=4))
        value = f"{self._random.getrandbits(40):010x}"
        if count % 4 == 3:
            name = "".join(self._random.sample("青龙白虎朱雀玄武麒麟凤凰", 4))
            query, sentence = f"{name}集群的端口", f"请注意{name}集群的端口编号是{value}不要改动。"
        else:
            query, sentence = f"{name} build id", f"The build id of the {name} service is {value}."
        self.facts.append(Fact(query, sentence, _PLACES[count % len(_PLACES)]))
        return self.facts[-1]

    def _read(self, name: str, size: int, sentence: str) -> Call:
        (self._project / name).write_text(self._source(size, sentence), "utf-8")
        return Call("read_file", {"path": str(self._project / name), "limit": 2_000})

    def _source(self, size: int, sentence: str) -> str:
        text = ""
        while len(text) < size:
            text += self._random.choice(self._sources)
        lines = [line for line in text.splitlines() if line.strip()]
        # Hermes reads at most 2,000 lines at once, so a large file needs long ones.
        width = 1 + size // 40_000
        lines = [" ".join(lines[at : at + width]) for at in range(0, len(lines), width)]
        lines = "\n".join(lines)[:size].splitlines()
        if sentence:
            lines.insert(self._random.randrange(len(lines)), f"# {sentence}")
        return "\n".join(lines)


def recover(hermes: Hermes, fact: Fact, *, expand: bool = False) -> tuple[bool, Turn]:
    """Ask for a fact, with a model that can only look: search, then expand the best hit."""
    calls = 0

    def look(request: Request) -> Reply:
        nonlocal calls
        visible = fact.sentence in request.text or json.dumps(fact.sentence)[1:-1] in request.text
        if visible and calls >= 2 * expand:
            return Reply(f"Found: {fact.sentence}")
        call = _next_look(request, fact, calls) if calls < MAX_RECOVERY_CALLS else None
        calls += 1
        return Reply(calls=[call]) if call else Reply("I cannot find it.")

    turn = hermes.say(f"Remind me: {fact.query}?", *[look] * (MAX_RECOVERY_CALLS + 1))
    return turn.reply.startswith("Found"), turn


def _next_look(request: Request, fact: Fact, calls: int) -> Call | None:
    if not calls:
        # Whatever the engine calls its search. `tool_search` is Hermes' own.
        search = re.search(r'"name": "((?!tool_)\w+_(?:search|grep))"', json.dumps(request.tools))
        return Call(search[1], {"query": fact.query}) if search else None
    if not request.offers("ctx_expand"):
        return None
    hits = request.messages[1 - 2 * calls].text  # each look since has added a call and a result
    headings = [line for line in hits.splitlines() if "role=" in line]
    if len(headings) < calls:
        return None
    fields = dict(word.split("=", 1) for word in headings[calls - 1].split() if "=" in word)
    if "ref" in fields:
        return Call("ctx_expand", {"ref": fields["ref"], "page": int(fields.get("page", 1))})
    return Call("ctx_expand", {"message": int(fields["ordinal"])})
