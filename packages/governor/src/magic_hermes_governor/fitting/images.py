"""Providers limit a request's images by count and by bytes, whatever they come to in tokens."""

from __future__ import annotations

from collections.abc import Sequence

from ..message import Item
from ..providers.limits import Budget, image_bytes


def excess_through(items: Sequence[Item], budget: Budget) -> int:
    """Return the ordinal up to which images must go, or 0 if all may stay.

    Half of the budget is freed at once, as each such edit costs the provider's cache. Images that
    the model has not seen yet may fill all of it, and the last message keeps its own in any case.
    """
    count = size = through = 0
    is_new, is_over = True, False
    for item in reversed(items):
        is_new = is_new and item.message.role != "assistant"
        if not item.message.images:
            continue
        count, size = count + len(item.message.images), size + image_bytes(item.message)
        if item is items[-1]:
            continue
        share = max(count / max(budget.images, 0.5), size / max(budget.image_bytes, 1))
        is_over = is_over or share > 1
        if share > (1 if is_new else 0.5):
            through = through or item.position
    return through if is_over else 0


def without_images(item: Item) -> Item:
    message = item.message
    if not (count := len(message.images)):
        return item
    note = "[an image was folded away]" if count == 1 else f"[{count} images were folded away]"
    text = f"{message.text}\n{note}" if message.text else note
    return item._replace(message=message._replace(text=text, images=()))
