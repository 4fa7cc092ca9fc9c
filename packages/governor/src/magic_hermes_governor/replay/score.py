"""Price the requests that an engine would have sent, and judge what they kept in view."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ..activity.other_agents import respelled
from ..attribution.rules import attribute
from ..attribution.spans import Author
from ..checkpoints import schedule
from ..checkpoints.prompt import CHECKPOINT_TOKENS
from ..fitting.names import NAMES_HEADING
from ..message import Message
from ..model import Usage
from ..providers.prices import Bill, Prices
from ..tokens import message_tokens
from .needs import Needs, needs_by_step, readable

Requests = Iterable[tuple[int, Sequence[Message]] | Usage]
"""Each request with the step that answered it, and between them each background call's usage."""

_LONGEST_PROMPT = 2_000  # characters; nobody expects a longer one to stay whole
_REREAD_CALL_TOKENS = 60
_NAME_LIST = re.compile(rf"^{re.escape(NAMES_HEADING)}\n.*", re.MULTILINE)


@dataclass
class Tally:
    """Counts how often something was in view when it was needed."""

    needed: int = 0
    seen: int = 0

    def add(self, is_seen: bool) -> None:
        self.needed += 1
        self.seen += is_seen

    @property
    def share(self) -> float:
        return self.seen / self.needed if self.needed else 1


@dataclass
class Score:
    bill: Bill = field(default_factory=Bill)
    folds: int = 0
    """The requests that did not extend the one before."""
    largest_request: int = 0
    needs: Tally = field(default_factory=Tally)
    """Steps, by all that they needed."""
    lines: Tally = field(default_factory=Tally)
    """Edits and writes, by the lines that they replaced or copied."""
    names: Tally = field(default_factory=Tally)
    names_without_list: Tally = field(default_factory=Tally)
    """The same steps, if the digest's list of names counts for nothing."""
    words: Tally = field(default_factory=Tally)
    """Each of the user's messages, pasted or typed, counted at every later request."""


class Recording:
    def __init__(self, timed: Iterable[tuple[Message, float | None]]) -> None:
        """Take each message with its time. One that has none follows the last at once."""
        said = [(message, time) for message, time in timed if message.role != "system"]
        self.messages = list(respelled(message for message, _ in said))
        self.steps = [at for at, each in enumerate(self.messages) if each.role == "assistant"]
        """The index of each reply, which is also the length of the history that it answered."""
        self.needs = needs_by_step(self.messages)
        self.times = [next((time for _, time in said if time), 1.0)]
        """For each length of the history, when a request with it was sent."""
        for _, time in said:
            self.times.append(max(time or 0, self.times[-1]))
        self._prompts = {
            at: [line.strip() for line in words.split("\n")]
            for at, message in enumerate(self.messages)
            if message.role == "user" and 0 < len(words := _personal(message)) <= _LONGEST_PROMPT
        }
        self._texts = list(map(readable, self.messages))

    def score(
        self, requests: Requests, prices: Prices, fixed: int = 0, *, checkpoints: bool = False
    ) -> Score:
        """Score an engine's requests. `fixed` is the size of the system prompt and the tools."""
        score, view, last_use = Score(), _View(), -math.inf
        writer = _Checkpoints(score.bill, prices, is_on=checkpoints)
        prompts_shown: dict[int, bool] = {}
        tokens = notes = 0
        for request in requests:
            if isinstance(request, Usage):
                score.bill.add_background(prices, request)
                continue
            step, messages = request
            shared = fixed + view.replace(messages)
            pause, last_use = self.times[step] - last_use, self.times[step]
            if self.messages[step - 1].role == "user" and pause > schedule.idle_seconds(prices):
                writer.charge("idle", tokens)
            elif view.was_cut:
                writer.charge("fold", tokens)
            if view.was_cut:
                score.folds += 1
                prompts_shown.clear()
                notes = CHECKPOINT_TOKENS if writer.spent else 0  # the digest shows the latest
            else:
                shared += notes
            tokens, output = fixed + notes + sum(view.sizes), message_tokens(self.messages[step])
            usage = Usage(tokens, shared if pause <= prices.lifetime else 0, output=output)
            score.bill.add_request(prices, usage, fixed, folded=view.was_cut)
            score.largest_request = max(score.largest_request, tokens)
            if step in self.needs and (missing := _judge(self.needs[step], view, score)):
                again = tokens * prices.read + _REREAD_CALL_TOKENS * prices.output
                score.bill.add("misses", prices, again + self._reread(step, missing) * prices.write)
            for at, lines in self._prompts.items():
                if at < step and at not in prompts_shown:
                    prompts_shown[at] = not view.lacks(lines)
            score.words.needed += len(prompts_shown)
            score.words.seen += sum(prompts_shown.values())
        writer.charge("end", tokens)
        return score

    def _reread(self, step: int, missing: set[str]) -> int:
        """Return the size of the latest messages that show what a step lacked."""
        tokens = 0
        for at in reversed(range(step)):
            if found := {need for need in missing if need in self._texts[at]}:
                tokens, missing = tokens + message_tokens(self.messages[at]), missing - found
        return tokens


def _judge(needs: Needs, view: _View, score: Score) -> set[str]:
    """Count a step in the score, and return what it lacked."""
    lines, unlisted = view.lacks(needs.lines), view.lacks(needs.names)
    names = {name for name in unlisted if name not in view.name_list}
    if needs.lines:
        score.lines.add(not lines)
    if needs.names:
        score.names.add(not names)
        score.names_without_list.add(not unlisted)
    score.needs.add(not lines and not names)
    return lines | names


def _personal(message: Message) -> str:
    spans = attribute("user", message.text)
    return "".join(span.of(message.text) for span in spans if span.author is Author.PERSON)


class _Checkpoints:
    """Charges for the checkpoints that a conversation's schedule would allow."""

    def __init__(self, bill: Bill, prices: Prices, *, is_on: bool) -> None:
        self._bill, self._prices, self._is_on = bill, prices, is_on
        self.spent = 0.0

    def charge(self, cause: schedule.Cause, request_tokens: int) -> None:
        cost = schedule.expected_cost(request_tokens, self._prices)
        paid = self._bill.total - self.spent
        if self._is_on and request_tokens and schedule.is_affordable(cause, cost, self.spent, paid):
            self._bill.add("background", self._prices, cost)
            self.spent += cost


class _View:
    """Holds the latest request. Only what is new in the next one is read and measured."""

    def __init__(self) -> None:
        self.sizes: list[int] = []
        self.was_cut = False
        self.name_list = ""
        self._messages: list[Message] = []
        self._texts: list[str] = []

    def replace(self, messages: Sequence[Message]) -> int:
        """Take the next request, and return the tokens with which both begin."""
        pairs = enumerate(zip(self._messages, messages, strict=False))
        shared = next(
            (at for at, (old, new) in pairs if (old.text, old.calls) != (new.text, new.calls)),
            min(len(self._messages), len(messages)),
        )
        self.was_cut = shared < len(self._messages)
        self._messages = list(messages)
        self.sizes[shared:] = map(message_tokens, messages[shared:])
        self._texts[shared:] = map(readable, messages[shared:])
        for at, text in enumerate(self._texts[shared:], shared):
            if NAMES_HEADING in text and (listed := _NAME_LIST.search(text)):
                self.name_list, self._texts[at] = listed[0], text.replace(listed[0], "")
        if self.was_cut and not any(NAMES_HEADING in message.text for message in messages):
            self.name_list = ""
        return sum(self.sizes[:shared])

    def lacks(self, needs: Iterable[str]) -> set[str]:
        """Return the needs that no message shows, leaving the list of names aside."""
        return {need for need in needs if not any(need in text for text in reversed(self._texts))}
