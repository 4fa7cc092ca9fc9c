"""Seeded conversations with edits, rewinds, shedding and restarts, checked against the rules."""

import os
import random

import pytest

from magic_hermes_governor.journal.records import fingerprint

from ..support import Chat, assert_valid, extends, filler, read, shown, step

SEEDS = range(int(os.environ.get("MAGIC_HERMES_TEST_SEEDS", "12")))


class World:
    def __init__(self, path, seed):
        self.random = random.Random(seed)
        self.chat = Chat(path, managed=seed % 4 == 3)
        self.released = []
        self.originals = {}
        self.disturbed = False

    def size(self):
        return self.random.choice([5, 50, 500, 500, 3_000, 3_000, 3_000, 20_000, 90_000])

    def turn(self):
        chat, chance = self.chat, self.random
        prompt = chance.choice(["ok", "Go on.", f"Task {chance.random()}.", "继续", "Never stop."])
        paste = filler(self.size() // 3, chance.random())
        if chance.random() < 0.1:
            prompt += f" {paste}"
        self.check(chat.ask(prompt), prompt)
        for _ in range(chance.choice([0, 1, 1, 2, 6])):
            outputs = [filler(self.size(), chance.random()) for _ in range(chance.randint(1, 3))]
            arguments = {"path": "a.py", "content": filler(self.size() // 4)}
            chat.messages += step(*outputs, arguments=arguments)
            self.check(chat.request(), prompt)
        chat.finish(chance.choice(["Done.", f"Answer {chance.random()}."]))
        self.check_journal()

    def check(self, request, prompt):
        chat = self.chat
        assert_valid(request)
        assert request.tokens <= chat.budget.window - chat.budget.reply
        assert [m.text for m in shown(request) if m.role == "user"][-1] == prompt or len(
            prompt
        ) > 1e5
        if len(chat.requests) > 1 and not (request.receipt or self.disturbed):
            assert extends(request, chat.requests[-2])
        self.disturbed = False

    def check_journal(self):
        transcript = self.chat.transcript
        messages = read(self.released + self.chat.messages)
        assert [e.fingerprint for e in transcript.entries] == list(map(fingerprint, messages))
        for entry, message in list(zip(transcript.entries, messages, strict=True))[-30:]:
            original = self.originals.setdefault(entry.ref, message.text)
            assert transcript.read(entry).text == original

    def restart(self):
        self.chat.restart()

    def undo(self):
        turns = sum(raw["role"] == "user" for raw in self.chat.messages)
        if turns:
            self.chat.undo(self.random.choice([1, 1, self.random.randint(1, turns)]))
            self.disturbed = True

    def blank_a_result(self):
        if results := [raw for raw in self.chat.messages if raw["role"] == "tool"]:
            self.random.choice(results)["content"] = "[cleared by the host]"
            self.disturbed = True

    def shed(self):
        chat = self.chat
        folded = chat.governor.needs_after - len(self.released)
        starts = [
            at for at, raw in enumerate(chat.messages[: max(folded, 0)]) if raw["role"] == "user"
        ]
        if starts and not chat.managed:
            self.released += chat.messages[: starts[-1]]
            del chat.messages[: starts[-1]]
            chat.transcript.release(len(self.released))
            chat.transcript.flush()


@pytest.mark.parametrize("seed", SEEDS)
def test_the_rules_hold_whatever_happens(tmp_path, seed):
    world = World(tmp_path / "journal.db", seed)
    events = [world.restart, world.undo, world.blank_a_result, world.shed]
    for _ in range(25):
        world.turn()
        if world.random.random() < 0.5:
            world.random.choice(events)()
    assert world.chat.causes
