"""The entry point that Hermes loads. Nothing starts here.

Newer hosts read this file as text, and skip it if it names the memory slot's class.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .hermes import cli_command, hooks, middleware, slash
from .hermes.engine import MagicContextEngine


def register(ctx: Any) -> None:
    ctx.register_context_engine(MagicContextEngine())
    ctx.register_auxiliary_task(
        "mc_historian",
        display_name="Magic Context historian",
        description="Summarises old history in the background",
        defaults={"timeout": 300},
    )
    middleware.register(ctx)
    hooks.register(ctx)
    slash.register(ctx)
    cli_command.register(ctx, _main)


def _main(words: Sequence[str]) -> int:
    from .cli import main

    return main(words)
