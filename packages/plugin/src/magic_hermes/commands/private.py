"""`/ctx-private`: take the rest of a conversation off the record."""

from __future__ import annotations

from .caller import Caller
from .command import CommandSpec, Options, Result


def _run(caller: Caller, _: Options) -> Result:
    assert caller.chat is not None
    if caller.chat.is_off_record:
        return Result(None, ["This conversation is off the record already. /new ends that."])
    caller.chat.go_off_record()
    lines = [
        "Off the record until this conversation ends: magic-hermes stores none of it,"
        " and nothing is remembered from it.",
        "Hermes keeps its own transcript, which `hermes sessions delete"
        f" {caller.chat.session}` deletes.",
    ]
    if caller.chat.snapshot().entries:
        lines.append(
            f"What was said before now stays; `magic-hermes prune --session {caller.chat_id}`"
            " erases that."
        )
    return Result(None, lines)


PRIVATE = CommandSpec(_run)
