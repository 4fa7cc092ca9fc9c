"""What is folded, and what stands in for it. Applying the same fold always gives the same bytes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from ..message import Item
from . import images, stubs
from .digest import Digest


@dataclass(frozen=True)
class Fold:
    digest_through: int = 0
    stub_through: int = 0
    dropped_through: int = 0
    """How far the backend had itself summarised or dropped."""
    output_dropped_through: int = 0
    digest: Digest = field(default_factory=Digest)
    stubs: Mapping[str, str] = field(default_factory=dict)
    """By ref, what the stub of a tool's output says of it."""
    reduced: tuple[int, ...] = ()
    """Single messages that the model asked to have folded."""
    clip_through: int = 0
    clip_tokens: int = 0
    images_through: int = 0
    spared: int = 0
    """The user's latest message when the fold was made. No step touches it."""

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Fold:
        known = {name: stored[name] for name in cls.__dataclass_fields__ if name in stored}
        digest = Digest.from_json(stored["digest"]) if "digest" in stored else Digest()
        return cls(**{**known, "digest": digest, "reduced": tuple(stored["reduced"])})

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def is_empty(self) -> bool:
        """Say whether it takes nothing out of a request."""
        return not (self.digest_through or self.stub_through or self.clip_through or self.reduced)

    @property
    def reach(self) -> int:
        """Return the last ordinal that this fold depends on."""
        folded = (self.digest_through, self.stub_through, self.dropped_through, self.clip_through)
        return max(*folded, self.output_dropped_through, self.images_through, *self.reduced)

    @property
    def needs_after(self) -> int:
        """Return the ordinal up to which nothing appears in a request."""
        return min(self.digest_through, self.spared - 1) if self.spared else self.digest_through

    def apply(self, items: Sequence[Item]) -> list[Item]:
        shown = [self._shorten(item) for item in items if not self.digests(item)]
        lead = next((at for at, item in enumerate(shown) if item.position), len(shown))
        before_user = lead == len(shown) or shown[lead].message.role == "user"
        shown[lead:lead] = self.digest.items(before_user=before_user)
        return shown

    def digests(self, item: Item) -> bool:
        return 0 < item.position <= self.digest_through and not self._spares(item)

    def _spares(self, item: Item) -> bool:
        return item.position == self.spared > 0 and item.message.role == "user"

    def _shorten(self, item: Item) -> Item:
        item = self._with_less_text(item)
        return images.without_images(item) if 0 < item.position <= self.images_through else item

    def _with_less_text(self, item: Item) -> Item:
        if self._spares(item):
            return item
        if item.ref and item.position in self.reduced:
            return item._replace(message=stubs.stub_whole(item, self.stubs.get(item.ref, "")))
        if 0 < item.position <= self.stub_through:
            item = item._replace(message=stubs.stub(item, self.stubs.get(item.ref, "")))
        if self.clip_tokens and item.position <= self.clip_through:
            item = item._replace(message=stubs.clip(item, self.clip_tokens))
        return item
