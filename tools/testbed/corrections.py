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


def exchanges_in(sent: str, chat: Chat) -> list[str]:
    """Follow each pointer in a text, as a model would."""
    refs = re.findall(r'ctx_expand\(ref="(m\w+)", exchange=true\)', sent)
    return [chat.tool("ctx_expand", ref=ref, exchange=True) for ref in refs]


def failures(cases: Sequence[Case], new_chat: NewChat) -> tuple[list[str], list[str]]:
    """Play all cases into one history, and return the names of two kinds of failure.

    The first were offered a stale value without the current one, in the request or behind its
    pointers. The second did not get the current value at all.
    """
    for case in cases:
        play(case, new_chat)
    stale, missed = [], []
    for case in cases:
        chat = new_chat(f"{case.name} asking")
        sent = chat.say(case.question).text
        read = "\n".join([sent, *exchanges_in(sent, chat)])
        if _is_stale(case, sent) or _is_stale(case, read):
            stale.append(case.name)
        if case.current and case.current not in read:
            missed.append(case.name)
    return stale, missed


def _is_stale(case: Case, text: str) -> bool:
    return any(value in text for value in case.stale) and not (
        case.current and case.current in text
    )
