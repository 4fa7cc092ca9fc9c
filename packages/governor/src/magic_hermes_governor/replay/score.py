"""Judge the requests that an engine would have sent."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ..activity.other_agents import respelled
from ..attribution.rules import attribute
from ..attribution.spans import own_words
from ..message import Message
from ..tokens import message_tokens
from .needs import needs_by_step, readable

CACHED_PRICE = 0.1


@dataclass
class Score:
    cost: int = 0
    """In input tokens at the full price."""
    folds: int = 0
    """Requests that did not extend the one before."""
    largest_request: int = 0
    steps: int = 0
    """Those that needed something."""
    steps_in_view: int = 0
    prompts: int = 0
    """Each of the user's messages, counted at every later request."""
    prompts_in_view: int = 0

    @property
    def needs_in_view(self) -> float:
        return self.steps_in_view / self.steps if self.steps else 1

    @property
    def words_in_view(self) -> float:
        return self.prompts_in_view / self.prompts if self.prompts else 1


class Recording:
    def __init__(self, messages: Iterable[Message]) -> None:
        self.messages = [each for each in respelled(messages) if each.role != "system"]
        self.steps = [at for at, each in enumerate(self.messages) if each.role == "assistant"]
        """The index of each reply, which is also the length of the history that it answered."""
        self.needs = needs_by_step(self.messages)
        self._words = {
            at: own_words(message.text, attribute("user", message.text)).split("\n")
            for at, message in enumerate(self.messages)
            if message.role == "user"
        }

    def score(self, requests: Iterable[tuple[int, Sequence[Message]]], fixed: int = 0) -> Score:
        """Each request comes with its step. `fixed` is the size of system prompt and tools."""
        score, view = Score(), _View()
        said: dict[int, bool] = {}
        for step, messages in requests:
            cached = (fixed if view.messages else 0) + view.replace(messages)
            if view.was_cut:
                score.folds += 1
                said.clear()
            tokens = fixed + sum(view.sizes)
            score.cost += tokens - cached + round(cached * CACHED_PRICE)
            score.largest_request = max(score.largest_request, tokens)
            if step in self.needs:
                score.steps += 1
                score.steps_in_view += view.shows(self.needs[step])
            said |= self._words_shown(view, step, said)
            score.prompts += len(said)
            score.prompts_in_view += sum(said.values())
        return score

    def _words_shown(self, view: _View, step: int, known: Mapping[int, bool]) -> dict[int, bool]:
        new = (at for at in self._words if at < step and at not in known)
        return {at: view.shows(line.strip() for line in self._words[at]) for at in new}


class _View:
    """The latest request. Only what is new in the next one is read and measured."""

    def __init__(self) -> None:
        self.messages: list[Message] = []
        self.sizes: list[int] = []
        self.was_cut = False
        self._texts: list[str] = []

    def replace(self, messages: Sequence[Message]) -> int:
        """Returns the tokens with which both requests begin."""
        pairs = enumerate(zip(self.messages, messages, strict=False))
        shared = next(
            (at for at, (old, new) in pairs if (old.text, old.calls) != (new.text, new.calls)),
            min(len(self.messages), len(messages)),
        )
        self.was_cut = shared < len(self.messages)
        self.messages = list(messages)
        self.sizes[shared:] = map(message_tokens, messages[shared:])
        self._texts[shared:] = map(readable, messages[shared:])
        return sum(self.sizes[:shared])

    def shows(self, needs: Iterable[str]) -> bool:
        return all(any(need in text for text in self._texts) for need in needs)
