"""Where each node of a YAML text begins and ends.

Built from the parser's events, because composing puts the anchored node in place of each alias.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from ruamel.yaml import YAML, events

_COLON = re.compile(r"[ \t]*:?")


@dataclass
class Node:
    kind: Literal["scalar", "alias", "mapping", "sequence"]
    start: int
    end: int
    anchor: str | None = None
    value: str = ""
    style: str = ""
    flow: bool = False
    children: list[Node] = field(default_factory=list)
    """A sequence's items, or a mapping's keys and values in turn."""

    @property
    def entries(self) -> list[tuple[Node, Node]]:
        return list(zip(self.children[::2], self.children[1::2], strict=True))

    def entry(self, name: str) -> tuple[Node, Node] | None:
        """Of repeated keys, the last, as Hermes reads them."""
        entries = reversed(self.entries) if self.kind == "mapping" else ()
        return next((entry for entry in entries if entry[0].value == name), None)

    def walk(self) -> Iterator[Node]:
        yield self
        for child in self.children:
            yield from child.walk()


def outline(text: str) -> Node:
    """The document's root. A text without one has an empty scalar at its end."""
    stream = iter(YAML(typ="safe", pure=True).parse(text))
    first = next((event for event in stream if isinstance(event, events.NodeEvent)), None)
    return _node(text, first, stream) if first else Node("scalar", len(text), len(text))


def _node(text: str, event: Any, stream: Iterator[Any]) -> Node:
    start, end = event.start_mark.index, event.end_mark.index
    if isinstance(event, events.AliasEvent):
        return Node("alias", start, end, event.anchor)
    if isinstance(event, events.ScalarEvent):
        is_absent = not (event.value or event.style or event.anchor or event.tag)
        end = start if is_absent else start + len(text[start:end].rstrip())
        return Node("scalar", start, end, event.anchor, event.value, event.style or "")
    is_mapping = isinstance(event, events.MappingStartEvent)
    node = Node("mapping" if is_mapping else "sequence", start, end, event.anchor)
    node.flow = bool(event.flow_style)
    while not isinstance(event := next(stream), events.CollectionEndEvent):
        child = _node(text, event, stream)
        if is_mapping and len(node.children) % 2 and child.start == child.end:
            # The parser puts a value that was left out wherever the next token is.
            colon = _COLON.match(text, node.children[-1].end)
            child.start = child.end = colon.end() if colon else child.end
        node.children.append(child)
    node.end = event.end_mark.index if node.flow else node.children[-1].end
    return node
