"""Random turns, commands and restarts through the real Hermes, checked against a plain model.

    python -m testbed.lifecycle --steps 5000 --seed 1 [--magic-context]

A terminal and a gateway share one home. Each place has a canary word that no other may be shown.
"""

from __future__ import annotations

import argparse
import os
import random
import re
import shutil
import tempfile
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from magic_hermes_governor.journal.database import Journal
from magic_hermes_governor.transcript.transcript import Transcript

from .hermes import Hermes, Turn
from .history_model import Exchange, Session
from .home import Home
from .provider import Call, Provider, Reply
from .summariser import summarise

WEIGHTS = {
    "turn": 50,
    "undo": 9,
    "retry": 9,
    "branch": 7,
    "resume": 7,
    "compress": 12,
    "restart": 1,
}

_NAME = re.compile(r"\b(?:ask|answer)\d+\b")
_LONGEST = 40  # turns; Hermes' own work for each grows with their number
_PADDING = " ".join(f"Point {n} is settled." for n in range(450))


@dataclass
class Place:
    canary: str
    speakers: list[dict[str, str]]
    """Options for `Hermes.say`. The terminal's are empty."""
    hidden: tuple[str, ...]
    """The canaries that it must never be shown."""
    session: Session = field(default_factory=Session)
    earlier: list[Session] = field(default_factory=list)

    @property
    def is_terminal(self) -> bool:
        return self.speakers == [{}]


def _places() -> list[Place]:
    ann, bob = {"user": "1", "user_name": "Ann"}, {"user": "2", "user_name": "Bob"}
    thread = {"chat_id": "-9", "chat_type": "group", "thread_id": "7"}
    return [
        Place("quokka", [{}], ("axolotl", "bandicoot")),
        Place("axolotl", [ann], ("quokka", "bandicoot")),
        Place("bandicoot", [bob], ("quokka", "axolotl")),
        Place("tapir", [ann | thread, bob | thread], ("quokka", "axolotl", "bandicoot")),
    ]


class Walk:
    def __init__(self, home: Home, seed: int) -> None:
        home.configure({"magic_hermes": {"target_tokens": 24_000}})
        self.home, self.random = home, random.Random(seed)
        self.terminal, self.gateway = Hermes(home, "cli"), Hermes(home, "gateway")
        self.places = _places()
        self.done: Counter[str] = Counter()
        self.log: list[str] = []
        self._number = 0

    def close(self) -> None:
        self.terminal.stop()
        self.gateway.stop()

    def step(self) -> None:
        [place] = self.random.choices(self.places, (6, 2, 1, 2))
        [action] = self.random.choices(list(WEIGHTS), list(WEIGHTS.values()))
        self.do(place, "new" if len(place.session.held) > _LONGEST else action)

    def do(self, place: Place, action: str) -> None:
        """An action that is not possible just now becomes a turn."""
        if not (place.session.held and getattr(self, f"_{action}")(place)):
            action = "turn"
            self._turn(place)
        self.done[action] += 1

    def _turn(self, place: Place, again: str = "") -> bool:
        self._number += 1
        exchange = Exchange(again or f"ask{self._number}", f"answer{self._number}")
        prompt = (
            "/retry" if again else f"{exchange.prompt}: the favourite animal is {place.canary}."
        )
        replies = [Reply(f"{exchange.reply}. {_PADDING}")]
        if self.random.random() < 0.3:
            query = f"favourite animal {self.random.choice(place.hidden)[:5]}"
            replies.insert(0, Reply(calls=[Call("ctx_search", {"query": query})]))
        turn = self._say(place, prompt, *replies)
        place.session.id = self._hermes(place).session
        place.session.add(exchange)
        self._check(place, turn)
        return True

    def _undo(self, place: Place) -> bool:
        turns = self.random.choice((1, 1, 2, 3))
        if turns > place.session.reachable:
            return False
        self._say(place, f"/undo {turns}")
        place.session.undo(turns)
        return True

    def _retry(self, place: Place) -> bool:
        if not place.session.reachable:
            return False
        return self._turn(place, place.session.retry(stays_stored=place.is_terminal))

    def _branch(self, place: Place) -> bool:
        if not place.session.reachable:
            return False
        self._say(place, "/branch")
        return self._switch(place, place.session.branch(self._hermes(place).session))

    def _new(self, place: Place) -> bool:
        self._say(place, "/new")
        return self._switch(place, Session())

    def _resume(self, place: Place) -> bool:
        # In a thread, Hermes lets only the person who began a session resume it.
        if not place.earlier or len(place.speakers) > 1:
            return False
        session = self.random.choice(place.earlier[-4:])
        self._say(place, f"/resume {session.id}")
        assert self._hermes(place).session == session.id
        place.earlier.remove(session)
        session.reload()
        session.is_doubled = place.is_terminal
        return self._switch(place, session)

    def _compress(self, place: Place) -> bool:
        if place.session.reachable < 2:
            return False
        if "Compressed" in str(self._say(place, "/compress")):
            prompts = self.home.query(
                self.home.hermes / "state.db",
                "SELECT content FROM messages WHERE session_id = ? AND active AND role = 'user'",
                place.session.id,
            )
            place.session.compress(sum("CONTEXT SUMMARY" not in text for (text,) in prompts))
            self.done["(released)"] += 1
        return True

    def _restart(self, place: Place) -> bool:
        self.log.append(f"{place.canary}: restart")
        self._hermes(place).restart(kill=self.random.random() < 0.5)
        place.session.reload()
        return True

    def _switch(self, place: Place, session: Session) -> bool:
        if place.session.reachable:
            place.earlier.append(place.session)
        place.session = session
        return True

    def _hermes(self, place: Place) -> Hermes:
        return self.terminal if place.is_terminal else self.gateway

    def _say(self, place: Place, text: str, *replies: Reply) -> Turn:
        self.log.append(f"{place.canary}: {text.partition(':')[0]}")
        return self._hermes(place).say(text, *replies, **self.random.choice(place.speakers))

    def _check(self, place: Place, turn: Turn) -> None:
        assert turn.requests, turn
        assert not self.home.provider.rejected, self.home.provider.rejected
        expected = place.session.history
        with closing(Journal.read_only(self.home.journal)) as journal:
            transcript = Transcript(journal, place.session.id)
            said = [transcript.read(e).text for e in transcript.entries if e.role != "tool"]
        recorded = [name for text in said for name in _NAME.findall(text)]
        assert recorded == expected, f"recorded {recorded}, not {expected}"
        replies = [m.text for m in turn.requests[0].messages if m.role == "assistant"]
        sent = [name for text in replies for name in _NAME.findall(text)]
        past = expected[1:-2:2]
        assert sent == past[len(past) - len(sent) :], f"sent {sent} of {past}"
        assert expected[-2] in turn.requests[0].prompt
        for request in turn.requests:
            assert "[CONTEXT SUMMARY]" not in request.text
            leaked = [canary for canary in place.hidden if canary in request.text]
            assert not leaked, f"{place.canary} was shown {leaked}"


def main() -> None:
    parser = argparse.ArgumentParser(description="Walk at random through Hermes' lifecycle.")
    parser.add_argument("--steps", type=int, default=5_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--magic-context", action="store_true", help="needs a copy and Node")
    arguments = parser.parse_args()
    with Provider() as provider:
        home = Home(Path(tempfile.mkdtemp(prefix="lifecycle-")), provider)
        home.install("--backend", "embedded")
        provider.auxiliary = summarise
        if arguments.magic_context:
            root, node = (
                os.environ[n] for n in ("MAGIC_CONTEXT_PACKAGE_ROOT", "MAGIC_HERMES_NODE")
            )
            home.use_magic_context(Path(root), Path(node))
        with closing(Walk(home, arguments.seed)) as walk:
            for number in range(1, arguments.steps + 1):
                try:
                    walk.step()
                    if number % 50 == 0 or number == arguments.steps:
                        assert home.failures() == []
                        print(f"{number} steps clean: {dict(walk.done)}", flush=True)
                except AssertionError:
                    print(*walk.log[-200:], f"step {number}; see {home.root}", sep="\n")
                    raise
                provider.requests.clear()
    shutil.rmtree(home.root)


if __name__ == "__main__":
    main()
