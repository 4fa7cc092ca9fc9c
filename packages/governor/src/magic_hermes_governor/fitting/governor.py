"""The last word on every request: it is valid, it fits, and it extends the one before it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from ..errors import OverBudget
from ..journal.state import Slot
from ..journal.transcript import Transcript
from ..message import Item
from ..tokens import text_tokens
from .budget import Budget, Calibration, Limits
from .fold import Fold
from .planner import Planner, size
from .receipt import Receipt
from .stubs import SMALL_CHARS
from .validity import repaired

_WORTHWHILE_GAIN = 0.3  # of the target: a fold costs the provider's cache
_RELEASE_BELOW = 0.8  # of the limit

_FOLD_WANTED = Slot("fold wanted", "")
_REFRESH_WANTED = Slot("refresh wanted", "")
_REDUCE: Slot[dict[str, str]] = Slot("reduce", {})
_CALIBRATION: Slot[dict[str, Any]] = Slot("calibration", {})


@dataclass(frozen=True)
class Draft:
    """What a backend would like to send."""

    system: str
    items: Sequence[Item]
    system_addition: str = ""
    """An addition to the system prompt. A new value waits for the next fold."""
    managed: bool = False
    """The backend shrinks the history itself: fold only at the limit, and only for as long."""
    numbered: bool = True
    """The backend's ctx_expand takes the journal's ordinals, so a digest may cite them."""
    dropped_through: int = 0
    """The last ordinal that the backend summarised or dropped. The digest reaches that far."""


@dataclass(frozen=True)
class Fitted:
    system: str
    items: list[Item]
    estimate: int
    """The whole request by our own count, which `Governor.observe_usage` takes back."""
    tokens: int
    """The whole request as the provider is expected to count it."""
    trimmed_tokens: int
    over_target: bool
    over_limit: bool
    receipt: Receipt | None


class Governor:
    """Its memory is the transcript's state, so a restart changes nothing."""

    def __init__(self, transcript: Transcript, backend: str) -> None:
        self._transcript = transcript
        self._fold: Slot[dict[str, Any]] = Slot(f"fold:{backend}", {})

    @property
    def needs_after(self) -> int:
        """A draft may leave out the messages up to this ordinal."""
        return (self._stored_fold() or Fold()).needs_after

    @property
    def system_addition(self) -> str | None:
        """The one that requests carry until the next fold. None before the first request."""
        return self._transcript.state(self._fold).get("standing")

    def fit(self, draft: Draft, budget: Budget, *, keep: bool = True) -> Fitted:
        """With `keep=False`, nothing is remembered of the request."""
        force = self._transcript.state(_FOLD_WANTED)
        refresh = self._transcript.state(_REFRESH_WANTED)
        calibration = self._calibration(budget)
        stored = self._stored_fold()
        fold = stored or Fold()
        system_addition = self._transcript.state(self._fold).get("standing", draft.system_addition)
        fixed = budget.tools + text_tokens(draft.system)
        fixed += max(text_tokens(system_addition), text_tokens(draft.system_addition))
        limits = Limits.within(budget, calibration, fixed)
        shown = fold.apply(draft.items)
        cause, chosen = self._decide(fold, size(shown), draft, limits, budget, force)
        cause = cause or refresh or ("" if stored else "rewind")
        receipt = None
        if cause:
            before, shown, system_addition = shown, chosen.apply(draft.items), draft.system_addition
            receipt = Receipt.comparing(cause, before, shown, fixed, calibration.ratio)
        if keep:
            self._remember(chosen, system_addition, receipt)
        items = repaired(shown)
        history = size(items)
        return Fitted(
            system="\n\n".join(filter(None, [draft.system, system_addition])),
            items=items,
            estimate=fixed + history,
            tokens=round((fixed + history) * calibration.ratio),
            trimmed_tokens=round(max(size(draft.items) - history, 0) * calibration.ratio),
            over_target=history > (limits.limit if draft.managed else limits.target),
            over_limit=history > limits.limit,
            receipt=receipt,
        )

    def foldable(self, draft: Draft, budget: Budget) -> list[Item]:
        """The tool outputs that a fold would stub now, if the draft were ours to shrink."""
        calibration = self._calibration(budget)
        limits = Limits.within(budget, calibration, budget.tools + text_tokens(draft.system))
        if size(draft.items) <= limits.target:
            return []
        through = Planner(Fold(), draft.items, limits, self._original).protecting().stub_through
        return [
            item
            for item in draft.items
            if item.ref and item.position <= through and item.message.role == "tool"
            if len(item.message.text) > SMALL_CHARS or item.message.images
        ]

    def still_fits(self, fitted: Fitted, budget: Budget) -> bool:
        return Limits.within(budget, self._calibration(budget), fitted.estimate).limit >= 0

    def unfolded_ordinals(self) -> list[int]:
        fold = self._stored_fold() or Fold()
        ordinals = range(fold.stub_through + 1, len(self._transcript.entries) + 1)
        return [ordinal for ordinal in ordinals if ordinal not in fold.reduced]

    def request_fold(self, cause: str) -> None:
        """Have the next request fold all that is not protected."""
        self._transcript.set_state(_FOLD_WANTED, cause)

    def request_refresh(self, cause: str) -> None:
        """Have the next request take the new system addition, and leave its history as it is."""
        self._transcript.set_state(_REFRESH_WANTED, cause)

    def reduce(self, ordinals: Iterable[int]) -> None:
        """Fold these messages in the next request."""
        refs = {str(n): self._transcript.entries[n - 1].ref for n in ordinals}
        self._transcript.set_state(_REDUCE, {**self._transcript.state(_REDUCE), **refs})

    def observe_usage(self, budget: Budget, estimate: int, prompt_tokens: int) -> None:
        learned = self._calibration(budget).after_usage(estimate, prompt_tokens)
        self._transcript.set_state(_CALIBRATION, asdict(learned))

    def observe_overflow(self, budget: Budget, estimate: int, stated_limit: int | None) -> None:
        learned = self._calibration(budget).after_overflow(estimate, stated_limit)
        self._transcript.set_state(_CALIBRATION, asdict(learned))
        self.request_fold("overflow")

    def _decide(
        self, fold: Fold, tokens: int, draft: Draft, limits: Limits, budget: Budget, force: str
    ) -> tuple[str, Fold]:
        if draft.managed and fold.reach and size(draft.items) <= limits.limit * _RELEASE_BELOW:
            return "released", Fold()
        cause = force
        if wanted := self._wanted_reductions() - set(fold.reduced):
            fold = replace(fold, reduced=tuple(sorted({*fold.reduced, *wanted})))
            cause, tokens = cause or "ctx_reduce", size(fold.apply(draft.items))
        threshold = limits.limit if draft.managed else limits.target
        if not force and (tokens <= threshold or budget.mode == "soft_warn"):
            return cause, fold
        planner = Planner(
            replace(fold, numbered=draft.numbered), draft.items, limits, self._original
        )
        mild = planner.protecting(thorough=bool(force))
        remaining = size(mild.apply(draft.items))
        if remaining > limits.limit and budget.mode != "soft_warn":
            return cause or "window", self._beyond_protection(planner, draft, limits, budget)
        if tokens > limits.limit:
            return cause or "window", mild
        if cause or tokens - remaining >= max(limits.target, limits.tail) * _WORTHWHILE_GAIN:
            return cause or "target", mild
        return "", fold

    def _beyond_protection(
        self, planner: Planner, draft: Draft, limits: Limits, budget: Budget
    ) -> Fold:
        if budget.mode != "fail_closed":
            return planner.at_any_cost()
        fold = planner.protecting(thorough=True)
        if (needed := size(fold.apply(draft.items))) > limits.limit:
            raise OverBudget(
                f"the current turn and the newest messages need about {needed:,} tokens,"
                f" and the window has room for {max(limits.limit, 0):,}"
            )
        return fold

    def _stored_fold(self) -> Fold | None:
        """None when a rewind took away messages that the fold was made from."""
        stored = self._transcript.state(self._fold)
        if not stored:
            return Fold()
        fold = Fold.from_json(stored["fold"])
        intact = not fold.reach or self._transcript.holds(fold.reach, stored["anchor"])
        return fold if intact else None

    def _remember(self, fold: Fold, system_addition: str, receipt: Receipt | None) -> None:
        transcript = self._transcript
        if receipt or not transcript.state(self._fold):
            anchor = transcript.entries[fold.reach - 1].ref if fold.reach else ""
            state = {"fold": fold.to_json(), "anchor": anchor, "standing": system_addition}
            transcript.set_state(self._fold, state)
        if receipt:
            transcript.set_state(_REDUCE, {})
            transcript.set_state(_FOLD_WANTED, "")
            transcript.set_state(_REFRESH_WANTED, "")
            transcript.log("fold", asdict(receipt))

    def _wanted_reductions(self) -> set[int]:
        wanted = self._transcript.state(_REDUCE)
        return {int(n) for n, ref in wanted.items() if self._transcript.holds(int(n), ref)}

    def _calibration(self, budget: Budget) -> Calibration:
        model = f"{budget.model}/{budget.window}"
        stored = Calibration(**self._transcript.state(_CALIBRATION))
        return stored if stored.model == model else Calibration(model)

    def _original(self, item: Item) -> Item:
        """A digest quotes what was said, not what a backend or a plugin made of it."""
        return item._replace(message=self._transcript.message(item.position))
