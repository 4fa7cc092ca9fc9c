"""Messages to import, and what the journal holds afterwards."""

import json
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import magic_hermes_governor.transfer.archive as archive
from magic_hermes_governor.journal.database import Journal

from ..support import run_json


def journal_path():
    return Path.home() / ".hermes" / "magic-hermes" / "journal.db"


def held():
    with closing(Journal.read_only(journal_path())) as journal:
        found = (archive.read(journal, name) for name in archive.conversations(journal))
        return {each.id: replace(each, said=list(each.said)) for each in found}


def texts():
    return {name: [said.message.text for said in each.said] for name, each in held().items()}


def talk(*said, **more):
    roles = ("user", "assistant")
    return [{"role": roles[at % 2], "content": text, **more} for at, text in enumerate(said)]


def saved(content, name="chat.json"):
    content = content if isinstance(content, (str, bytes)) else json.dumps(content)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def found(query, *options):
    return [(hit["session"], hit["ordinal"]) for hit in run_json("search", query, *options)]
