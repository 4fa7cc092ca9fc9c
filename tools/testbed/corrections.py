"""Play the conversations of corrections.txt, then ask each one's question in a new conversation."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from .chat import Chat

NewChat = Callable[[str], Chat]


class Case(NamedTuple):
    name: str
    steps: list[str]
    question: str
    stale: list[str]
    current: str
    """Empty if the fact was forgotten."""


def read_cases() -> list[Case]:
    text, cases = Path(__file__).with_suffix(".txt").read_text("utf-8"), []
    for number, block in enumerate(text.split("\n= ")[1:]):
        name, *steps, last = block.strip().split("\n")
        question, stale, current = (part.strip() for part in last[2:].split("|"))
        cases.append(Case(f"{number} {name}", steps, question, stale.split(", "), current))
    return cases


def play(case: Case, new_chat: NewChat) -> None:
    chat, ids = new_chat(case.name), []
    for at, step in enumerate(case.steps):
        if step == "---":
            chat = new_chat(f"{case.name} {at}")
        elif step.startswith("+ "):
            ids = [int(re.findall(r"#(\d+)", chat.remember(step[2:]))[0])]
        elif step.startswith("~ "):
            chat.tool("ctx_memory", action="update", ids=ids, content=step[2:])
        elif step == "-":
            chat.tool("ctx_memory", action="archive", ids=ids)
        else:
            said, _, reply = step.partition(" | ")
            chat.say(said, reply)


def sent_with_the_question(case: Case, new_chat: NewChat) -> str:
    return new_chat(f"{case.name} asking").say(case.question).text


def failures(cases: Sequence[Case], new_chat: NewChat) -> tuple[list[str], list[str]]:
    """With all in one history: those offered only a stale value, and those not the current one."""
    for case in cases:
        play(case, new_chat)
    stale, missed = [], []
    for case in cases:
        sent = sent_with_the_question(case, new_chat)
        if not (case.current and case.current in sent):
            stale += [case.name] if any(value in sent for value in case.stale) else []
            missed += [case.name] if case.current else []
    return stale, missed
