"""Choose the next fold: the mildest that fits, and deep enough that the one after is far off.

1. Outside the protected tail, tool output and long arguments become stubs.
2. If what is left there is still large, it becomes a digest. The steps still in use stay.
3. If that is not enough, protection narrows to the last step.
4. Last, the largest messages lose their middles.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

from ..errors import OverBudget
from ..message import Item
from ..providers.limits import Mode
from ..thoughts import thoughts
from ..tokens import message_tokens
from .budget import Limits
from .digest import Digest
from .digest_writer import DigestWriter
from .fold import Fold
from .shares import Shares
from .stubs import SMALL_CHARS, can_stub, describe
from .timing import tail_start
from .working_set import WorkingSet

# Shares of the target, for history that is stubbed but not yet digested.
_DIGEST_ABOVE = 0.07
_DIGEST_DOWN_TO = 0.04
_FILES_SHARE = 0.4  # of the target
_FULLEST_SHARE = 0.9  # of the room for re-reads, so that the digest and the next steps fit
_ROOMY_SHARE = 0.75  # of the limit: a digest may fill a request up to this
_CLIPPED_SHARE = 0.6  # of the limit, so that the turn has room to go on
_USEFUL_CLIP_TOKENS = 2_000


def size(items: Sequence[Item]) -> int:
    return sum(message_tokens(item.message) for item in items)


class Planner:
    def __init__(
        self, fold: Fold, items: Sequence[Item], limits: Limits, writer: DigestWriter
    ) -> None:
        self._items, self._limits, self._writer = items, limits, writer
        self._history = [item for item in items if item.position]
        self._last = self._history[-1].position if self._history else 0
        users = [item.position for item in self._history if item.message.role == "user"]
        self._turn = users[-1] if users else 0
        self._current = fold

    def choose(self, mode: Mode, *, thorough: bool, after_break: bool) -> Fold:
        """Return the mildest fold that fits, or the mildest that the mode allows."""
        protected = self._protections()[0]
        if mode == "fail_closed" and self._turn > self._current.stub_through:
            protected = min(protected, self._turn)
        bare = self._before(protected, thorough)
        fold = self.written(self._with_kept_steps(bare, after_break or thorough))
        if self.size(fold) <= self._limits.limit or mode == "soft_warn":
            return fold
        if mode != "fail_closed":
            return self._at_any_cost()
        fold = self.written(self._before(protected, thorough=True))
        if (needed := self.size(fold)) > self._limits.limit:
            raise OverBudget(
                f"the current turn and the newest messages need about {needed:,} tokens,"
                f" and the window has room for {max(self._limits.limit, 0):,}"
            )
        return fold

    def outline(self, *, after_break: bool) -> Fold:
        """Choose what the mildest fold takes out, without the time that a new digest takes."""
        return self._with_kept_steps(self._before(self._protections()[0], False), after_break)

    def _with_kept_steps(self, fold: Fold, after_break: bool) -> Fold:
        limits, steps = self._limits, self._writer.steps
        sizes = {step.result.position: len(step.result.message.text) for step in steps}
        in_view = {
            item.position
            for item in self._current.apply(self._history)
            if item.ref and not _is_stand_in(item, sizes.get(item.position, 0))
        }
        chosen = WorkingSet(steps, in_view, fold.stub_through)
        taken = self.size(fold)
        room = int(limits.rereads * _FULLEST_SHARE) - taken
        taken += room - chosen.add_rereads(room)
        room = int(min(limits.target * _FILES_SHARE, limits.limit * _CLIPPED_SHARE - taken))
        chosen.add_files(room, after_break=after_break)
        stubbed = chosen.stubbed | (self._turns_first_thought(fold) - chosen.ordinals)
        kept, call = chosen.ordinals | stubbed, 0
        for item in self._history:
            call = item.position if item.message.calls else call
            if item.position in kept:
                kept.add(call)
        reduced = tuple(sorted({*fold.reduced, *stubbed}))
        return replace(fold, kept=tuple(sorted(kept)), reduced=reduced)

    def _turns_first_thought(self, fold: Fold) -> set[int]:
        """Return the result of the turn's first step, if Claude needs that step's thinking back."""
        first = [item for item in self._history if item.ref and item.position > self._turn][:2]
        if len(first) < 2 or first[1].position > fold.digest_through:
            return set()
        is_signed = any(thought.signature for thought in thoughts(first[0].message))
        return {first[1].position} if is_signed and first[1].message.role == "tool" else set()

    def written(self, fold: Fold) -> Fold:
        """Give a fold a digest of what it takes out, as large as there is room for."""
        fold = self.described(replace(fold, digest=Digest()))
        room = int(self._limits.limit * _ROOMY_SHARE) - self.size(fold)
        gone = max(fold.digest_through, fold.dropped_through)
        if not (stubbed := max(gone, fold.stub_through, fold.output_dropped_through)):
            return fold
        shares = Shares.within(self._limits, room)
        return replace(fold, digest=self._writer.write(gone, stubbed, shares, fold.kept))

    def described(self, fold: Fold) -> Fold:
        """Give a fold the descriptions for its stubs."""
        stubbed = {
            item.ref
            for item in self._history
            if item.message.role == "tool" and can_stub(item)
            if fold.digest_through < item.position <= fold.stub_through
            or item.position in fold.reduced
        }
        steps = self._writer.steps if stubbed else []
        about = {step.result.ref: describe(step) for step in steps if step.result.ref in stubbed}
        return replace(fold, stubs=about)

    def _at_any_cost(self) -> Fold:
        folds = [self.written(self._before(start, thorough=True)) for start in self._protections()]
        for fold in folds:
            if self.size(fold) <= self._limits.limit:
                return fold
        for fold in folds:
            clipped = self._clipped(fold, int(self._limits.limit * _CLIPPED_SHARE))
            if clipped.clip_tokens >= _USEFUL_CLIP_TOKENS:
                return clipped
        clipped = self._clipped(folds[-1], self._limits.limit)
        if self.size(clipped) <= self._limits.limit:
            return clipped
        # The user's own message is larger than the window.
        unspared = replace(folds[-1], spared=0)
        if unspared.digest_through >= self._turn > self._current.needs_after:
            unspared = self.written(replace(unspared, digest_through=self._turn - 1))
        return self._clipped(unspared, int(self._limits.limit * _CLIPPED_SHARE))

    def _protections(self) -> list[int]:
        """List the ordinals from which all could stay verbatim, widest first."""
        shown = [item for item in self._current.apply(self._history) if item.position]
        starts = {tail_start(shown, self._limits.tail), tail_start(shown, 0)}
        return sorted(shown[at].position for at in starts if at < len(shown)) or [self._last]

    def _before(self, protected: int, thorough: bool) -> Fold:
        stub_through = max(self._current.stub_through, protected - 1)
        fold = replace(self._current, stub_through=stub_through, spared=self._turn, kept=())
        unclipped = replace(fold, clip_through=0, clip_tokens=0)
        if fold.clip_through <= stub_through or self.size(unclipped) <= self._limits.target:
            fold = unclipped
        older = [item for item in fold.apply(self._history) if 0 < item.position < protected]
        if thorough:
            return self._digested(fold, self._cut(older, protected, keep=0))
        if size(older) > self._limits.target * _DIGEST_ABOVE:
            keep = int(self._limits.target * _DIGEST_DOWN_TO)
            return self._digested(fold, self._cut(older, protected, keep))
        return fold

    def _cut(self, older: Sequence[Item], protected: int, keep: int) -> int:
        """Choose the last ordinal to digest: before a turn if one is near, else before a step."""
        earliest = protected
        for item in reversed(older):
            keep -= message_tokens(item.message)
            if keep < 0:
                break
            earliest = item.position
        starts = [i for i in self._history if i.position <= protected and i.message.role != "tool"]
        turns = [item.position for item in starts if item.message.role == "user"]
        if later := [position for position in turns if position >= earliest]:
            return later[0] - 1
        if turns and size([i for i in older if i.position >= turns[-1]]) < self._limits.tail // 4:
            return turns[-1] - 1
        return starts[-1].position - 1 if starts else 0

    def _digested(self, fold: Fold, through: int) -> Fold:
        return replace(
            fold,
            digest_through=max(through, fold.digest_through),
            reduced=tuple(ordinal for ordinal in fold.reduced if ordinal > through),
        )

    def _clipped(self, fold: Fold, goal: int) -> Fold:
        """Clip single messages to the largest size at which the whole reaches the goal."""

        def at(tokens: int) -> Fold:
            return replace(fold, clip_through=self._last, clip_tokens=tokens)

        sizes = range(50, max(goal, 100), 50)
        too_large = bisect_left(sizes, True, key=lambda tokens: self.size(at(tokens)) > goal)
        return at(sizes[max(too_large - 1, 0)])

    def size(self, fold: Fold) -> int:
        return size(fold.apply(self._items))


def _is_stand_in(item: Item, whole_chars: int) -> bool:
    """Tell whether a stub, or a backend's placeholder, has taken a result's place."""
    return len(item.message.text) < whole_chars * 0.9 and len(item.message.text) <= SMALL_CHARS
