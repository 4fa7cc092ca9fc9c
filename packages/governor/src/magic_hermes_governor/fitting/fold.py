"""What is folded, and what stands in for it. Applying the same fold always gives the same bytes."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from ..message import Item, Message
from . import images, stubs
from .digest import Digest

_GAP = Message("assistant", "(Some messages are folded here.)")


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
    kept: tuple[int, ...] = ()
    """Older calls and results that stay in the request."""

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Fold:
        known = {name: stored[name] for name in cls.__dataclass_fields__ if name in stored}
        digest = Digest.from_json(stored["digest"]) if "digest" in stored else Digest()
        lists = {name: tuple(value) for name, value in known.items() if isinstance(value, list)}
        return cls(**{**known, **lists, "digest": digest})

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
        return min([self.digest_through, *(n - 1 for n in (self.spared, *self.kept) if n)])

    def apply(self, items: Sequence[Item]) -> list[Item]:
        kept = set(self.kept)
        answered = {item.message.call_id for item in items if item.position in kept}
        shown: list[Item] = []
        for item in items:
            if item.position in kept and item.ref:
                shown.append(self._shorten(item, answered))
            elif not 0 < item.position <= self.digest_through or self._spares(item):
                if item.message.role == "user" and shown and shown[-1].position in kept:
                    shown.append(Item(_GAP))  # some providers refuse a prompt right after a result
                shown.append(self._shorten(item))
        if self.digest.text:
            lead = next((at for at, item in enumerate(shown) if item.position), len(shown))
            shown.insert(lead, Item(Message("user", self.digest.text)))
        return shown

    def _spares(self, item: Item) -> bool:
        return item.position == self.spared > 0 and item.message.role == "user"

    def _shorten(self, item: Item, answered: Collection[str] = ()) -> Item:
        item = item if self._spares(item) else self._with_less_text(item, answered)
        return images.without_images(item) if 0 < item.position <= self.images_through else item

    def _with_less_text(self, item: Item, answered: Collection[str]) -> Item:
        """Stub and clip a message. `answered` names the kept calls, if it is a kept one."""
        if item.ref and item.position in self.reduced:
            return item._replace(message=stubs.stub_whole(item, self.stubs.get(item.ref, "")))
        if answered and item.position <= self.digest_through:
            calls = tuple(call for call in item.message.calls if call.id in answered)
            item = item._replace(message=item.message._replace(calls=calls))
        elif not answered and 0 < item.position <= self.stub_through:
            item = item._replace(message=stubs.stub(item, self.stubs.get(item.ref, "")))
        if self.clip_tokens and item.position <= self.clip_through:
            item = item._replace(message=stubs.clip(item, self.clip_tokens))
        return item
