"""What ctx_memory and ctx_note have in common."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import tzinfo

from ..errors import ToolError
from ..journal.facts import Fact
from ..journal.visibility import Visibility
from ..language.periods import day_of
from ..memory.store import MAX_FACT_CHARS
from ..secrets.redaction import mask
from .arguments import Arguments
from .tool import ToolContext


def read_content(context: ToolContext, arguments: Arguments) -> tuple[str, str]:
    """What to save, and a notice if that is not all that was given."""
    given = arguments.text("content", required=True)
    if len(given) > MAX_FACT_CHARS:
        raise ToolError(f"content holds at most {MAX_FACT_CHARS:,} characters; split it")
    return masked_for_saving(context.visibility, given)


def masked_for_saving(visibility: Visibility, given: str) -> tuple[str, str]:
    """With a notice, or the model would tell the user that their key is saved."""
    content = visibility.shown(given)
    return content, "" if content == given else " A credential in it was masked, and is not saved."


def status(fact: Fact) -> str:
    return "active" if fact.active else {"note": "dismissed", "memory": "archived"}[fact.kind]


def listing(facts: Sequence[Fact], plural: str, zone: tzinfo | None = None) -> str:
    return "\n".join(_row(fact, zone) for fact in facts) or f"No {plural}."


def _row(fact: Fact, zone: tzinfo | None) -> str:
    retired = "" if fact.active else f"({status(fact)})"
    date = f"({day_of(fact.updated, zone)})" if fact.kind == "memory" else ""
    return " ".join(filter(None, [f"#{fact.id}", fact.category, retired, mask(fact.content), date]))
