"""Fit the ranking's weights: those under which the evidence is likeliest among the candidates."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from magic_hermes_governor.journal.database import Journal
from magic_hermes_governor.language.periods import ALL_TIME
from magic_hermes_governor.search import ranking
from magic_hermes_governor.search.candidates import CandidatePool
from magic_hermes_governor.search.meaning import Meaning
from magic_hermes_governor.search.postings import SearchRange, read_postings, read_related
from magic_hermes_governor.search.query import Query
from magic_hermes_governor.search.ranking import described

from .data import Corpus, Question, imported
from .quality import TOP

_SHRINKAGE = 4.0
_STEPS = 25
_STEP_SIZE = 0.4

Array = NDArray[np.float64]


class Example(NamedTuple):
    corpus: str
    question: Question
    features: Array
    """A row for each candidate."""
    ordinals: NDArray[np.int64]

    def score(self, worth: Array, top: int) -> float:
        return self.question.score(self.ordinals[np.argsort(-self.features @ worth)][:top].tolist())


def report(locomo: Sequence[Corpus], sessions: Sequence[Corpus], meaning: Meaning | None) -> str:
    present = ranking.WITH_MEANING if meaning else ranking.BY_WORDS
    corpora = [*locomo, *sessions]
    examples = [each for corpus in corpora for each in _examples(corpus, meaning, present)]
    fitted = _fit(examples)
    lines = [f'"{name}": {worth:.1f},' for name, worth in zip(present, fitted, strict=True)]
    for at, name in [(len(present), ""), *enumerate(present)] if locomo[1:] else ():
        mask = np.arange(len(present)) != at
        fewer = [each._replace(features=each.features[:, mask]) for each in examples]
        cells = []
        for corpus in locomo:
            worth = _fit([each for each in fewer if each.corpus != corpus.name])
            unseen = [each for each in fewer if each.corpus == corpus.name]
            cells.append([(each.score(worth, TOP), each.score(worth, 3)) for each in unseen])
        at_top, at_3 = np.concatenate(cells).mean(axis=0)
        each_at_top = ", ".join(f"{fmean(top for top, _ in cell):.3f}" for cell in cells)
        lines.append(
            f"{f'Without {name}' if name else 'With all'}, each conversation left out of the fit:"
            f" {at_top:.3f} at {TOP} ({each_at_top}), {at_3:.3f} at 3"
        )
    return "\n".join(lines)


def _examples(
    corpus: Corpus, meaning: Meaning | None, present: Mapping[str, float]
) -> Iterator[Example]:
    with closing(Journal.in_memory()) as journal:
        reach = SearchRange(imported(journal, corpus.messages, meaning), ALL_TIME, ())
        for question in corpus.questions:
            query = Query(question.text)
            postings = read_postings(reach, query, lambda _: ())
            postings += read_related(reach, postings)
            found = described(CandidatePool(reach, query, postings, meaning, TOP), present)
            rows = [[each.features.get(name, 0) for name in present] for each in found]
            features = np.array(rows, dtype=np.float64).reshape(len(found), len(present))
            ordinals = np.array([each.candidate.message.ordinal for each in found], dtype=np.int64)
            yield Example(corpus.name, question, features, ordinals)


def _fit(examples: Sequence[Example]) -> Array:
    """Newton's method on a softmax over each question's candidates, with ridge shrinkage."""
    ridge = _SHRINKAGE * np.diag(np.concatenate([e.features for e in examples]).var(axis=0) + 1e-3)
    worth = np.zeros(len(ridge))
    for _ in range(_STEPS):
        gradient, curvature = ridge @ worth, ridge.copy()
        for _, question, features, ordinals in examples:
            is_answer = np.isin(ordinals, list(question.answers))
            if not is_answer.any():
                continue
            scores = features @ worth
            likelihood = np.exp(scores - scores.max())
            likelihood /= likelihood.sum()
            centred = features - likelihood @ features
            importance = question.score(ordinals.tolist())
            gradient -= importance * centred[is_answer].mean(axis=0)
            curvature += importance * centred.T @ (centred * likelihood[:, None])
        worth -= _STEP_SIZE * np.linalg.solve(curvature, gradient)
    return worth
