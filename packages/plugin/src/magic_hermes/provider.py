"""The memory slot. The engine has the tools and the memory block, so this only reports."""

from __future__ import annotations

from pathlib import Path
from typing import Any, get_args

from agent import memory_provider
from agent.memory_provider import MemoryProvider

_OFFERED_SETTINGS = {
    "backend": "Use Magic Context, the embedded backend, or whichever works (auto)",
    "owners": "Your own gateway accounts, such as telegram:12345, separated by commas",
    "hints": "Recall earlier conversations that bear on each message",
    "checkpoints": "Have the model summarise the work before old history is folded away",
    "learn": "Propose lessons when a conversation ends",
    "redact": "Mask credentials in the stored history",
}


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

    def recall_status(self) -> Any:
        """Say how much this turn recalled. Only a Hermes that has `RecallStatus` asks."""
        from .hermes import sessions

        session = sessions.find(self.session_id)
        count = session.conversation.count_hints() if session else 0
        return memory_provider.RecallStatus("magic-hermes", count) if count else None

    def get_config_schema(self) -> list[dict[str, Any]]:
        """List our main settings for `hermes memory setup` and the dashboard, as they stand."""
        from hermes_constants import get_hermes_home

        from .profile.config import Config
        from .profile.settings import BackendChoice

        settings = Config.read(get_hermes_home()).settings()
        fields = {
            name: {"key": name, "description": text, "default": getattr(settings, name)}
            for name, text in _OFFERED_SETTINGS.items()
        }
        fields["backend"]["choices"] = list(get_args(BackendChoice))
        fields["owners"]["default"] = ", ".join(settings.owners)
        return list(fields.values())

    def save_config(self, values: dict[str, Any], hermes_home: str) -> None:
        """Write the settings that were changed to `magic_hermes:`, where all our settings are."""
        from .install.file_transaction import FileTransaction
        from .profile.config import Config
        from .profile.settings import SECTION, read_setting

        config = Config.read(Path(hermes_home))
        old = config.settings()
        for name in filter(values.__contains__, _OFFERED_SETTINGS):
            if (value := read_setting(name, values[name])) != getattr(old, name):
                written = list(value) if isinstance(value, tuple) else value
                config = config.changed(f"{SECTION}.{name}", written)
        with FileTransaction() as changes:
            changes.write(config.path, config.text.encode())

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
