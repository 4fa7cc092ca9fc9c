"""What the user asked install to do."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class InstallOptions:
    backend: str | None = None
    version: str | None = None
    package_root: str | None = None
    with_node: bool = False
    replace_memory_provider: bool = False
    owners: list[str] | None = None
    semantic: bool = False
    skip_config: bool = False
    dry_run: bool = False

    @property
    def asks_for_upstream(self) -> bool:
        return bool(self.version or self.package_root or self.with_node)
