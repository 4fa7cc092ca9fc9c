"""/ctx-why."""

from __future__ import annotations

from . import Call


def run(call: Call) -> str:
    return call.session.conversation.explain()
