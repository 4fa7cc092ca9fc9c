"""How long a search and a hint take in a large journal, and how much memory the model needs."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path
from statistics import median, quantiles

import psutil

from magic_hermes.profile.search import model_loader
from magic_hermes_governor.journal.database import Journal
from magic_hermes_governor.search.hints import Hinter
from magic_hermes_governor.search.meaning import Meaning, SearchOptions
from magic_hermes_governor.search.search import search

from .data import Corpus, imported, seen_later
from .quality import TOP

_QUESTIONS = 100


def report(
    locomo: Sequence[Corpus], size: int, folder: Path, model: str, meaning: Meaning | None
) -> str:
    """The conversations are repeated, so a word is as common as in them: harder than real use."""
    path = folder / f"journal-{size}.db"
    said = (message for corpus in locomo for message in corpus.messages)
    messages = [] if path.exists() else list(islice(cycle(said), size))
    with closing(Journal.open(path)) as journal:
        imported(journal, messages, meaning)
    questions = [question.text for corpus in locomo for question in corpus.questions]
    questions = questions[:: len(questions) // _QUESTIONS + 1]
    # In a process that has not loaded the model yet, and remembers no vectors.
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        lines = fresh.submit(_measure, path, questions, model).result()
    return "\n".join([f"{len(questions)} questions in {size:,} messages, ms of CPU time", *lines])


def _measure(path: Path, questions: Sequence[str], model: str) -> list[str]:
    with closing(Journal.read_only(path)) as journal:
        lines = _timings("by words", journal, questions, SearchOptions())
        if loader := model_loader(model, {}):
            before, meaning = psutil.Process().memory_info().rss, Meaning(loader, waits=True)
            if space := meaning.load():
                space.signs_of(journal)
            lines += _timings("with meaning", journal, questions, SearchOptions(meaning=meaning))
            added = psutil.Process().memory_info().rss - before
            lines.append(f"Meaning takes {added / 1e6:.0f} MB more memory.")
    return lines


def _timings(
    name: str, journal: Journal, questions: Sequence[str], options: SearchOptions
) -> list[str]:
    def search_for(text: str) -> None:
        search(seen_later(journal), text, limit=TOP, memories=(), options=options)

    def hint(text: str) -> None:
        Hinter(seen_later(journal), options, text, ()).hints(())

    return [
        f"A {work.__name__.partition('_')[0]} {name}: {_timed(questions, work)}"
        for work in (search_for, hint)
    ]


def _timed(questions: Sequence[str], work: Callable[[str], None]) -> str:
    times = []
    for question in questions:
        started = time.process_time()
        work(question)
        times.append((time.process_time() - started) * 1_000)
    return (
        f"median {median(times):.0f}, 95th percentile {quantiles(times, n=20)[-1]:.0f},"
        f" slowest {max(times):.0f}"
    )
