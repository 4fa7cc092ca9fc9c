"""Search quality on LoCoMo: the mean share of a question's evidence among the top 10 messages.

LoCoMo is by Maharana, Lee, Tulyakov, Bansal, Barbieri and Fang (github.com/snap-research/LoCoMo,
CC BY-NC 4.0), and is not part of this project. Each conversation goes through the reader of
`magic-hermes import`, and each question through the function that `ctx_search` calls.
"""

from __future__ import annotations

import argparse
import json
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, timezone
from itertools import count, cycle, islice, takewhile
from pathlib import Path
from statistics import mean, median, quantiles
from tempfile import TemporaryDirectory
from typing import Any

from magic_hermes_governor.journal.database import Journal
from magic_hermes_governor.journal.visibility import Visibility
from magic_hermes_governor.search.results import search
from magic_hermes_governor.transfer.files import read_contents
from magic_hermes_governor.transfer.importer import Importer
from magic_hermes_governor.transfer.placement import Placement

TOP = 10
CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}
_SCOPE = "profile"
_RUNS = 2  # the quicker counts: other programs slow a core down too

Json = dict[str, Any]


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m testbed.locomo", description=__doc__)
    parser.add_argument("path", type=Path, help="a LoCoMo file, such as locomo10.json")
    parser.add_argument("--speaker", choices=("name", "text"), default="name", help="where it goes")
    parser.add_argument("--no-timestamps", action="store_true", help="leave out when it was said")
    parser.add_argument("--no-captions", action="store_true", help="leave out what pictures show")
    parser.add_argument(
        "--speed", type=int, metavar="N", help="time searches in N messages instead"
    )
    options = parser.parse_args(argv)
    try:
        samples = json.loads(options.path.read_bytes())
        chats = [dict(_turns(sample["conversation"], options)) for sample in samples]
    except (OSError, ValueError, LookupError, TypeError) as error:
        parser.error(f"{options.path} cannot be read as LoCoMo: {error!r}")
    if options.speed:
        _report_speed(samples, chats, options.speed)
    else:
        _report_recall(samples, chats)


def _report_recall(samples: list[Json], chats: list[dict[str, Json]]) -> None:
    groups: dict[str, list[float]] = defaultdict(list)
    for sample, chat in zip(samples, chats, strict=True):
        ordinals = {turn: ordinal for ordinal, turn in enumerate(chat, 1)}
        with closing(Journal.in_memory()) as journal:
            visibility = _imported(journal, list(chat.values()))
            for question in _questions(sample):
                named = re.findall(r"D\d+:\d+", " ".join(question["evidence"]))
                if evidence := {ordinals[turn] for turn in named if turn in ordinals}:
                    found = {
                        hit.ordinal for hit in search(visibility, question["question"], limit=TOP)
                    }
                    for group in (sample["sample_id"], CATEGORIES[question["category"]], "all"):
                        groups[group].append(len(evidence & found) / len(evidence))
    for group in [*(sample["sample_id"] for sample in samples), *CATEGORIES.values(), "all"]:
        if shares := groups[group]:
            print(f"{group:12} {mean(shares):.3f}  {len(shares):5} questions")


def _report_speed(samples: list[Json], chats: list[dict[str, Json]], size: int) -> None:
    """The conversations are repeated, so a word is as common as in them: harder than real use."""
    messages = list(islice(cycle(turn for chat in chats for turn in chat.values()), size))
    with (
        TemporaryDirectory() as folder,
        closing(Journal.open(Path(folder, "journal.db"))) as journal,
    ):
        visibility = _imported(journal, messages)
        questions = [each["question"] for sample in samples for each in _questions(sample)]
        times = [min(_milliseconds(visibility, text) for _ in range(_RUNS)) for text in questions]
    print(
        f"{len(times)} searches in {size:,} messages, in ms of CPU time:"
        f" median {median(times):.1f}, 95th percentile {quantiles(times, n=20)[-1]:.1f},"
        f" slowest {max(times):.1f}"
    )


def _milliseconds(visibility: Visibility, question: str) -> float:
    started = time.process_time()
    search(visibility, question, limit=TOP)
    return (time.process_time() - started) * 1_000


def _imported(journal: Journal, messages: list[Json]) -> Visibility:
    contents = read_contents(json.dumps(messages), "locomo", lambda _: Placement(_SCOPE, ""))
    Importer(journal, redact=False, progress=lambda *_: None).import_file(contents, deleted=())
    return Visibility(journal, _SCOPE, "locomo")


def _questions(sample: Json) -> list[Json]:
    return [question for question in sample["qa"] if question["category"] in CATEGORIES]


def _turns(conversation: Json, options: argparse.Namespace) -> Iterator[tuple[str, Json]]:
    for session in takewhile(conversation.__contains__, (f"session_{n}" for n in count(1))):
        held = datetime.strptime(conversation[f"{session}_date_time"], "%I:%M %p on %d %B, %Y")
        for turn in conversation[session]:
            role = "user" if turn["speaker"] == conversation["speaker_a"] else "assistant"
            message = {"role": role, "content": turn["text"]}
            if options.speaker == "name":
                message["name"] = turn["speaker"]
            else:
                message["content"] = f"{turn['speaker']}: {turn['text']}"
            if "blip_caption" in turn and not options.no_captions:
                message["content"] += f" [{turn['blip_caption']}]"
            if not options.no_timestamps:
                message["timestamp"] = held.replace(tzinfo=timezone.utc).timestamp()
            yield turn["dia_id"], message


if __name__ == "__main__":
    main()
