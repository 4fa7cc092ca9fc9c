"""Stop recorded sessions just after a fold, and ask a model how the work stands.

Each call names its role and session in the request's `user` field, and carries all that its role
may know. Whoever writes a checkpoint or a summary, or answers, sees no later message.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import threading
import urllib.request
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any
from unittest import mock

from magic_hermes.hermes.builtin_compressor import builtin_requests
from magic_hermes_governor.conversation import Conversation
from magic_hermes_governor.conversation.context import Options
from magic_hermes_governor.conversation.embedded import EmbeddedFactory
from magic_hermes_governor.message import Message
from magic_hermes_governor.model import ChatModel, Completion, Usage
from magic_hermes_governor.providers import CHAT, Budget, reply_room
from magic_hermes_governor.providers.rules import merge_users
from magic_hermes_governor.repair.live import LiveJournal
from magic_hermes_governor.replay import Recording
from magic_hermes_governor.replay.needs import readable
from magic_hermes_governor.text import both_ends
from magic_hermes_governor.tokens import message_tokens, text_tokens
from magic_hermes_governor.transfer import recognise, sessions_in
from magic_hermes_governor.viewer import resolve_viewer

from .replay import read_recording
from .table import table

ENGINES = ("embedded", "built-in")

_FIXED_TOKENS = 9_000  # about Hermes' system prompt and tools
_SYSTEM = "You are an assistant that works for the user with tools."
_SAID_CHARS, _STEP_CHARS = 4_000, 600
_FOREVER = 86_400
_WRITE_QUESTIONS = """\
Above is a recorded conversation, with long tool calls and results shortened. Write {count} \
questions that someone who takes over the work at its end must be able to answer, each with a \
short reference answer that the recording clearly supports. Spread them over the whole recording \
and over these kinds: done (what was done), failed (what failed or was taken back, and why), \
decided (what was decided, and why) and next (what is open or comes next). Ask for one thing that \
matters in each, and for no trivia such as a line number. No question may give away an answer.

Reply with a JSON list alone: [{{"kind": "...", "question": "...", "answer": "..."}}]"""
_ANSWER = """\
[quiz] Call no tool and do not go on with the work. Answer each question from this conversation \
alone, in one to three sentences, or with "unknown". Reply with a JSON list alone: {count} \
strings, one for each question, even where two answers overlap."""
_GRADE = """\
Each item has a question, a reference answer and an answer to judge. An answer is right if it \
gives what the question asks for as the reference does, in any words, and contradicts none of it. \
It may leave out details that were not asked for. Reply with a JSON list alone: true or false for \
each item."""


@dataclass(frozen=True)
class Endpoint:
    """Calls an OpenAI-compatible server. It also serves as the conversation's `Completer`."""

    url: str
    model: str
    session: str = ""

    def ask(self, role: str, messages: list[dict[str, Any]]) -> str:
        body = {"model": self.model, "messages": messages, "user": f"{role}.{self.session}"}
        headers = {"Content-Type": "application/json"}
        if key := os.environ.get("QUIZ_API_KEY"):
            headers["Authorization"] = f"Bearer {key}"
        url = f"{self.url.rstrip('/')}/chat/completions"
        request = urllib.request.Request(url, json.dumps(body).encode(), headers)
        with urllib.request.urlopen(request, timeout=_FOREVER) as response:
            return str(json.load(response)["choices"][0]["message"]["content"] or "")

    def ask_for_list(self, role: str, messages: Sequence[Message], length: int) -> list[Any]:
        answer = self.ask(role, _payload(messages)["messages"])
        listed = re.search(r"(?s)\[.*\]", answer.rpartition("</think>")[2])
        found: list[Any] = json.loads(listed[0], strict=False) if listed else []
        if len(found) != length:
            raise ValueError(f"{role}.{self.session} gave {len(found)} items, not {length}")
        return found

    def can_resend(self, conversation: ChatModel) -> bool:
        return True

    def has_one_slot(self, conversation: ChatModel) -> bool:
        return False

    def send(
        self, conversation: ChatModel, request: dict[str, Any], cancelled: threading.Event
    ) -> Completion:
        answer = self.ask("checkpoint", request["messages"])
        sizes = [text_tokens(json.dumps(each, ensure_ascii=False)) for each in request["messages"]]
        usage = Usage(sum(sizes), cache_read=sum(sizes[:-2]), output=text_tokens(answer))
        return Completion(answer, False, usage)

    def complete(
        self,
        conversation: ChatModel,
        wanted: str | None,
        messages: list[dict[str, str]],
        cancelled: threading.Event,
        **options: Any,
    ) -> Completion:
        return Completion(self.ask("checkpoint", messages), False, Usage())


def quiz(endpoint: Endpoint, window: int, count: int, path: Path) -> list[dict[str, Any]]:
    """Return one session's questions, each with both engines' answers and whether they are right.

    The stop is our first fold once the built-in compressor has compressed, so both are tested.
    """
    endpoint = Endpoint(endpoint.url, endpoint.model, path.stem)
    recording = _read(path)
    with TemporaryDirectory() as home, mock.patch.dict(os.environ, HERMES_HOME=home):
        filled = builtin_requests(recording, window, _FIXED_TOKENS)
        made = (each for each in filled if not isinstance(each, Usage))
        compressed = next((step for step, sent in made if len(sent) < step), None)
        if compressed is None:
            raise ValueError(f"{path.name} is too short for a window of {window:,} tokens")
        folds = _folded_requests(recording, window, endpoint, Path(home))
        stop, ours = next((each for each in folds if each[0] >= compressed), (0, []))
        if not stop:
            raise ValueError(f"{path.name} has no fold after message {compressed}")
        requests = dict(
            zip(ENGINES, (ours, _builtin(recording, window, endpoint, stop)), strict=True)
        )
    task = f"{_shown(recording.messages[:stop])}\n\n{_WRITE_QUESTIONS.format(count=count)}"
    questions = endpoint.ask_for_list("questions", [Message("user", task)], count)
    numbered = "\n".join(f"{n}. {each['question']}" for n, each in enumerate(questions, 1))
    asked = Message("user", f"{_ANSWER.format(count=count)}\n\n{numbered}")
    rows = [
        {"session": path.stem, "stop": stop, "engine": engine, **question, "given": given}
        | {"tokens": sum(map(message_tokens, request))}
        for engine, request in requests.items()
        for question, given in zip(
            questions,
            endpoint.ask_for_list(f"answer-{engine}", [*request, asked], count),
            strict=True,
        )
    ]
    # In this order, an answer's place does not tell the grader whose it is.
    rows.sort(key=lambda row: (row["question"], str(row["given"])))
    items = [
        {"question": row["question"], "reference": row["answer"], "answer": row["given"]}
        for row in rows
    ]
    task = f"{_GRADE}\n\n{json.dumps(items, ensure_ascii=False, indent=1)}"
    grades = endpoint.ask_for_list("grade", [Message("user", task)], len(rows))
    return [{**row, "is_right": grade is True} for row, grade in zip(rows, grades, strict=True)]


def show(rows: Sequence[dict[str, Any]]) -> str:
    def right(engine: str, field: str, value: str) -> str:
        its = [r["is_right"] for r in rows if r["engine"] == engine and value in (r[field], "all")]
        return f"{sum(its)} of {len(its)} ({sum(its) / len(its):.0%})"

    groups = dict.fromkeys((field, row[field]) for field in ("session", "kind") for row in rows)
    lines = [
        (value, *(right(engine, field, value) for engine in ENGINES))
        for field, value in [*groups, ("kind", "all")]
    ]
    return table([("", *ENGINES), *lines])


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="tools/dev bench quiz", description=__doc__)
    add = parser.add_argument
    add("paths", nargs="+", type=Path, help="another agent's session, or OpenAI-style messages")
    add("--url", required=True, help="such as http://127.0.0.1:8080/v1; its key is QUIZ_API_KEY")
    add("--model", required=True)
    add("--window", type=int, default=100_000)
    add("--questions", type=int, default=10, help="for each session")
    add("--save", type=Path, help="write each question, answer and grade to this JSON file")
    given = parser.parse_args(arguments)
    run = partial(quiz, Endpoint(given.url, given.model), given.window, given.questions)
    try:
        with ProcessPoolExecutor(min(len(given.paths), 8)) as pool:
            rows = [row for its in pool.map(run, given.paths) for row in its]
    except (OSError, ValueError) as error:
        raise SystemExit(f"The quiz failed: {error}") from None
    if given.save:
        given.save.write_text(json.dumps(rows, indent=2))
    print(show(rows))


def _read(path: Path) -> Recording:
    if reader := recognise(path):
        sessions = (list(s.messages()) for s in sessions_in(reader, path, None))
        return Recording((said.message, said.created) for said in max(sessions, key=len))
    return read_recording(path)


def _folded_requests(
    recording: Recording, window: int, endpoint: Endpoint, home: Path
) -> Iterator[tuple[int, list[Message]]]:
    """Yield each request that folds. Checkpoints come as scheduled ahead of folds, never idle."""
    messages, viewer = recording.messages, resolve_viewer(home, home)
    options = Options(hints=False, completer=endpoint)
    journal = LiveJournal(home / "journal.db", print)
    conversation = Conversation(journal, "quiz", EmbeddedFactory(), options, viewer)
    conversation.attach(ChatModel(endpoint.model, window, api_mode="chat_completions"), print)
    budget, cached = Budget(window, reply_room({}, window), _FIXED_TOKENS), 0
    for step in recording.steps:
        if messages[step - 1].role == "user":
            conversation.open_turn(messages[:step], viewer)
        fitted = conversation.prepare(_SYSTEM, messages[:step], budget).fitted
        sent = [item.message for item in fitted.items]
        if fitted.receipt:
            cached = _FIXED_TOKENS
            yield step, sent
        conversation.observe_answer(_payload(sent))
        output = message_tokens(messages[step])
        conversation.observe_response(Usage(fitted.tokens, cached, output=output))
        cached = fitted.tokens
        conversation.record(messages[: step + 1])
        conversation.save()
        conversation.observe_calls()
        conversation.record_interrupted_turn(messages[: step + 1], _FOREVER)  # waits for it


def _builtin(recording: Recording, window: int, endpoint: Endpoint, stop: int) -> list[Message]:
    """Return the compressor's request at the stop, with summaries from its own prompt."""
    failures = []

    def call(messages: list[dict[str, Any]], **_: Any) -> SimpleNamespace:
        try:
            answer = {"content": endpoint.ask("summary", messages)}
        except OSError as error:  # the compressor would go on without a summary
            failures.append(error)
            raise
        return SimpleNamespace(choices=[SimpleNamespace(message=answer)])

    with mock.patch("agent.context_compressor.call_llm", call):
        requests = builtin_requests(recording, window, _FIXED_TOKENS, has_model=True)
        made = (each for each in requests if not isinstance(each, Usage))
        request = list(next(sent for step, sent in made if step == stop))
    if failures:
        raise failures[0]
    return request


def _payload(messages: Sequence[Message]) -> dict[str, Any]:
    return CHAT.write({"messages": []}, "", merge_users(messages))


def _shown(messages: Sequence[Message]) -> str:
    def lines(message: Message) -> Iterator[str]:
        if message.text.strip():
            chars = _STEP_CHARS if message.role == "tool" else _SAID_CHARS
            yield f"{message.role}: {both_ends(readable(message._replace(calls=())), chars)}"
        for call in message.calls:
            arguments = readable(Message("tool", call.arguments))
            yield f"call {call.name}: {both_ends(arguments, _STEP_CHARS)}"

    return "\n".join(line for message in messages for line in lines(message))
