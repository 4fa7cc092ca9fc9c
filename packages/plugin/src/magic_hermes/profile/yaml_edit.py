"""Change one value in a YAML text, and no byte that is not part of it.

Loading and dumping would re-indent, re-wrap and re-quote the rest of the file.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from ruamel.yaml import YAML, events

_COLON = re.compile(r"[ \t]*:?")
_LINE_END = re.compile(r"\r\n|\n|\r")
_END_MARKER = re.compile(r"(?<=[\r\n])\.\.\.(\s|$)")
_PLAIN = re.compile(r"(?!(?:y|n|yes|no|on|off|true|false|null)$)[a-z_][\w-]*", re.IGNORECASE)


@dataclass
class YamlNode:
    """Where one node begins and ends in the text."""

    kind: Literal["scalar", "alias", "mapping", "sequence"]
    start: int
    end: int
    anchor: str | None = None
    value: str = ""
    style: str = ""
    flow: bool = False
    children: list[YamlNode] = field(default_factory=list)
    """A sequence's items, or a mapping's keys and values in turn."""

    @property
    def entries(self) -> list[tuple[YamlNode, YamlNode]]:
        return list(zip(self.children[::2], self.children[1::2], strict=True))

    def entry(self, name: str) -> tuple[YamlNode, YamlNode] | None:
        """Return a mapping's entry. Of repeated keys the last one counts, as it does in Hermes."""
        entries = reversed(self.entries) if self.kind == "mapping" else ()
        return next((entry for entry in entries if entry[0].value == name), None)

    def walk(self) -> Iterator[YamlNode]:
        yield self
        for child in self.children:
            yield from child.walk()


def outline(text: str) -> YamlNode:
    """Return the document's root, or an empty scalar at the end of a text that has none.

    It is built from the parser's events, as composing would replace each alias with its anchor.
    """
    stream = iter(YAML(typ="safe", pure=True).parse(text))
    first = next((event for event in stream if isinstance(event, events.NodeEvent)), None)
    return _node(text, first, stream) if first else YamlNode("scalar", len(text), len(text))


def _node(text: str, event: Any, stream: Iterator[Any]) -> YamlNode:
    start, end = event.start_mark.index, event.end_mark.index
    if isinstance(event, events.AliasEvent):
        return YamlNode("alias", start, end, event.anchor)
    if isinstance(event, events.ScalarEvent):
        is_absent = not (event.value or event.style or event.anchor or event.tag)
        end = start if is_absent else start + len(text[start:end].rstrip())
        return YamlNode("scalar", start, end, event.anchor, event.value, event.style or "")
    is_mapping = isinstance(event, events.MappingStartEvent)
    node = YamlNode("mapping" if is_mapping else "sequence", start, end, event.anchor)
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


class Splicer:
    """Edits a YAML text. Each method returns the new text, whose meaning the caller checks."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.root = outline(text)
        self._newline = found[0] if (found := _LINE_END.search(text)) else "\n"

    def set(self, path: Sequence[str], value: Any, old: Any) -> str:
        if self.root.kind != "mapping":
            emptied = Splicer(self._replace(self.root.start, self.root.end, ""))
            return emptied._add_lines(emptied._document_end(0), self._block(_nest(path, value), ""))
        parent, key = self.root, None
        for depth, name in enumerate(path, start=1):
            if not (entry := parent.entry(name)):
                return self._add_entry(key, parent, _nest(path[depth - 1 :], value))
            key, node = entry
            if depth == len(path) and node.kind == "sequence" and isinstance(value, list):
                return self._change_list(parent, key, node, value, old)
            if depth == len(path) or node.kind != "mapping":
                return self._change(parent, key, node, _nest(path[depth:], value))
            parent = node
        return self.text

    def delete(self, path: Sequence[str]) -> str:
        """Delete a value, and its section too if that is left empty."""
        parent = self.find(path[:-1])
        if not parent or not (entry := parent.entry(path[-1])):
            return self.text
        if len(parent.entries) == 1 and len(path) > 1:
            return self.delete(path[:-1])
        spans = [(key.start, node.end) for key, node in parent.entries]
        return self._cut(parent, spans, parent.entries.index(entry))

    def find(self, path: Sequence[str]) -> YamlNode | None:
        node = self.root
        for name in path:
            if not (entry := node.entry(name)):
                return None
            node = entry[1]
        return node

    def _add_entry(self, key: YamlNode | None, mapping: YamlNode, entry: dict[str, Any]) -> str:
        if mapping.flow:
            return self._add_to_flow(mapping, entry)
        lines = self._block(entry, self._lead(mapping.children[0]))
        if key:
            return self._add_lines(self._next_line(key.end), lines)
        if list(mapping.walk())[-1].style in ("|", ">"):
            # Lines added after a block of text could change how that text ends.
            return self._add_lines(self._line_start(mapping.children[-2].start), lines)
        return self._add_lines(self._document_end(mapping.end), lines)

    def _change(self, parent: YamlNode, key: YamlNode, node: YamlNode, value: Any) -> str:
        if node.kind == "alias" and isinstance(value, dict):
            return self._put(node, f"{{<<: *{node.anchor}, {_flow(value)[1:]}")
        if parent.flow or not (value and isinstance(value, (dict, list))):
            return self._put(node, _flow(value, quoted=node.style == '"'))
        indent = self._lead(key) + self._step
        emptied = Splicer(self.text[: node.start].rstrip(" ") + self.text[node.end :])
        return emptied._add_lines(emptied._next_line(key.end), self._block(value, indent))

    def _change_list(
        self, parent: YamlNode, key: YamlNode, node: YamlNode, new: list[Any], old: Any
    ) -> str:
        if new and new[:-1] == old:
            if node.flow:
                return self._add_to_flow(node, new[-1:])
            line = self._lead(node.children[-1]) + _flow(new[-1])
            return self._add_lines(self._next_line(node.end), [line])
        spans = [(item.start, item.end) for item in node.children]
        for index in range(len(old)):
            if new and new == old[:index] + old[index + 1 :]:
                return self._cut(node, spans, index)
        if node.flow or parent.flow:
            return self._put(node, _flow(new))
        return self._replace(key.end, node.end, f": {_flow(new)}")

    def _add_to_flow(self, collection: YamlNode, addition: Any) -> str:
        if not collection.children:
            return self._replace(collection.end - 1, collection.end - 1, _flow(addition)[1:-1])
        source = _flow(addition, quoted=collection.children[0].style == '"')[1:-1]
        end = collection.children[-1].end
        return self._replace(end, end, " " * (self.text[end - 1] == ":") + f", {source}")

    def _cut(self, collection: YamlNode, spans: list[tuple[int, int]], index: int) -> str:
        start, end = spans[index]
        if not collection.flow:
            return self._replace(self._line_start(start), self._next_line(end), "")
        if index:
            return self._replace(spans[index - 1][1], end, "")
        return self._replace(start, spans[1][0] if len(spans) > 1 else collection.end - 1, "")

    def _put(self, node: YamlNode, source: str) -> str:
        return self._replace(node.start, node.end, " " * (node.start == node.end) + source)

    def _add_lines(self, at: int, lines: list[str]) -> str:
        opening = self._newline if at and self.text[at - 1] not in "\r\n" else ""
        return self._replace(at, at, opening + "".join(line + self._newline for line in lines))

    def _replace(self, start: int, end: int, source: str) -> str:
        return self.text[:start] + source + self.text[end:]

    def _block(self, value: Any, indent: str) -> list[str]:
        if isinstance(value, list):
            return [f"{indent}- {_flow(item)}" for item in value]
        lines = []
        for name, item in value.items():
            if item and isinstance(item, (dict, list)):
                lines += [f"{indent}{name}:", *self._block(item, indent + self._step)]
            else:
                lines.append(f"{indent}{name}: {_flow(item)}")
        return lines

    @cached_property
    def _step(self) -> str:
        """Return one level of indentation, as the file's first section has it."""
        for key, node in self.root.entries if self.root.kind == "mapping" else ():
            if node.kind == "mapping" and not node.flow:
                return self._lead(node.children[0]).removeprefix(self._lead(key))
        return "  "

    def _lead(self, node: YamlNode) -> str:
        """Return what precedes a node on its line: the indentation, and an item's dash."""
        return self.text[self._line_start(node.start) : node.start]

    def _document_end(self, after: int) -> int:
        marker = _END_MARKER.search(self.text, after)
        return marker.start() if marker else len(self.text)

    def _line_start(self, index: int) -> int:
        return max(self.text.rfind(end, 0, index) for end in "\r\n") + 1

    def _next_line(self, index: int) -> int:
        found = _LINE_END.search(self.text, index)
        return found.end() if found else len(self.text)


def _nest(path: Sequence[str], value: Any) -> Any:
    return {path[0]: _nest(path[1:], value)} if path else value


def _flow(value: Any, *, quoted: bool = False) -> str:
    """Write a value on one line. `quoted` keeps a file that is JSON valid as JSON."""
    if quoted:
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(k)}: {_flow(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    is_plain = isinstance(value, str) and _PLAIN.fullmatch(value)
    return str(value) if is_plain else json.dumps(value, ensure_ascii=False)
