"""ctx_memory."""

from __future__ import annotations

from ..errors import ToolError
from ..memory.store import CATEGORIES
from .arguments import Arguments
from .facts import listing, read_content
from .tool import NUMBER, TEXT, Tool, ToolContext, choice

_ACTIONS = ("write", "update", "merge", "archive", "get", "list")


def _run(context: ToolContext, arguments: Arguments) -> str:
    memories, action = context.memories, arguments.choice("action", _ACTIONS)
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
        "action": choice(_ACTIONS),
        "content": TEXT,
        "category": choice(CATEGORIES),
        "ids": {"type": "array", "items": NUMBER},
        "limit": NUMBER,
    },
    _run,
)
