"""Turns with any tool calls, and history of any date."""

import json
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest

from magic_hermes_governor.message import from_chat

from .support import run_json

DAY = 86_400
_CALLS = count()


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "shop").mkdir()
    monkeypatch.chdir(tmp_path / "shop")
    monkeypatch.setenv("MAGIC_HERMES_BACKEND", "embedded")


def step(name, arguments, result, **fields):
    call = {
        "id": f"s{next(_CALLS)}",
        "function": {"name": name, "arguments": json.dumps(arguments)},
    }
    content = result if isinstance(result, str) else json.dumps(result)
    return [
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call["id"], "content": content, **fields},
    ]


def command(text, exit_code):
    return step("terminal", {"command": text}, {"output": "", "exit_code": exit_code})


def turn(chat, text, *steps, reply="Done.", origin="terminal"):
    chat.messages.append({"role": "user", "content": text})
    viewer = replace(chat.conversation.viewer, origin=origin)
    chat.conversation.open_turn([from_chat(each) for each in chat.messages], viewer)
    chat.messages += [message for each in steps for message in each]
    chat.messages.append({"role": "assistant", "content": reply})
    chat.conversation.close_turn([from_chat(each) for each in chat.messages])


def imported(session, said, start):
    messages = [{"role": r, "content": t, "timestamp": start + n} for n, (r, t) in enumerate(said)]
    path = Path.cwd().parent / f"{session}.json"
    path.write_text(json.dumps(messages))
    run_json("import", str(path), "--session", session)
