"""HTML in which a plain string is always text, and always masked."""

from __future__ import annotations

import re
from html import escape

from magic_hermes_governor.secrets import mask

_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f\ud800-\udfff]")


class Html(str):
    """A string that is already markup, and so is not escaped."""


def tag(name: str, *children: str, **attributes: object) -> Html:
    """Build an element. `class_` stands for `class`, and `aria_label` for `aria-label`."""
    named = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(_value(value))}"'
        for key, value in attributes.items()
    )
    return Html(f"<{name}{named}>{joined(*children)}</{name}>")


def joined(*children: str) -> Html:
    return Html("".join(child if isinstance(child, Html) else _text(child) for child in children))


def section(title: str, content: Html, note: str = "") -> Html:
    return tag("section", tag("h2", title, tag("small", note)), content)


def shortened(text: str, chars: int) -> str:
    """Mask a text and then shorten it, as a key that is cut in two is not recognised."""
    text = " ".join(mask(text).split())
    return text if len(text) <= chars else f"{text[: chars - 1].rstrip()}…"


def _text(text: str) -> str:
    return escape(_UNPRINTABLE.sub("\ufffd", mask(text)), quote=False)


def _value(value: object) -> str:
    return f"{value:.1f}" if isinstance(value, float) else str(value)
