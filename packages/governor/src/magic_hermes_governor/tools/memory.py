"""ctx_memory."""

from __future__ import annotations

from ..errors import ToolError
from ..memory.store import CATEGORIES
from .arguments import Arguments
from .facts import listing, masking_notice, read_content
from .tool import NUMBER, TEXT, Tool, ToolContext, choice

_ACTIONS = ("write", "update", "merge", "archive", "get", "list")


def _run(context: ToolContext, arguments: Arguments) -> str:
    memories, action = context.memories, arguments.choice("action", _ACTIONS)
    if action == "list":
        return listing(memories.active()[: arguments.number("limit", 10)], "memories")
    if action == "get":
        return listing([memories.get(n) for n in _ids(arguments, action, least=1)], "memories")
    context.require_disk()
    if action == "archive":
        memories.retire(ids := _ids(arguments, action, least=1))
        return f"Archived {', '.join(f'#{n}' for n in ids)}."
    content = read_content(arguments)
    category = arguments.choice("category", CATEGORIES, None if action == "write" else "")
    if action == "write":
        saved = memories.write(content, category)
    elif action == "merge":
        saved = memories.merge(_ids(arguments, action, least=2), content, category)
    elif len(ids := arguments.numbers("ids")) == 1:
        saved = memories.update(ids[0], content, category)
    else:
        raise ToolError("update needs exactly one id in ids")
    return f"Saved memory #{saved.id} in {saved.category}.{masking_notice(content)}"


def _ids(arguments: Arguments, action: str, *, least: int) -> list[int]:
    if len(ids := arguments.numbers("ids")) < least:
        raise ToolError(f"{action} needs {least} or more memory ids in ids")
    return ids


CTX_MEMORY = Tool(
    "ctx_memory",
    "Facts that later conversations should start with: rules, decisions, constraints, values."
    " One fact each. write needs content and category; the other actions need ids.",
    {
        "action": choice(_ACTIONS),
        "content": TEXT,
        "category": choice(CATEGORIES),
        "ids": {"type": "array", "items": NUMBER},
        "limit": NUMBER,
        "reason": TEXT,
    },
    _run,
)
