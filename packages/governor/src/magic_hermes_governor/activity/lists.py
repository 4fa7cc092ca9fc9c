"""Lists of steps in a reply, as models write them in any language."""

from __future__ import annotations

import re

_NUMBER = re.compile(r"(?:^|[ *\u3002\uff1a\uff1b])\(?(\d)[.):\u3001](?!\d)", re.MULTILINE)
_ITEM = re.compile(r"^ *(?:[-*•] |#{1,4} |\**(?:\w+ )?\d+[.):\u3001]).*", re.MULTILINE)


def has_steps(text: str) -> bool:
    return is_numbered(text) or len(_ITEM.findall(text)) >= 3


def is_numbered(text: str) -> bool:
    return {"1", "2"} <= set(_NUMBER.findall(text))


def without_items(text: str) -> str:
    return _ITEM.sub("", text).strip()
