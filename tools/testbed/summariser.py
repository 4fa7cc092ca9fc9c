"""A scripted summariser, for Magic Context's historian and for Hermes' own compressor."""

from __future__ import annotations

import re
import time

from .provider import Reply, Request

SUMMARY = "Reviewed modules and tidied their error handling"


def chunk_of(request: Request) -> tuple[int, int] | None:
    """The messages that a historian is asked to cover; None for any other request."""
    chunks = re.findall(r"^Messages (\d+)-(\d+):", request.prompt, re.MULTILINE)
    return (int(chunks[-1][0]), int(chunks[-1][1])) if chunks else None


def compartment(start: int, end: int, text: str = SUMMARY) -> Reply:
    tiers = "".join(f"<p{tier}>{f'{text}. ' * (9 - 2 * tier)}</p{tier}>" for tier in range(1, 5))
    opening = f'<compartment start="{start}" end="{end}" title="{text}" importance="50">'
    return Reply(f"<output><compartments>{opening}{tiers}</compartment></compartments></output>")


def summarise(request: Request, seconds: float = 0) -> Reply:
    """It is lossy, as a real one is: no planted fact survives in its words."""
    time.sleep(seconds)
    chunk = chunk_of(request)
    return compartment(*chunk) if chunk else Reply(f"{SUMMARY}. " * 60)


def unavailable(request: Request) -> Reply:
    return Reply("The summariser is overloaded.", status=503)
