"""The values that cross the bridge. Messages are plain dicts in Pi's shapes."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ._files import Json

Role = Literal["historian", "dreamer", "sidekick", "other"]


class Entry(NamedTuple):
    """One message of a branch. An id always names the same content, also after a restart.

    `timestamp` is in milliseconds. `message` may be a function, called only if it must be sent.
    """

    id: str
    timestamp: int
    message: Json | Callable[[], Json]


@dataclass(frozen=True)
class Model:
    """The conversation's model. `historian_window` is that of the route for the historian."""

    provider: str
    id: str
    context_window: int
    max_tokens: int
    historian_window: int | None = None
    sees_images: bool = False


@dataclass(frozen=True)
class RenderedMessage:
    """One read-only message of a render. `entry_id` is None if upstream made it."""

    entry_id: str | None
    message: Json


@dataclass(frozen=True)
class Render:
    """A request as upstream wants it sent.

    A message that has not changed since the last render is the same object as it was then.
    `summarised_through` is the last entry under a published summary. Upstream chooses when to use a
    summary, so that entry can still be among `messages`.
    """

    system_prompt: str
    messages: tuple[RenderedMessage, ...]
    summarised_through: str | None


@dataclass(frozen=True)
class ToolSchema:
    name: str
    description: str
    parameters: Json


@dataclass(frozen=True)
class ToolResult:
    text: str
    is_error: bool = False


@dataclass(frozen=True)
class Command:
    name: str
    description: str


@dataclass(frozen=True)
class Notice:
    """Text for the user. `level` is `info`, `success`, `warning` or `error`."""

    text: str
    level: str = "info"
    title: str = ""


@dataclass(frozen=True)
class CommandResult:
    """A command's output. `prompts` are messages that it wants sent as the user's."""

    notices: tuple[Notice, ...]
    prompts: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return "\n\n".join(notice.text for notice in self.notices)


@dataclass(frozen=True)
class Compaction:
    """The result of `Session.compact`. `progressed` is true if any summary was added."""

    progressed: bool
    summarised_through: str | None
    notices: tuple[Notice, ...]


@dataclass(frozen=True)
class Handshake:
    """What a copy registered, and whether each of our load-time edits found its place."""

    tools: tuple[ToolSchema, ...]
    commands: tuple[Command, ...]
    store_path: Path
    harness_edit: bool
    historian_edit: bool
    dreamer: bool = False
    """Whether its settings switch the Dreamer on."""
    missing_guards: tuple[str, ...] = ()
    """The functions that it lacks, of those that we wrap to keep one person from another's data."""

    @property
    def missing_functions(self) -> tuple[str, ...]:
        """List the functions that it lacks, of all that we have to wrap."""
        edits = {"setHarness": self.harness_edit, "resolveHistorianFromConfig": self.historian_edit}
        return (*(name for name, matched in edits.items() if not matched), *self.missing_guards)

    @property
    def edits_matched(self) -> bool:
        return not self.missing_functions


@dataclass(frozen=True)
class PiUsage:
    """The tokens that a child used. `input` leaves out cached tokens."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


@dataclass(frozen=True)
class ChildRequest:
    """An agent that upstream wants run.

    `model` is `provider/id`, or None for the host's own choice. `tool_names` is all that the agent
    may use; `tools` are those of them that upstream provides, through `call_tool`. `cancelled` is
    set when upstream gives up or the sidecar goes.
    """

    role: Role
    system_prompt: str
    prompt: str
    model: str | None
    tool_names: tuple[str, ...]
    tools: tuple[ToolSchema, ...]
    call_tool: Callable[[str, Mapping[str, Any]], ToolResult]
    cancelled: threading.Event
    cwd: Path
    session_id: str | None = None
    thinking: str | None = None
    temperature: float | None = None
    max_output_tokens: int | None = None


@dataclass(frozen=True)
class ChildToolCall:
    name: str
    arguments: Mapping[str, Any]
    result: ToolResult


@dataclass(frozen=True)
class ChildResult:
    """A child's answer. `truncated` means that it ran out of tokens, which upstream rejects."""

    text: str = ""
    error: str | None = None
    truncated: bool = False
    tool_calls: Sequence[ChildToolCall] = ()
    usage: PiUsage = field(default_factory=PiUsage)


@dataclass(frozen=True)
class SessionInfo:
    """A past conversation. `project` is its `Session.project`; `modified` is in milliseconds."""

    id: str
    project: Path
    modified: int
