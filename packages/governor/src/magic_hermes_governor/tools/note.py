"""ctx_note."""

from __future__ import annotations

from ..errors import ToolError
from ..journal.facts import Facts
from .arguments import Arguments
from .facts import listing, read_content, status
from .tool import NUMBER, TEXT, Tool, ToolContext, choice

_ACTIONS = ("write", "read", "update", "dismiss")
_FILTERS = ("active", "dismissed", "all", "pending", "ready")


def _run(context: ToolContext, arguments: Arguments) -> str:
    if arguments.text("surface_condition"):
        raise ToolError(
            "surface_condition needs Magic Context, which is not running here. Nothing was saved;"
            " call again without it for a plain note."
        )
    notes = context.notes
    action = arguments.choice("action", _ACTIONS, "write" if arguments.text("content") else "read")
    if action == "read":
        return _read(notes, arguments)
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


def _read(notes: Facts, arguments: Arguments) -> str:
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
        "action": choice(_ACTIONS),
        "content": TEXT,
        "note_id": NUMBER,
        "filter": choice(_FILTERS),
        "limit": NUMBER,
        "offset": NUMBER,
        "surface_condition": {"type": "string", "description": "Needs Magic Context; omit it."},
    },
    _run,
)
