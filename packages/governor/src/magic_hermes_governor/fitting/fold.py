"""What is folded, as a few ordinals. Applying the same fold always gives the same bytes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from ..message import Item, Message
from . import digest, stubs


@dataclass(frozen=True)
class Fold:
    digest_through: int = 0
    lines: tuple[digest.Line, ...] = ()
    stub_through: int = 0
    reduced: tuple[int, ...] = ()
    """Single messages that the model asked to have folded."""
    clip_through: int = 0
    clip_tokens: int = 0
    spared: int = 0
    """The user's latest message when the fold was made. No step touches it."""
    numbered: bool = True

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Fold:
        lines = tuple(digest.Line(*line) for line in stored["lines"])
        return cls(**{**stored, "lines": lines, "reduced": tuple(stored["reduced"])})

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def reach(self) -> int:
        """The last ordinal that this fold depends on."""
        return max(self.digest_through, self.stub_through, self.clip_through, *self.reduced)

    @property
    def needs_after(self) -> int:
        """Nothing up to this ordinal appears in a request."""
        return min(self.digest_through, self.spared - 1) if self.spared else self.digest_through

    def apply(self, items: Sequence[Item]) -> list[Item]:
        shown = [self._shorten(item) for item in items if not self.digests(item)]
        if self.digest_through:
            lead = next((at for at, item in enumerate(shown) if item.position), len(shown))
            text = digest.render(self.lines, numbered=self.numbered)
            shown.insert(lead, Item(Message("user", text)))
        return shown

    def digests(self, item: Item) -> bool:
        return 0 < item.position <= self.digest_through and not self._spares(item)

    def _spares(self, item: Item) -> bool:
        return item.position == self.spared > 0 and item.message.role == "user"

    def _shorten(self, item: Item) -> Item:
        if self._spares(item):
            return item
        if item.ref and item.position in self.reduced:
            return item._replace(message=stubs.stub_whole(item))
        if 0 < item.position <= self.stub_through:
            item = item._replace(message=stubs.stub(item))
        if self.clip_tokens and item.position <= self.clip_through:
            item = item._replace(message=stubs.clip(item, self.clip_tokens))
        return item
