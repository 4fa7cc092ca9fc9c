"""How much messages resemble the best hits. What is on their subject may use other words."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence

from .english import FILLER
from .terms import words

_READ_CHARS = 600
_STEM_CHARS = 5


def likeness(texts: Sequence[str], leaders: int) -> list[float]:
    """For each text, its mean cosine to the first few. Words count by their rarity among these."""
    stems = [
        {word[:_STEM_CHARS] for word in set(words(text[:_READ_CHARS]).split()) - FILLER}
        for text in texts
    ]
    counts = Counter(stem for each in stems for stem in each)
    weight = {stem: math.log((len(texts) + 1) / count) ** 2 for stem, count in counts.items()}
    lengths = [math.sqrt(math.fsum(weight[stem] for stem in each)) or 1 for each in stems]
    subject = dict.fromkeys(weight, 0.0)
    for each, length in zip(stems[:leaders], lengths, strict=False):
        for stem in each:
            subject[stem] += weight[stem] / length / leaders
    return [
        math.fsum(subject[stem] for stem in each) / length
        for each, length in zip(stems, lengths, strict=True)
    ]
