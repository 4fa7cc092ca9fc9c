"""What a command prints, and the messages that it asks to have sent."""

from __future__ import annotations

from collections.abc import Callable

from ._files import Json
from ._types import Notice

OnNotice = Callable[[Notice], object]


class NoticeCollector:
    def __init__(self, on_notice: OnNotice | None) -> None:
        self.notices: list[Notice] = []
        self.prompts: list[str] = []
        self._on_notice = on_notice

    def add(self, item: Json) -> None:
        if "prompt" in item:
            self.prompts.append(item["prompt"])
            return
        self.notices.append(Notice(**item["notice"]))
        if self._on_notice:
            self._on_notice(self.notices[-1])
