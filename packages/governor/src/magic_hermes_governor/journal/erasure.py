"""Erase one text wherever the journal holds it, and leave everything around it as it is."""

from __future__ import annotations

import json
import re
import sqlite3
import time
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..errors import NotFound
from ..message import Message, from_chat
from . import catalog, erased, oversized, quotations, rewriting
from .database import Journal
from .facts import Facts
from .refs import FACT_REF, MESSAGE_REF
from .state import quotes_messages

_LISTED = "(SELECT value FROM json_each(?))"
_TELLING_ARGUMENT_CHARS = 40  # a shorter one is mostly a path or an option, which other calls need
_TELLING_PIECE_CHARS = 8
_CUT = re.compile(r"…|\.\.\.")


class Reach(NamedTuple):
    """Whose copies. The default is everybody's, as the machine's owner may ask."""

    reader: str = ""
    scope: str = ""
    """That of the memories."""

    def conversations(self, journal: Journal) -> list[str]:
        sql = "SELECT id FROM conversations WHERE ?1 IN ('', owner)"
        return [conversation for (conversation,) in journal.query(sql, [self.reader])]

    def messages(self) -> tuple[str, str]:
        """SQL over `messages`, with its parameter."""
        theirs = "SELECT id FROM conversations WHERE owner = ?1"
        held = f"SELECT message FROM branches WHERE conversation IN ({theirs})"
        return f"?1 = '' OR conversation IN ({theirs}) OR id IN ({held})", self.reader


class Copy(NamedTuple):
    ref: str
    holder: str
    """A conversation or a scope."""
    kind: str
    """A role, `memory` or `note`."""
    text: str
    """As it reads once erased."""


@dataclass
class Target:
    """What is to go."""

    texts: list[str]
    images: list[str] = field(default_factory=list)
    ref: str = ""
    """Set if it is a whole message or fact, of which any quotation must go too."""

    def __post_init__(self) -> None:
        spellings = {spelling for text in self.texts for spelling in erased.spellings(text)}
        self.spellings = sorted({erased.folded(spelling) for spelling in spellings})
        patterns = [
            *map(erased.Pattern.of, self.spellings),
            *map(erased.Pattern.alone, self.images),
        ]
        self.eraser = erased.Eraser(patterns)

    def is_in(self, value: Any) -> bool:
        """Much quicker than the eraser, which has only hashes to go by."""
        return any(
            erased.image_data(text) in self.images or self._is_in(erased.folded(text))
            for text in erased.strings_in(value)
        )

    def erased_from(self, text: str) -> str:
        return self.eraser.text(text) if self.is_in(text) else text

    def pieces_in(self, text: str) -> Iterator[str]:
        """What an excerpt that was cut in the middle of it has kept, with the mark of the cut."""
        text = erased.folded(text)
        for cut in _CUT.finditer(text):
            for whole in self.spellings:
                before = text[max(cut.start() - len(whole), 0) : cut.start()]
                after = text[cut.end() : cut.end() + len(whole)]
                if head := _longest_overlap(before, whole):
                    yield head + cut[0]
                if tail := _longest_overlap(whole, after):
                    yield cut[0] + tail

    def _is_in(self, text: str) -> bool:
        return any(spelling in text for spelling in self.spellings)


def target_of(journal: Journal, named: str, reach: Reach) -> Target:
    """A ref stands for all that it holds; anything else for itself."""
    if MESSAGE_REF.fullmatch(named):
        condition, reader = reach.messages()
        for _, body in rewriting.bodies(journal, f"({condition}) AND ref = ?2", reader, named):
            if message := rewriting.readable(body):
                images = [erased.image_data(url) for url in message.images if url]
                return Target(_texts(message), images, named)
    elif FACT_REF.fullmatch(named):
        for ref, _, _, content in _facts(journal, reach):
            if ref == named:
                return Target([content], ref=named)
    else:
        return Target([named])
    raise NotFound(f"there is no {named} here")


def find(journal: Journal, target: Target, reach: Reach) -> list[Copy]:
    found = []
    for message_id, _, new in _messages(journal, target, reach):
        [row] = journal.query("SELECT ref, conversation FROM messages WHERE id = ?", [message_id])
        texts = (text for text in erased.strings_in(new.source) if erased.MARK in text)
        found.append(Copy(row[0], row[1], new.role, next(texts, new.text)))
    facts = (fact for fact in _facts(journal, reach) if target.is_in(fact.text))
    return found + [fact._replace(text=target.eraser.text(fact.text)) for fact in facts]


def erase(journal: Journal, target: Target, reach: Reach) -> Target:
    """Returns the target together with the parts of it that turned up in our quotations."""
    with journal.rewrite() as db:
        refs = {copy.ref for copy in find(journal, target, reach)}
        if target.ref or reach.reader:  # the latter may be quoted to a reader out of reach
            parts = quotations.withdraw_from_messages(journal, refs)
        else:
            quoting = quotations.quoting_messages(journal, refs)
            parts = [piece for _, message in quoting for piece in target.pieces_in(message.text)]
            target, parts = Target([*target.texts, *parts]), []
        erased.keep(db, reach.reader, target.eraser.patterns)
        for message_id, old, new in _messages(journal, target, reach):
            rewriting.replace(journal, message_id, old, new)
        conversations = set(reach.conversations(journal))
        _erase_from_facts(db, target, reach, conversations)
        _erase_from_state(db, target, refs, None if not reach.reader else conversations)
        rewriting.drop_removed_terms(db)
    return Target([*target.texts, *parts], target.images, target.ref)


def allow(journal: Journal, text: str, reach: Reach) -> bool:
    """Let an erased text be said again. False if it was not erased."""
    spellings = erased.spellings(text)
    with journal.rewrite() as db:
        columns = ", ".join(erased.Pattern._fields)
        sql = f"SELECT rowid, {columns} FROM erased WHERE ?1 IN ('', reader)"
        rows = db.execute(sql, [reach.reader]).fetchall()
        known = [[at] for at, *row in rows if any(map(erased.Pattern(*row).is_all_of, spellings))]
        db.executemany("DELETE FROM erased WHERE rowid = ?", known)
    return bool(known)


def _messages(
    journal: Journal, target: Target, reach: Reach
) -> Iterator[tuple[int, Message, Message]]:
    for message_id, body in rewriting.bodies(journal, *reach.messages()):
        old = rewriting.readable(body)
        if old is None or not target.is_in(old.source):
            continue
        if (source := target.eraser.value(old.source)) is not old.source:
            yield message_id, old, from_chat(source)


def _facts(journal: Journal, reach: Reach) -> Iterator[Copy]:
    holders = {reach.scope, *reach.conversations(journal)}
    for kind, holder in journal.query("SELECT DISTINCT kind, holder FROM facts"):
        if not reach.reader or holder in holders:
            for fact in Facts(journal, kind, holder).all():
                yield Copy(fact.ref, holder, kind, fact.content)


def _erase_from_facts(
    db: sqlite3.Connection, target: Target, reach: Reach, conversations: Collection[str]
) -> None:
    facts = f"SELECT id FROM facts WHERE ? = '' OR holder IN {_LISTED}"
    chosen = [reach.reader, json.dumps([reach.scope, *conversations])]
    for table, columns in catalog.tables(db).items():
        if "content" in columns:
            owner = "id" if table == "facts" else "fact"
            rows = db.execute(
                f"SELECT rowid, content FROM {table} WHERE {owner} IN ({facts})", chosen
            )
            changes = [(target.eraser.text(text), at) for at, text in rows if target.is_in(text)]
            db.executemany(f"UPDATE {table} SET content = ? WHERE rowid = ?", changes)
            if table == "facts":  # so that a backend which mirrors it takes the new wording
                now = [(time.time(), at) for _, at in changes]
                db.executemany("UPDATE facts SET updated = ? WHERE id = ?", now)


def _erase_from_state(
    db: sqlite3.Connection, target: Target, refs: set[str], conversations: Collection[str] | None
) -> None:
    slots = db.execute(
        "SELECT conversation, name FROM state WHERE conversation IN (SELECT b.conversation"
        f" FROM messages JOIN branches b ON message = id WHERE ref IN {_LISTED})",
        [json.dumps(list(refs))],
    ).fetchall()
    db.executemany(
        "DELETE FROM state WHERE conversation = ? AND name = ?",
        [slot for slot in slots if quotes_messages(slot[1])],
    )

    def edit(conversation: str, name: str, value: Any) -> Any:
        if quotes := quotes_messages(name):
            value = quotations.without_citing(value, refs)
        if conversations is not None and conversation not in conversations:
            return value
        return _in_leaves(value, target, only_prose=not quotes)

    quotations.edit_values(db, edit)


def _in_leaves(value: Any, target: Target, *, only_prose: bool) -> Any:
    """A string without a space is an id or a setting, unless the slot is made of quotations."""
    if isinstance(value, dict):
        return {k: _in_leaves(inner, target, only_prose=only_prose) for k, inner in value.items()}
    if isinstance(value, list):
        return [_in_leaves(inner, target, only_prose=only_prose) for inner in value]
    if not isinstance(value, str) or (only_prose and " " not in value):
        return value
    if pieces := list(target.pieces_in(value)):
        target = Target([*target.texts, *pieces])
    return target.erased_from(value)


def _texts(message: Message) -> list[str]:
    content = message.source.get("content")
    parts = content if isinstance(content, list) else [message.text]
    said = [part.get("text") if isinstance(part, dict) else part for part in parts]
    said += [message.source.get(name) for name in ("reasoning", "reasoning_content")]
    said.append(oversized.as_host_has_it(message).text)
    said += [text for text in _arguments(message) if len(text) >= _TELLING_ARGUMENT_CHARS]
    texts = (text.strip() for text in said if isinstance(text, str))
    return [text for text in texts if text not in erased.MARK]


def _arguments(message: Message) -> Iterable[str]:
    for call in message.calls:
        try:
            yield from erased.strings_in(json.loads(call.arguments))
        except ValueError:
            yield call.arguments


def _longest_overlap(left: str, right: str) -> str:
    """The longest end of the one with which the other begins, if it is long enough to tell."""
    start = left.find(seed := right[:_TELLING_PIECE_CHARS])
    while start >= 0 and len(seed) == _TELLING_PIECE_CHARS:
        if right.startswith(left[start:]):
            return left[start:]
        start = left.find(seed, start + 1)
    return ""
