"""The ctx_memory and ctx_note tools, with which the model writes facts down."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import tzinfo

from ..errors import ToolError
from ..journal.facts import Fact, Facts
from ..language.periods import day_of, expiry
from ..lessons.approval import change_of, hold
from ..memory.guards import MAX_FACT_CHARS, Evidence, refuse_credential
from ..memory.journal_memories import Wording
from ..memory.prompt import OBSERVATION, remarks_on
from ..memory.store import CATEGORIES
from .tool import NUMBER, TEXT, Arguments, Tool, ToolContext, choice

_MEMORY_ACTIONS = ("write", "update", "merge", "archive", "get", "list")
_NOTE_ACTIONS = ("write", "read", "update", "dismiss")
_WITHHELD = "(withheld, as Hermes' scan for prompt injection matches it)"
UNTIL_PROPERTY = {
    "until": {"type": "string", "description": "The last day it holds, as YYYY-MM-DD; or omit it."}
}
_FILTERS = ("active", "dismissed", "all", "pending", "ready")


def _run_memory(context: ToolContext, arguments: Arguments) -> str:
    memories, action = context.memories, arguments.choice("action", _MEMORY_ACTIONS)
    zone = context.search.zone
    if action == "list":
        return listing(memories.active()[: arguments.number("limit", 10)], "memories", zone)
    if action == "get":
        wanted = [memories.get(n) for n in _ids(arguments, action, least=1)]
        shown = [m._replace(content=_WITHHELD) if memories.threat_in(m) else m for m in wanted]
        return listing(shown, "memories", zone)
    context.require_disk()
    if action == "update" and len(arguments.numbers("ids")) != 1:
        raise ToolError("update needs exactly one id in ids")
    ids = [] if action == "write" else _ids(arguments, action, least=2 if action == "merge" else 1)
    wording = Wording("", "") if action == "archive" else _read_wording(context, arguments, action)
    until = expiry(typed, zone) if (typed := arguments.text("until")) else 0.0
    if memories.host.needs_approval():
        change = change_of(wording, [*map(memories.get, ids)], until)
        number = hold(context.messages.journal, memories.viewer.learning.key, change)
        return (
            f"Nothing is changed yet: memory.write_approval is on, so this waits as proposal"
            f" {number}. Tell the user that /ctx-review or `magic-hermes review` decides on it."
        )
    if action == "archive":
        memories.retire(ids)
        return f"Archived {', '.join(f'#{n}' for n in ids)}."
    return _saved(context, memories.save(ids, wording, until), is_new=not ids)


def _read_wording(context: ToolContext, arguments: Arguments, action: str) -> Wording:
    content = _read_content(context, arguments)
    category = arguments.choice("category", CATEGORIES, None if action == "write" else "")
    if context.transcript:
        basis = Evidence(context.messages, context.transcript.id).basis_of(content)
    else:
        basis = f"by {context.author}"
    return context.memories.checked(content, category, basis)


def _saved(context: ToolContext, memory: Fact, *, is_new: bool) -> str:
    zone = context.search.zone
    answer = f"Saved memory #{memory.id} in {memory.category}."
    if memory.until:
        answer += f" It holds until {day_of(memory.until - 1, zone)}."
    if memory.is_observation and context.transcript:
        answer += (
            " It will be shown as your observation, not as the user's rule. If the user said it,"
            " update it to their own words."
        )
    if is_new and (similar := context.memories.similar(memory)):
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
        **UNTIL_PROPERTY,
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
        return f"Saved note #{notes.write(_read_content(context, arguments)).id}."
    if not (note_id := arguments.number("note_id")):
        raise ToolError(f"{action} needs note_id; action=read lists the notes")
    if action == "update":
        return f"Updated note #{notes.update(note_id, _read_content(context, arguments)).id}."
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


def _read_content(context: ToolContext, arguments: Arguments) -> str:
    content = arguments.text("content", required=True)
    if len(content) > MAX_FACT_CHARS:
        raise ToolError(f"content holds at most {MAX_FACT_CHARS:,} characters; split it")
    refuse_credential(content, context.messages)
    return content


def status(fact: Fact) -> str:
    return "active" if fact.active else {"note": "dismissed", "memory": "archived"}[fact.kind]


def listing(facts: Sequence[Fact], plural: str, zone: tzinfo | None = None) -> str:
    return "\n".join(_row(fact, zone) for fact in facts) or f"No {plural}."


def _row(fact: Fact, zone: tzinfo | None) -> str:
    retired = "" if fact.active else f"({status(fact)})"
    category = OBSERVATION if fact.is_observation else fact.category
    remarks = f"({remarks_on(fact, zone)})" if fact.kind == "memory" else ""
    return " ".join(filter(None, [f"#{fact.id}", category, retired, fact.shown, remarks]))
