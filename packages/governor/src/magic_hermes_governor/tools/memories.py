"""ctx_memory and ctx_note, on the journal."""

from __future__ import annotations

from collections.abc import Sequence

from ..conversation.backend import ConversationContext, ToolError
from ..journal.facts import Fact, Facts
from ..redaction import mask
from .arguments import Arguments
from .schemas import CATEGORIES, MEMORY_ACTIONS, NOTE_ACTIONS, NOTE_FILTERS

MAX_FACT_CHARS = 8_000


def memories(context: ConversationContext) -> Facts:
    return Facts(context.transcript.journal, "memory", context.scope.key)


def notes(context: ConversationContext) -> Facts:
    return Facts(context.transcript.journal, "note", context.transcript.id)


def ctx_memory(context: ConversationContext, arguments: Arguments) -> str:
    facts, action = memories(context), arguments.choice("action", MEMORY_ACTIONS)
    if action == "list":
        return _listing(facts.active()[: arguments.number("limit", 10)], "memories")
    if action == "get":
        return _listing([facts.get(n) for n in _ids(arguments, action, least=1)], "memories")
    _require_disk(context)
    if action == "archive":
        facts.retire(ids := _ids(arguments, action, least=1))
        return f"Archived {', '.join(f'#{n}' for n in ids)}."
    content = _content(arguments)
    category = arguments.choice("category", CATEGORIES, None if action == "write" else "")
    if action == "write":
        saved = facts.write(content, category)
    elif action == "merge":
        saved = facts.merge(_ids(arguments, action, least=2), content, category)
    elif len(ids := arguments.numbers("ids")) == 1:
        saved = facts.update(ids[0], content, category)
    else:
        raise ToolError("update needs exactly one id in ids")
    return f"Saved memory #{saved.id} in {saved.category}.{masking_notice(content)}"


def ctx_note(context: ConversationContext, arguments: Arguments) -> str:
    if arguments.text("surface_condition"):
        raise ToolError(
            "surface_condition needs Magic Context, which is not running here. Nothing was saved;"
            " call again without it for a plain note."
        )
    facts = notes(context)
    action = arguments.choice(
        "action", NOTE_ACTIONS, "write" if arguments.text("content") else "read"
    )
    if action == "read":
        return _read_notes(facts, arguments)
    _require_disk(context)
    if action == "write":
        content = _content(arguments)
        return f"Saved note #{facts.write(content).id}.{masking_notice(content)}"
    if not (note_id := arguments.number("note_id")):
        raise ToolError(f"{action} needs note_id; action=read lists the notes")
    if action == "update":
        content = _content(arguments)
        return f"Updated note #{facts.update(note_id, content).id}.{masking_notice(content)}"
    facts.retire([note_id])
    return f"Dismissed note #{note_id}."


def masking_notice(content: str) -> str:
    """Or the model would tell the user that their key is saved."""
    return "" if mask(content) == content else " A credential in it was masked, and is not saved."


def _read_notes(facts: Facts, arguments: Arguments) -> str:
    wanted = arguments.choice("filter", NOTE_FILTERS, "active")
    if wanted in ("pending", "ready"):
        return (
            f"No notes are {wanted}: only surface_condition, which needs Magic Context, does that."
        )
    found = [note for note in facts.all() if wanted in ("all", _status(note))]
    offset = arguments.number("offset")
    return _listing(found[offset : offset + arguments.number("limit", 25)], "notes")


def _status(fact: Fact) -> str:
    return "active" if fact.active else {"note": "dismissed", "memory": "archived"}[fact.kind]


def _listing(facts: Sequence[Fact], plural: str) -> str:
    rows = [
        " ".join(
            filter(None, [f"#{f.id}", f.category, "" if f.active else f"({_status(f)})", f.content])
        )
        for f in facts
    ]
    return "\n".join(rows) or f"No {plural}."


def _ids(arguments: Arguments, action: str, *, least: int) -> list[int]:
    if len(ids := arguments.numbers("ids")) < least:
        raise ToolError(f"{action} needs {least} or more memory ids in ids")
    return ids


def _content(arguments: Arguments) -> str:
    content = arguments.text("content", required=True)
    if len(content) > MAX_FACT_CHARS:
        raise ToolError(f"content holds at most {MAX_FACT_CHARS:,} characters; split it")
    return content


def _require_disk(context: ConversationContext) -> None:
    if context.transcript.journal.path is None:
        raise ToolError("nothing was saved: the journal cannot be opened; tell the user")
