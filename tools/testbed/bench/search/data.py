"""Conversations with questions about them, read from files that are not part of this project.

LoCoMo is by Maharana, Lee, Tulyakov, Bansal, Barbieri and Fang (github.com/snap-research/LoCoMo,
CC BY-NC 4.0). Each conversation goes through the reader of `magic-hermes import`.
"""

from __future__ import annotations

import io
import json
import re
import shelve
from collections.abc import Iterator, Sequence
from datetime import datetime, timezone
from itertools import count, takewhile
from pathlib import Path
from typing import Any, NamedTuple

from magic_hermes_governor.journal.database import Journal
from magic_hermes_governor.journal.messages import Messages
from magic_hermes_governor.model import Embedder
from magic_hermes_governor.search.indexer import index_steps
from magic_hermes_governor.search.meaning import Meaning
from magic_hermes_governor.transfer.documents import spool_file
from magic_hermes_governor.transfer.from_files import read_contents
from magic_hermes_governor.transfer.importer import Importer
from magic_hermes_governor.transfer.placement import Placement
from testbed.viewers import viewing

CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}
_SCOPE = "profile"

Json = dict[str, Any]


class Question(NamedTuple):
    text: str
    answers: frozenset[int]
    """Ordinals."""
    group: str
    any_will_do: bool = False
    """Otherwise each is a part of the evidence."""

    def score(self, found: Sequence[int]) -> float:
        shared = self.answers.intersection(found)
        return float(bool(shared)) if self.any_will_do else len(shared) / len(self.answers)


class Corpus(NamedTuple):
    name: str
    messages: list[Json]
    questions: list[Question]


class LocomoStyle(NamedTuple):
    speaker: str = "name"
    timestamps: bool = True
    captions: bool = True


class RememberingEmbedder:
    """Runs a text through the model once, also from one run to the next."""

    def __init__(self, model: Embedder, kept: shelve.Shelf[Any]) -> None:
        self.name, self._model, self._kept = model.name, model, kept

    def embed(self, texts: Sequence[str], *, urgent: bool = False) -> Sequence[Sequence[float]]:
        for text in texts:
            if self.name + text not in self._kept:
                self._kept[self.name + text] = self._model.embed([text])[0]
        return [self._kept[self.name + text] for text in texts]


def read_locomo(path: Path, style: LocomoStyle) -> Iterator[Corpus]:
    """Every question of categories 1 to 4 that names a turn of its conversation."""
    for sample in json.loads(path.read_bytes()):
        turns = dict(_turns(sample["conversation"], style))
        ordinals = {turn: ordinal for ordinal, turn in enumerate(turns, 1)}
        questions = []
        for each in sample["qa"]:
            named = re.findall(r"D\d+:\d+", " ".join(each["evidence"]))
            answers = frozenset(ordinals[turn] for turn in named if turn in ordinals)
            if answers and each["category"] in CATEGORIES:
                questions.append(Question(each["question"], answers, CATEGORIES[each["category"]]))
        yield Corpus(sample["sample_id"], list(turns.values()), questions)


def read_session(path: Path, question_files: Sequence[Path]) -> Corpus:
    """A message's ordinal is its line."""
    questions = [
        Question(each[form], frozenset(each["ordinals"]), f"{file.stem}, {form}", any_will_do=True)
        for file in question_files
        for form in ("question", "keywords")
        for each in json.loads(file.read_bytes())
    ]
    return Corpus(
        path.stem, [json.loads(line) for line in path.read_bytes().splitlines()], questions
    )


def imported(journal: Journal, messages: Sequence[Json], meaning: Meaning | None) -> Messages:
    if messages:
        file = io.BytesIO(json.dumps(messages).encode())
        with spool_file() as spool:
            contents = read_contents(file, "earlier", lambda *_: Placement(_SCOPE, ""), spool)
            importer = Importer(journal, redact=False, progress=lambda *_: None)
            importer.import_file(contents, deleted=())
    for _ in index_steps(journal, meaning):
        pass
    return seen_later(journal)


def seen_later(journal: Journal) -> Messages:
    return viewing(journal, _SCOPE, "later")


def _turns(conversation: Json, style: LocomoStyle) -> Iterator[tuple[str, Json]]:
    for session in takewhile(conversation.__contains__, (f"session_{n}" for n in count(1))):
        held = datetime.strptime(conversation[f"{session}_date_time"], "%I:%M %p on %d %B, %Y")
        for turn in conversation[session]:
            role = "user" if turn["speaker"] == conversation["speaker_a"] else "assistant"
            message = {"role": role, "content": turn["text"]}
            if style.speaker == "name":
                message["name"] = turn["speaker"]
            else:
                message["content"] = f"{turn['speaker']}: {turn['text']}"
            if "blip_caption" in turn and style.captions:
                message["content"] += f" [{turn['blip_caption']}]"
            if style.timestamps:
                message["timestamp"] = held.replace(tzinfo=timezone.utc).timestamp()
            yield turn["dia_id"], message
