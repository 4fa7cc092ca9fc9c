"""What ctx_memory and ctx_note have in common."""

from __future__ import annotations

from collections.abc import Sequence

from ..errors import ToolError
from ..journal.facts import Fact
from ..memory.store import MAX_FACT_CHARS
from ..redaction import mask
from .arguments import Arguments


def read_content(arguments: Arguments) -> str:
    content = arguments.text("content", required=True)
    if len(content) > MAX_FACT_CHARS:
        raise ToolError(f"content holds at most {MAX_FACT_CHARS:,} characters; split it")
    return content


def masking_notice(content: str) -> str:
    """Or the model would tell the user that their key is saved."""
    return "" if mask(content) == content else " A credential in it was masked, and is not saved."


def status(fact: Fact) -> str:
    return "active" if fact.active else {"note": "dismissed", "memory": "archived"}[fact.kind]


def listing(facts: Sequence[Fact], plural: str) -> str:
    return "\n".join(map(_row, facts)) or f"No {plural}."


def _row(fact: Fact) -> str:
    retired = "" if fact.active else f"({status(fact)})"
    return " ".join(filter(None, [f"#{fact.id}", fact.category, retired, fact.content]))
