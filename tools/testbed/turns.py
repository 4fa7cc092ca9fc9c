"""Give a `Chat` turns with any tool calls, and a profile history of any date."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import pytest

from magic_hermes_governor.journal import Journal
from magic_hermes_governor.message import from_chat
from magic_hermes_governor.transfer import Destination
from magic_hermes_governor.viewer import Origin

from .chat import Chat
from .holdings import journal_path

DAY = 86_400
_CALLS = count()

Exchange = list[dict[str, Any]]


@pytest.fixture
def project(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """Work in a folder named shop, on the embedded backend."""
    (tmp_path / "shop").mkdir()
    monkeypatch.chdir(tmp_path / "shop")
    monkeypatch.setenv("MAGIC_HERMES_BACKEND", "embedded")


def step(name: str, arguments: object, result: object, **fields: object) -> Exchange:
    function = {"name": name, "arguments": json.dumps(arguments)}
    call = {"id": f"s{next(_CALLS)}", "function": function}
    content = result if isinstance(result, str) else json.dumps(result)
    return [
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call["id"], "content": content, **fields},
    ]


def command(text: str, exit_code: int = 0) -> Exchange:
    return step("terminal", {"command": text}, {"output": "", "exit_code": exit_code})


def turn(
    chat: Chat, text: str, *steps: Exchange, reply: str = "Done.", origin: Origin | None = None
) -> None:
    """Record a whole turn, without a request."""
    chat.messages.append({"role": "user", "content": text})
    viewer = chat._viewer()
    viewer = replace(viewer, origin=origin or viewer.origin)
    chat.conversation.open_turn([from_chat(each) for each in chat.messages], viewer)
    chat.messages += [message for each in steps for message in each]
    chat.messages.append({"role": "assistant", "content": reply})
    chat.conversation.close_turn([from_chat(each) for each in chat.messages])


def imported(session: str, said: Sequence[tuple[str, str]], start: float) -> None:
    """Import these roles and texts, a second apart, into the current folder's project."""
    messages = [{"role": r, "content": t, "timestamp": start + n} for n, (r, t) in enumerate(said)]
    path = Path.cwd().parent / f"{session}.json"
    path.write_text(json.dumps(messages))
    with closing(Journal.open(journal_path())) as journal:
        Destination(Path.home() / ".hermes", lambda: journal).from_path(path, session)
