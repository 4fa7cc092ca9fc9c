"""How many tokens each part of a digest may take."""

from __future__ import annotations

from typing import NamedTuple

from .budget import Limits

_OF_TARGET = {"words": 0.28, "plans": 0.07, "instructions": 0.3, "work": 0.03}
_TARGET_RANGE = (12_000, 100_000)  # a tiny target must not cost the user's words
_NAMES = 0.08
_FILES = (0.07, 0.6)
_STEPS_TO_REPAY = 180


class Shares(NamedTuple):
    words: int
    plans: int
    instructions: int
    work: int
    names: int
    files: int

    @classmethod
    def within(cls, limits: Limits, room: int, step_tokens: float) -> Shares:
        """With little room, files and names give way first.

        Each fold has the provider read the files again at the full price. So they get less where
        steps are large and folds come often.
        """
        least, most = _TARGET_RANGE
        target = min(limits.target, most)
        base = min(max(target, least), limits.limit // 2)
        needed = base * sum(_OF_TARGET.values())
        scale = min(max(room / max(needed, 1), 0.5), 1)
        spare = max(room - needed / 2, 0)
        names = min(target * _NAMES, spare)
        repaid = min(target / max(step_tokens, 1) / _STEPS_TO_REPAY, 1)
        files = target * max(_FILES[0], _FILES[1] * repaid)
        return cls(
            **{part: int(base * share * scale) for part, share in _OF_TARGET.items()},
            names=int(names),
            files=int(min(files, spare - names)),
        )
