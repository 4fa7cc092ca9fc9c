"""Write messages to import, and read what the journal holds afterwards."""

from __future__ import annotations

import json
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from magic_hermes.profile import home
from magic_hermes_governor.journal import Journal
from magic_hermes_governor.transfer import archive


def journal_path() -> Path:
    return home.journal_path(home.find_home())


def held() -> dict[str, archive.Archive]:
    with closing(Journal.read_only(journal_path())) as journal:
        found = (archive.read(journal, name) for name in archive.conversations(journal))
        return {each.id: replace(each, said=list(each.said)) for each in found}


def texts() -> dict[str, list[str]]:
    return {name: [said.message.text for said in each.said] for name, each in held().items()}


def talk(*said: object, **more: object) -> list[dict[str, Any]]:
    roles = ("user", "assistant")
    return [{"role": roles[at % 2], "content": text, **more} for at, text in enumerate(said)]


def saved(content: object, name: str = "chat.json") -> str:
    content = content if isinstance(content, (str, bytes)) else json.dumps(content)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name
