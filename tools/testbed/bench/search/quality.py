"""How much of each question's evidence is found, and how often a hint is given."""

from __future__ import annotations

import re
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import fmean

from magic_hermes_governor.journal import index
from magic_hermes_governor.journal.database import Journal
from magic_hermes_governor.journal.messages import Messages
from magic_hermes_governor.message import from_chat
from magic_hermes_governor.search.meaning import Meaning, SearchOptions
from magic_hermes_governor.search.search import Search

from .data import Corpus, imported

TOP = 10
_SHOWN_BY_A_HINT = 3
_FOREIGN_QUESTIONS = 100
_UNRELATED = Path(__file__).with_name("unrelated.txt")

Finder = Callable[[str], list[int]]
Figures = dict[str, dict[str, list[float]]]
"""Each question's score, by row and then by column."""


def report(locomo: Sequence[Corpus], session: Corpus | None, meaning: Meaning | None) -> str:
    figures: Figures = defaultdict(lambda: defaultdict(list))
    columns = {"words": SearchOptions()}
    if meaning:
        columns["meaning"] = SearchOptions(meaning=meaning)
    corpora = [*locomo, *filter(None, [session])]
    for at, corpus in enumerate(corpora):
        with closing(Journal.in_memory()) as journal, closing(_bm25_index(corpus)) as plain:
            messages = imported(journal, corpus.messages, meaning)
            finders: dict[str, Finder] = {"BM25": partial(_bm25, plain)}
            finders |= {name: partial(_found, messages, each) for name, each in columns.items()}
            for column, finder in finders.items():
                for row, score in _recall(corpus, finder):
                    figures[row][column].append(score)
            for column, options in columns.items():
                hinted = partial(_found, messages, options, unasked=True)
                for row, score in _hints(corpus, corpora[at - 1], hinted):
                    figures[row][column].append(score)
    names = ["BM25", *columns]
    lines = [f"{'':56}{'questions':>10}{''.join(f'{name:>10}' for name in names)}"]
    for row, scores in sorted(figures.items()):
        cells = (f"{fmean(scores[name]):.3f}" if scores[name] else "" for name in names)
        lines.append(f"{row:56}{len(scores['words']):10}{''.join(f'{c:>10}' for c in cells)}")
    return "\n".join(lines)


def _recall(corpus: Corpus, finder: Finder) -> Iterator[tuple[str, float]]:
    for question in corpus.questions:
        found = finder(question.text)
        if question.any_will_do:
            yield f"Session: {question.group}", question.score(found)
            continue
        for row in ("", f", {question.group}", f" in {corpus.name}"):
            yield f"LoCoMo: recall at {TOP}{row}", question.score(found)
        yield f"LoCoMo: recall at {_SHOWN_BY_A_HINT}", question.score(found[:_SHOWN_BY_A_HINT])


def _hints(corpus: Corpus, another: Corpus, hinted: Finder) -> Iterator[tuple[str, float]]:
    """Another conversation's questions stand for things that were never discussed."""
    for question in corpus.questions:
        found = hinted(question.text)[:_SHOWN_BY_A_HINT]
        yield "Hints: hold some of the answer", bool(question.answers.intersection(found))
    for question in another.questions[:_FOREIGN_QUESTIONS] if another is not corpus else ():
        yield "Hints: none for another conversation's question", not hinted(question.text)
    for text in _UNRELATED.read_text("utf-8").splitlines():
        yield "Hints: none for an everyday request", not hinted(text)


def _found(
    messages: Messages, options: SearchOptions, text: str, *, unasked: bool = False
) -> list[int]:
    hits = Search(messages, text, options=options, unasked=unasked).hits(TOP)
    return [hit.ordinal for hit in hits]


def _bm25_index(corpus: Corpus) -> sqlite3.Connection:
    """FTS5's own ranking of whole messages with their speakers, as a baseline."""
    db = sqlite3.connect(":memory:")
    db.execute("CREATE VIRTUAL TABLE messages USING fts5 (text, tokenize = 'porter unicode61')")
    messages = map(from_chat, corpus.messages)
    texts = (f"{index.speaker(each)} {index.searched_text(each)}" for each in messages)
    db.executemany("INSERT INTO messages (rowid, text) VALUES (?, ?)", enumerate(texts, 1))
    return db


def _bm25(db: sqlite3.Connection, text: str) -> list[int]:
    expression = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", text))
    rows = db.execute("SELECT rowid FROM messages(?) ORDER BY rank LIMIT ?", [expression, TOP])
    return [ordinal for (ordinal,) in rows]
