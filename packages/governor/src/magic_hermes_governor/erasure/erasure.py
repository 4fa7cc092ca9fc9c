"""Erase one text wherever the journal holds it, and leave everything around it as it is."""

from __future__ import annotations

import json
import sqlite3
import time
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from ..errors import NotFound
from ..hermes_db.reader import as_chat, read_host_rows
from ..journal import erased, records, rewriting, schema
from ..journal.database import Journal, home_of
from ..journal.facts import Facts
from ..journal.refs import FACT_REF, MESSAGE_REF
from ..journal.state import decoded, quotes_messages
from ..message import Message, from_chat
from ..viewer import Viewer
from . import quotations
from .target import Target

_LISTED = "(SELECT value FROM json_each(?))"


def conversations_of(journal: Journal, viewer: Viewer) -> list[str]:
    """List the conversations that this viewer may erase from. For the terminal, that is all."""
    sql = "SELECT id FROM conversations WHERE ?1 IN ('', owner)"
    return [conversation for (conversation,) in journal.query(sql, [viewer.reader])]


def _messages_of(viewer: Viewer) -> tuple[str, str]:
    """Return SQL over `messages` for those conversations, with its parameter."""
    theirs = "SELECT id FROM conversations WHERE owner = ?1"
    held = f"SELECT message FROM branches WHERE conversation IN ({theirs})"
    return f"?1 = '' OR conversation IN ({theirs}) OR id IN ({held})", viewer.reader


class ErasedCopy(NamedTuple):
    ref: str
    holder: str
    """A conversation or a scope."""
    kind: str
    """A role, `memory` or `note`."""
    text: str
    """As it reads once erased."""


def target_of(journal: Journal, named: str, viewer: Viewer) -> Target:
    """A ref stands for all that it holds; anything else for itself."""
    if MESSAGE_REF.fullmatch(named):
        condition, reader = _messages_of(viewer)
        for _, body in rewriting.bodies(journal, f"({condition}) AND ref = ?2", reader, named):
            if message := rewriting.readable(body):
                return Target.of_message(message, named)
    elif FACT_REF.fullmatch(named):
        for ref, _, _, content in _facts(journal, viewer):
            if ref == named:
                return Target([content], ref=named)
    else:
        return Target.of_text(named)
    raise NotFound(f"there is no {named} here")


def find(journal: Journal, target: Target, viewer: Viewer) -> list[ErasedCopy]:
    found = []
    for message_id, _, new in _messages(journal, target, viewer):
        [row] = journal.query("SELECT ref, conversation FROM messages WHERE id = ?", [message_id])
        texts = (text for text in erased.strings_in(new.source) if erased.MARK in text)
        found.append(ErasedCopy(row[0], row[1], new.role, next(texts, new.text)))
    facts = (fact for fact in _facts(journal, viewer) if target.is_in(fact.text))
    return found + [fact._replace(text=target.eraser.text(fact.text)) for fact in facts]


def erase(journal: Journal, target: Target, viewer: Viewer) -> Target:
    """Returns the target together with the parts of it that turned up in our quotations."""
    with journal.rewrite() as db:
        refs = {copy.ref for copy in find(journal, target, viewer)}
        if target.ref or viewer.reader:  # the latter may be quoted to a reader out of reach
            parts = quotations.withdraw_from_messages(journal, refs)
        else:
            quoting = quotations.quoting_messages(journal, refs)
            parts = [piece for _, message in quoting for piece in target.pieces_in(message.text)]
            target, parts = Target([*target.texts, *parts]), []
        renamed = _as_host_will_bring(journal, target, viewer)
        erased.keep(db, viewer.reader, target.eraser.patterns)
        for message_id, old, new in _messages(journal, target, viewer):
            rewriting.replace(journal, message_id, old, new)
        db.executemany("UPDATE messages SET fingerprint = ?, digest = ? WHERE id = ?", renamed)
        conversations = set(conversations_of(journal, viewer))
        _erase_from_facts(db, target, viewer, conversations)
        _erase_from_state(db, target, refs, None if not viewer.reader else conversations)
        quotations.erase_proposals(db, lambda body: quotations.cites(body, refs))
        scope = viewer.scope.key if viewer.reader else ""
        quotations.erase_proposals(db, lambda body: target.is_in(decoded(body)), scope)
        rewriting.drop_removed_terms(db)
    return Target([*target.texts, *parts], target.images, target.ref)


def allow(journal: Journal, text: str, viewer: Viewer) -> bool:
    """Let an erased text be said again. False if it was not erased."""
    spellings = Target.of_text(text).spellings
    sql = f"SELECT rowid, {', '.join(erased.Pattern._fields)} FROM erased WHERE ?1 IN ('', reader)"
    rows = journal.query(sql, [viewer.reader])
    if known := [[at] for at, *row in rows if any(map(erased.Pattern(*row).is_all_of, spellings))]:
        with journal.rewrite() as db:
            db.executemany("DELETE FROM erased WHERE rowid = ?", known)
    return bool(known)


def _messages(
    journal: Journal, target: Target, viewer: Viewer
) -> Iterator[tuple[int, Message, Message]]:
    for message_id, body in rewriting.bodies(journal, *_messages_of(viewer)):
        old = rewriting.readable(body)
        if old is None or not target.is_in(old.source):
            continue
        if (source := target.eraser.value(old.source)) is not old.source:
            yield message_id, old, from_chat(source)


def _as_host_will_bring(
    journal: Journal, target: Target, viewer: Viewer
) -> list[tuple[str, str, int]]:
    """A message that we stored masked is recognised by the host's text, which we lack."""
    earlier, names = erased.eraser_for(journal, viewer.reader), {}
    for row in filter(target.is_in, read_host_rows(home_of(journal.path)) if journal.path else []):
        old = earlier.message(from_chat(as_chat(row)))
        new = target.eraser.message(old)
        names[records.content_hash(old)] = records.fingerprint(new), records.content_hash(new)
    condition, reader = _messages_of(viewer)
    sql = f"SELECT digest, id FROM messages WHERE ({condition}) AND digest IN {_LISTED}"
    return [
        (*names[digest], at) for digest, at in journal.query(sql, [reader, json.dumps([*names])])
    ]


def _facts(journal: Journal, viewer: Viewer) -> Iterator[ErasedCopy]:
    holders = {viewer.scope.key, *conversations_of(journal, viewer)}
    for kind, holder in journal.query("SELECT DISTINCT kind, holder FROM facts"):
        if not viewer.reader or holder in holders:
            for fact in Facts(journal, kind, holder).all():
                yield ErasedCopy(fact.ref, holder, kind, fact.content)


def _erase_from_facts(
    db: sqlite3.Connection, target: Target, viewer: Viewer, conversations: Collection[str]
) -> None:
    facts = f"SELECT id FROM facts WHERE ? = '' OR holder IN {_LISTED}"
    chosen = [viewer.reader, json.dumps([viewer.scope.key, *conversations])]
    for table, columns in schema.tables(db).items():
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
