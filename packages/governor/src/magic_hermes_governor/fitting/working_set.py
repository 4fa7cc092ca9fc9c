"""Choose the older steps that a fold leaves in the request, word for word and in their order.

Nothing is rebuilt: a file is shown by the real read, followed by each edit of it since and each
command that named it.
"""

from __future__ import annotations

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import takewhile

from ..activity.steps import Step
from ..tokens import message_tokens, text_tokens
from .stubs import can_stub

_HALF_LIFE = 75  # messages
_USUAL_READ_TOKENS = 2_000
_LEAST_WORTH = 0.5
_LEAST_WORTH_AFTER_A_BREAK = 1.0  # work seldom goes on just where it stopped
_STEPS_JUDGED, _ENOUGH_RETURNS = 30, 4  # steps that are yet to come count as returns
_REREAD_TERM = 120  # messages, for each time that the same text was fetched before
_CALL_TOKENS, _STUB_TOKENS = 30, 60
_FIRST_LINE = re.compile(r" *(\d{1,9})\|")
_REWRITES_FILES = re.compile(
    r"\bgit(?: -C \S+)? (?:stash|checkout(?! -b)|switch(?! -c)|restore|reset --hard|revert|apply"
    r"|merge|rebase|pull|cherry-pick)(?![\w-])"
)


class WorkingSet:
    """Chooses among the steps up to the ordinal `through` whose results are still `in_view`."""

    def __init__(self, steps: Sequence[Step], in_view: Collection[int], through: int) -> None:
        self._all, self._in_view, self._through = steps, in_view, through
        self._now = steps[-1].result.position if steps else 0
        # What was read before git changed the work tree would only mislead.
        self._newest_first = list(
            takewhile(lambda step: not _REWRITES_FILES.search(step.command), reversed(steps))
        )
        self.ordinals: set[int] = set()
        """The results that were chosen."""
        self.stubbed: set[int] = set()
        """Those among them of which a stub is enough."""

    def add_rereads(self, tokens: int) -> int:
        """Keep what the model fetched again after it was folded, and return the tokens left."""
        folded = Counter(s.output for s in self._all if s.result.position not in self._in_view)
        for step in self._newest_first:
            times = folded.pop(step.output, 0) + (step.call.name == "ctx_expand")
            is_recent = self._now - step.result.position < times * _REREAD_TERM
            if is_recent and can_stub(step.result):
                tokens = self._add(step, tokens)
        return tokens

    def add_files(self, tokens: int, *, after_break: bool) -> None:
        """Keep the reads and edits that are recent, small, and of a file that is often used."""
        by_file, offers = defaultdict(list), []
        for step in self._newest_first:
            for path in _files_of(step):
                by_file[path].append(step)
        for steps in by_file.values():
            heat = sum(map(self._recency, steps))
            for step in _not_repeated(steps):
                size = _tokens(step) / _USUAL_READ_TOKENS
                offers.append((self._recency(step) * (heat / size) ** 0.25, step))
        least = _LEAST_WORTH_AFTER_A_BREAK if after_break else _LEAST_WORTH
        tokens = int(tokens * self._returning())
        for worth, step in sorted(offers, key=lambda offer: -offer[0]):
            if worth >= least:
                tokens = self._add(step, tokens)

    def _returning(self) -> float:
        """Return how far the work comes back to its files, from 0 to 1. A survey never does."""
        paths = [path for step in self._all for path in _files_of(step)][-_STEPS_JUDGED:]
        returns = len(paths) - len(set(paths))
        return min((returns + _STEPS_JUDGED - len(paths)) / _ENOUGH_RETURNS, 1)

    def _add(self, step: Step, tokens: int) -> int:
        """Keep a step with all that may have changed its file since, and return the tokens left."""
        if step.result.position not in self._in_view:
            return tokens
        new = {
            each.result.position: each
            for each in (step, *self._changes_after(step))
            if each.result.position <= self._through and each.result.position not in self.ordinals
        }
        commands = {n for n, each in new.items() if each.command and each is not step}
        cost = sum(_tokens(each, is_stubbed=n in commands) for n, each in new.items())
        if cost > tokens:
            return tokens
        self.ordinals.update(new)
        self.stubbed |= commands
        return tokens - cost

    def _changes_after(self, step: Step) -> Iterator[Step]:
        """Yield the later edits of a step's file, and the later commands that name it."""
        for path in _files_of(step):
            name = posixpath.basename(path)
            for later in takewhile(lambda each: each is not step, self._newest_first):
                if name in later.command or any(_may_be(path, other) for other in later.changed):
                    yield later

    def _recency(self, step: Step) -> float:
        return _HALF_LIFE / (_HALF_LIFE + self._now - step.result.position)


def _files_of(step: Step) -> list[str]:
    return [step.path] if step.call.name == "read_file" and not step.failed else step.changed


def _may_be(path: str, other: str) -> bool:
    """Tell whether two paths, of which one may be relative, can name the same file."""
    return f"/{path}".endswith(f"/{other}") or other.endswith(f"/{path}")


def _not_repeated(newest_first: Sequence[Step]) -> Iterator[Step]:
    """Yield a file's reads and edits, without those that a later read or write shows again."""
    seen: set[int] = set()
    for step in newest_first:
        if step.changed:
            yield step
            if step.call.name == "write_file":
                return
        elif first := _FIRST_LINE.match(step.output):
            lines = set(range(int(first[1]), int(first[1]) + step.output.count("\n") + 1))
            if not lines <= seen:
                yield step
            seen |= lines
            is_part = first[1] != "1" or "limit" in step.arguments or step.fields.get("truncated")
            if not is_part:
                return


def _tokens(step: Step, *, is_stubbed: bool = False) -> int:
    result = _STUB_TOKENS if is_stubbed else message_tokens(step.result.message)
    return result + text_tokens(step.call.arguments) + _CALL_TOKENS
