"""How long a search and a hint take in a large journal, and how much memory the model needs."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

import psutil

from magic_hermes_governor.journal.database import Journal
from magic_hermes_governor.search.answers import search_with_sequels
from magic_hermes_governor.search.hints import Hinter
from magic_hermes_governor.search.meaning import Meaning
from magic_hermes_governor.search.options import SearchOptions

from .data import Corpus, imported
from .quality import TOP

_QUESTIONS = 100


def report(locomo: Sequence[Corpus], size: int, meaning: Meaning | None) -> str:
    """The conversations are repeated, so a word is as common as in them: harder than real use."""
    messages = list(islice(cycle(each for corpus in locomo for each in corpus.messages), size))
    questions = [question.text for corpus in locomo for question in corpus.questions]
    questions = questions[:: max(len(questions) // _QUESTIONS, 1)]
    options = SearchOptions(meaning=meaning)
    with TemporaryDirectory() as folder, closing(Journal.open(Path(folder, "j.db"))) as journal:
        seen = imported(journal, messages, meaning)
        del messages
        searches = _timed(
            questions,
            lambda text: search_with_sequels(seen, text, limit=TOP, memories=(), options=options),
        )
        hints = _timed(questions, lambda text: Hinter(seen, options).hints_for(text, (), ()))
    return (
        f"{len(questions)} questions in {size:,} messages, in ms of CPU time\n"
        f"search  {searches}\nhint    {hints}\n"
        f"This process holds {psutil.Process().memory_info().rss / 1e6:.0f} MB."
    )


def _timed(questions: Sequence[str], work: Callable[[str], object]) -> str:
    times = []
    for question in questions:
        started = time.process_time()
        work(question)
        times.append((time.process_time() - started) * 1_000)
    return (
        f"median {median(times):.0f}, 95th percentile {quantiles(times, n=20)[-1]:.0f},"
        f" slowest {max(times):.0f}"
    )
