"""The memory slot. The engine has the tools and the memory block, so this only reports."""

from __future__ import annotations

from typing import Any

from agent.memory_provider import MemoryProvider


class MagicContextMemoryProvider(MemoryProvider):  # type: ignore[misc]
    session_id = ""

    @property
    def name(self) -> str:
        return "magic_context"

    def is_available(self) -> bool:
        """Always: the embedded backend needs nothing but Python."""
        return True

    def initialize(self, session_id: str, **_: Any) -> None:
        self.session_id = session_id

    def on_session_switch(self, new_session_id: str, **_: Any) -> None:
        self.session_id = new_session_id

    def get_tool_schemas(self) -> list[dict[str, Any]]:
        return []

    def backup_paths(self) -> list[str]:
        """For `hermes backup`. It takes a snapshot of the journal itself, but copies these raw."""
        from .magic_context.backup import snapshot_store

        return [str(path) for path in snapshot_store()]

    def get_status(self) -> dict[str, Any]:
        from .hermes import profiles

        profile = profiles.current()
        return {
            "provider": self.name,
            "session": self.session_id,
            "backend": profile.conversations.backends.name,
            "journal": str(profile.journal_path),
        }


def register(ctx: Any) -> None:
    ctx.register_memory_provider(MagicContextMemoryProvider())
