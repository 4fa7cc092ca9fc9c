"""The ctx_memory and ctx_note tools, with which the model writes facts down."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import tzinfo

from ..errors import ToolError
from ..journal.facts import Fact, Facts
from ..journal.messages import Messages
from ..language.periods import day_of
from ..memory.store import CATEGORIES, MAX_FACT_CHARS
from ..secrets.redaction import mask
from .tool import NUMBER, TEXT, Arguments, Tool, ToolContext, choice

_MEMORY_ACTIONS = ("write", "update", "merge", "archive", "get", "list")
_NOTE_ACTIONS = ("write", "read", "update", "dismiss")
_FILTERS = ("active", "dismissed", "all", "pending", "ready")


def _run_memory(context: ToolContext, arguments: Arguments) -> str:
    memories, action = context.memories, arguments.choice("action", _MEMORY_ACTIONS)
    zone = context.search.zone
    if action == "list":
        return listing(memories.active()[: arguments.number("limit", 10)], "memories", zone)
    if action == "get":
        wanted = [memories.get(n) for n in _ids(arguments, action, least=1)]
        return listing(wanted, "memories", zone)
    context.require_disk()
    if action == "archive":
        memories.retire(ids := _ids(arguments, action, least=1))
        return f"Archived {', '.join(f'#{n}' for n in ids)}."
    content, notice = read_content(context, arguments)
    category = arguments.choice("category", CATEGORIES, None if action == "write" else "")
    if action == "write":
        saved = memories.write(content, category)
    elif action == "merge":
        saved = memories.merge(_ids(arguments, action, least=2), content, category)
    elif len(ids := arguments.numbers("ids")) == 1:
        saved = memories.update(ids[0], content, category)
    else:
        raise ToolError("update needs exactly one id in ids")
    answer = f"Saved memory #{saved.id} in {saved.category}.{notice}"
    if action == "write" and (similar := memories.similar(saved)):
        answer += (
            f"\nIt is similar to:\n{listing(similar, 'memories', zone)}\nIf it replaces one of"
            f" them, archive that one now: action=archive, ids=[{similar[0].id}]."
        )
    return answer


def _ids(arguments: Arguments, action: str, *, least: int) -> list[int]:
    if len(ids := arguments.numbers("ids")) < least:
        raise ToolError(f"{action} needs {least} or more memory ids in ids")
    return ids


CTX_MEMORY = Tool(
    "ctx_memory",
    "Facts that later conversations should start with: rules, decisions, constraints, values."
    " One fact each. PERSONAL is for facts about the user, in every project."
    " write needs content and category; the other actions need ids.",
    {
        "action": choice(_MEMORY_ACTIONS),
        "content": TEXT,
        "category": choice(CATEGORIES),
        "ids": {"type": "array", "items": NUMBER},
        "limit": NUMBER,
    },
    _run_memory,
)


def _run_note(context: ToolContext, arguments: Arguments) -> str:
    if arguments.text("surface_condition"):
        raise ToolError(
            "surface_condition needs Magic Context, which is not running here. Nothing was saved;"
            " call again without it for a plain note."
        )
    notes = context.notes
    action = arguments.choice(
        "action", _NOTE_ACTIONS, "write" if arguments.text("content") else "read"
    )
    if action == "read":
        return _read_notes(notes, arguments)
    context.require_disk()
    if action == "write":
        content, notice = read_content(context, arguments)
        return f"Saved note #{notes.write(content).id}.{notice}"
    if not (note_id := arguments.number("note_id")):
        raise ToolError(f"{action} needs note_id; action=read lists the notes")
    if action == "update":
        content, notice = read_content(context, arguments)
        return f"Updated note #{notes.update(note_id, content).id}.{notice}"
    notes.retire([note_id])
    return f"Dismissed note #{note_id}."


def _read_notes(notes: Facts, arguments: Arguments) -> str:
    wanted = arguments.choice("filter", _FILTERS, "active")
    if wanted in ("pending", "ready"):
        return (
            f"No notes are {wanted}: only surface_condition, which needs Magic Context, does that."
        )
    found = [note for note in notes.all() if wanted in ("all", status(note))]
    offset = arguments.number("offset")
    return listing(found[offset : offset + arguments.number("limit", 25)], "notes")


CTX_NOTE = Tool(
    "ctx_note",
    "Notes for later in this conversation. Open notes stay in view when history is folded.",
    {
        "action": choice(_NOTE_ACTIONS),
        "content": TEXT,
        "note_id": NUMBER,
        "filter": choice(_FILTERS),
        "limit": NUMBER,
        "offset": NUMBER,
        "surface_condition": {"type": "string", "description": "Needs Magic Context; omit it."},
    },
    _run_note,
)


def read_content(context: ToolContext, arguments: Arguments) -> tuple[str, str]:
    """Return the text to save, and a notice if masking changed it."""
    given = arguments.text("content", required=True)
    if len(given) > MAX_FACT_CHARS:
        raise ToolError(f"content holds at most {MAX_FACT_CHARS:,} characters; split it")
    return masked_for_saving(context.messages, given)


def masked_for_saving(messages: Messages, given: str) -> tuple[str, str]:
    """Mask the text, and return it with a notice so that the model does not call a key saved."""
    content = messages.shown(given)
    return content, "" if content == given else " A credential in it was masked, and is not saved."


def status(fact: Fact) -> str:
    return "active" if fact.active else {"note": "dismissed", "memory": "archived"}[fact.kind]


def listing(facts: Sequence[Fact], plural: str, zone: tzinfo | None = None) -> str:
    return "\n".join(_row(fact, zone) for fact in facts) or f"No {plural}."


def _row(fact: Fact, zone: tzinfo | None) -> str:
    retired = "" if fact.active else f"({status(fact)})"
    date = f"({day_of(fact.updated, zone)})" if fact.kind == "memory" else ""
    return " ".join(filter(None, [f"#{fact.id}", fact.category, retired, mask(fact.content), date]))
