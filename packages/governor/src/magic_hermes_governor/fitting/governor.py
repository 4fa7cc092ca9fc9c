"""The last word on every request: it is valid, it fits, and it extends the one before it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

from ..activity.dialogue import Utterances
from ..activity.guidance import reaches_into
from ..activity.lasting import LastingWork
from ..journal.state import Slot
from ..message import Item
from ..model import Usage
from ..providers.common import Payload
from ..providers.limits import Budget
from ..providers.remedies import SentRequest
from ..tokens import text_tokens
from ..transcript.transcript import Transcript
from . import images
from .budget import Calibration, Limits
from .digest import Digest
from .digest_writer import DigestWriter
from .fold import Fold
from .planner import Planner, size
from .receipt import Receipt
from .stubs import SMALL_CHARS, can_stub
from .timing import SHORTEST_LIFETIME, CacheState, FoldTiming
from .validity import repaired

_RELEASE_BELOW = 0.8  # of the limit

_FOLD: Slot[dict[str, Any]] = Slot("fold", {})
_FOLD_WANTED = Slot("fold wanted", "")
_REFRESH_WANTED = Slot("refresh wanted", "")
_REDUCE: Slot[dict[str, str]] = Slot("reduce", {})
_UNFOLDABLE = Slot("unfoldable", 0)
"""What the latest plan left besides the tail. It says when planning again is worth its time."""
_CACHE: Slot[dict[str, Any]] = Slot("cache", {})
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
    crowded_at: int = 0
    """The size of a request at which such a backend makes room, whatever that costs."""
    numbered: bool = True
    """The backend's ctx_expand takes the journal's ordinals, so a digest may cite them."""
    dropped_through: int = 0
    """The last ordinal whose words the backend summarised or dropped. The digest has those."""
    output_dropped_through: int = 0
    """The same for tool calls and their output. What was said meanwhile is still in the draft."""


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
    fold_due: float = 0
    """How near the next fold is. It comes at 1."""

    def sent_as(self, request: Payload, budget: Budget) -> SentRequest:
        messages = [item.message for item in self.items]
        return SentRequest(request, budget, messages, self.estimate, self.tokens)


class FoldChoice(NamedTuple):
    cause: str
    """It is empty if the request extends the one before it."""
    fold: Fold


class Governor:
    """Fits requests. It keeps all it knows in the transcript, so a restart changes nothing."""

    def __init__(self, transcript: Transcript, backend: str) -> None:
        self._transcript = transcript
        self._fold = replace(_FOLD, key=f"fold:{backend}")
        self._words, self._lasting = Utterances(transcript), LastingWork(transcript)
        self._parsed: tuple[object, Fold] = (None, Fold())

    @property
    def needs_after(self) -> int:
        """Return the ordinal up to which a draft may leave messages out."""
        return (self._stored_fold() or Fold()).needs_after

    @property
    def digested_through(self) -> int:
        """Return the last ordinal that the digest stands for."""
        return (self._stored_fold() or Fold()).digest_through

    @property
    def system_addition(self) -> str | None:
        """Return the addition that requests carry until the next fold, or None before the first."""
        return self._transcript.state(self._fold).get("standing")

    @property
    def digest(self) -> Digest:
        return (self._stored_fold() or Fold()).digest

    def fit(self, draft: Draft, budget: Budget, *, keep: bool = True) -> Fitted:
        """Fold the draft if it is due, and repair it. `keep=False` remembers nothing of it."""
        refresh = self._transcript.state(_REFRESH_WANTED)
        calibration = self._calibration(budget)
        stored = self._stored_fold()
        fold = stored or Fold()
        system_addition = self._transcript.state(self._fold).get("standing", draft.system_addition)
        fixed = budget.tools + text_tokens(draft.system)
        fixed += max(text_tokens(system_addition), text_tokens(draft.system_addition))
        limits = Limits.within(budget, calibration, fixed, draft.crowded_at)
        shown = fold.apply(draft.items)
        cause, chosen = self._mended(fold, draft, limits)
        mended = shown if chosen is fold else chosen.apply(draft.items)
        timing = self._timing(mended, chosen, limits, budget)
        if cause != "released":
            cause, chosen = self._folded(FoldChoice(cause, chosen), timing, draft, budget, keep)
        cause = cause or refresh or ("" if stored else "rewind")
        before, shown = shown, shown if chosen is fold else chosen.apply(draft.items)
        if budget.mode != "soft_warn" and (through := images.excess_through(shown, budget)):
            chosen, cause = replace(chosen, images_through=through), cause or "images"
            shown = chosen.apply(draft.items)
        receipt = None
        is_as_before = stored and shown == before and system_addition == draft.system_addition
        if cause and not (is_as_before and cause == self._transcript.state(_FOLD_WANTED)):
            system_addition = draft.system_addition
            receipt = Receipt.comparing(cause, before, shown, fixed, calibration.ratio)
        if keep and (cause or chosen is not fold or not self._transcript.state(self._fold)):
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
            fold_due=0 if receipt else timing.progress(self._expected_rest(timing)),
        )

    def foldable(self, draft: Draft, budget: Budget) -> list[Item]:
        """Return the results that a fold would stub now, if the draft were ours to shrink."""
        calibration = self._calibration(budget)
        fixed = budget.tools + text_tokens(draft.system)
        limits = Limits.within(budget, calibration, fixed, draft.crowded_at)
        timing = self._timing(draft.items, Fold(), limits, budget)
        if not timing.cause(self._expected_rest(timing)):
            return []
        fold = self._planner(Fold(), draft, limits).outline(after_break=timing.is_cold)
        results, gain, arguments = [], 0, dict[str, str]()
        for item in draft.items:
            arguments |= {call.id: call.arguments for call in item.message.calls}
            is_folded = item.position <= fold.stub_through and item.position not in fold.kept
            if item.ref and is_folded and item.message.role == "tool":
                given = arguments.get(item.message.call_id, "")
                is_large = can_stub(item) or len(given) > SMALL_CHARS
                if is_large and not any(span.is_own for span in item.spans):
                    results.append(item)
                    gain += size([item]) + text_tokens(given)
        rest = timing.tokens - gain
        self._transcript.set_state(_UNFOLDABLE, max(rest - timing.tail, 0))
        return results if gain and timing.cause(rest) else []

    def still_fits(self, fitted: Fitted, budget: Budget) -> bool:
        return (
            Limits.within(budget, self._calibration(budget), fitted.estimate).limit >= 0
            and (budget.ceiling is None or size(fitted.items) <= budget.ceiling)
            and not images.excess_through(fitted.items, budget)
        )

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

    def observe_cache(self, budget: Budget, usage: Usage, *, extends_last: bool) -> None:
        learned = self._cache(budget).after_usage(budget, usage, extends_last=extends_last)
        self._transcript.set_state(_CACHE, asdict(learned))

    def observe_overflow(self, budget: Budget, estimate: int, counted: int | None) -> None:
        """Fold the next request. `counted` is the provider's count of the one that it refused."""
        self.observe_usage(budget, estimate, counted or 0)
        self.request_fold("overflow")

    def _mended(self, fold: Fold, draft: Draft, limits: Limits) -> FoldChoice:
        """Bring the standing fold up to date, and add what the model asked to have folded."""
        cause, chosen = self._brought_up_to_date(fold, draft, limits)
        if wanted := self._wanted_reductions() - set(chosen.reduced):
            chosen = replace(chosen, reduced=tuple(sorted({*chosen.reduced, *wanted})))
            cause, chosen = "ctx_reduce", self._planner(chosen, draft, limits).described(chosen)
        return FoldChoice(cause, chosen)

    def _folded(
        self, so_far: FoldChoice, timing: FoldTiming, draft: Draft, budget: Budget, keep: bool
    ) -> FoldChoice:
        """Fold further if that was asked for, is needed to fit, or pays."""
        force = self._transcript.state(_FOLD_WANTED)
        cause = timing.cause(self._expected_rest(timing))
        # A fold that is not kept would cost the cache at every request.
        only_to_fit = draft.managed or (not keep and budget.target is None)
        is_allowed = budget.mode != "soft_warn" and (cause == "window" or not only_to_fit)
        if not force and not (cause and is_allowed):
            return so_far
        planner = self._planner(so_far.fold, draft, timing.limits)
        fold = planner.choose(budget.mode, thorough=bool(force), after_break=timing.is_cold)
        rest = planner.size(fold)
        if keep:
            self._transcript.set_state(_UNFOLDABLE, max(rest - timing.tail, 0))
        cause = force or timing.cause(rest)
        return FoldChoice(force or so_far.cause or cause, fold) if cause else so_far

    def _timing(
        self, shown: Sequence[Item], fold: Fold, limits: Limits, budget: Budget
    ) -> FoldTiming:
        is_cold = self._cache(budget).is_cold(budget)
        return FoldTiming(shown, limits, budget, fold.digest.made_at, is_cold=is_cold)

    def _expected_rest(self, timing: FoldTiming) -> int:
        return timing.tail + (0 if timing.is_cold else self._transcript.state(_UNFOLDABLE))

    def _brought_up_to_date(self, fold: Fold, draft: Draft, limits: Limits) -> FoldChoice:
        """Keep the same messages folded, and write a new digest if the old one is outdated."""
        digest, dropped = fold.digest, (draft.dropped_through, draft.output_dropped_through)
        if (
            draft.managed
            and not fold.is_empty
            and size(draft.items) <= limits.limit * _RELEASE_BELOW
        ):
            cause, fold = "released", Fold(images_through=fold.images_through)
        elif max(digest.made_at, fold.stub_through) and not self._transcript.holds(
            digest.made_at, digest.anchor
        ):
            cause = "rewind"
        elif digest.absent_folders and _enters(draft.items, digest):
            cause = "instructions"
        elif dropped != (fold.dropped_through, fold.output_dropped_through):
            cause = ""  # the backend changed the request, and writes the receipt
        else:
            return FoldChoice("", fold)
        fold = replace(fold, dropped_through=dropped[0], output_dropped_through=dropped[1])
        return FoldChoice(cause, self._planner(fold, draft, limits).written(fold))

    def _planner(self, fold: Fold, draft: Draft, limits: Limits) -> Planner:
        last = max((item.position for item in draft.items if item.ref), default=0)
        last = max(last, fold.reach)
        writer = DigestWriter(
            self._transcript, self._words, self._lasting, last, numbered=draft.numbered
        )
        return Planner(fold, draft.items, limits, writer)

    def _stored_fold(self) -> Fold | None:
        """Return the last fold, or None after a rewind into what it had folded."""
        stored = self._transcript.state(self._fold)
        if not stored:
            return Fold()
        if self._parsed[0] is not stored:
            self._parsed = (stored, Fold.from_json(stored["fold"]))
        fold = self._parsed[1]
        intact = not fold.reach or self._transcript.holds(fold.reach, stored["anchor"])
        return fold if intact else None

    def _remember(self, fold: Fold, system_addition: str, receipt: Receipt | None) -> None:
        transcript = self._transcript
        anchor = transcript.entries[fold.reach - 1].ref if fold.reach else ""
        state = {"fold": fold.to_json(), "anchor": anchor, "standing": system_addition}
        transcript.set_state(self._fold, state)
        transcript.set_state(_FOLD_WANTED, "")
        if receipt:
            transcript.set_state(_REDUCE, {})
            transcript.set_state(_REFRESH_WANTED, "")
            transcript.log("fold", asdict(receipt))

    def _wanted_reductions(self) -> set[int]:
        wanted = self._transcript.state(_REDUCE)
        return {int(n) for n, ref in wanted.items() if self._transcript.holds(int(n), ref)}

    def _cache(self, budget: Budget) -> CacheState:
        cache = CacheState.restore(self._transcript.state(_CACHE), budget.model)
        if cache.used_at and budget.now - cache.used_at >= SHORTEST_LIFETIME:
            # A checkpoint in the pause read the last request from the cache, and so renewed it.
            run = self._transcript.last_event("background")
            if run and run.created > cache.used_at and (run.body.get("cache_read") or 0) > 0:
                return replace(cache, used_at=run.created)
        return cache

    def _calibration(self, budget: Budget) -> Calibration:
        return Calibration.restore(self._transcript.state(_CALIBRATION), budget.model)


def _enters(items: Sequence[Item], digest: Digest) -> bool:
    """Say whether the newest call went into a folder whose instructions are out of view."""
    latest = next((item for item in reversed(items) if item.message.role != "tool"), None)
    if latest is None or latest.position <= digest.made_at:
        return False
    return any(reaches_into(latest.message.calls, folder) for folder in digest.absent_folders)
