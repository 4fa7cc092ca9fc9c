"""Read Claude Code's files: one for each session, and one for each of its subagents.

Records name their parents, but a call and its result can sit on different branches, so the file's
order is followed. Only a prompt that takes the place of an earlier one abandons anything.
"""

from __future__ import annotations

import os
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ...attribution.spans import Span
from ..messages import MAX_MESSAGE_CHARS, read_time
from . import session as build
from .json_lines import records, session_in
from .session import ForeignSession, ImportedMessage, Json, Marks, element, inner, objects, text_of

_BOOKKEEPING = re.compile(
    "system|summary|progress|mode|tag|tools-used|last-prompt|continued-in|cost-state|atis-latch"
    "|permission-mode|pr-link|(ai|custom)-title|agent-.*|api-request.*|file-history-.*"
)
# Lines such as "Full transcript available at: /tmp/1.output" follow a notice, outside its tags.
_PATH_LINES = r"(?:\r?\n[^\n:]+: (?:[/~]|[A-Za-z]:[/\\])[^\n]*)*"
_IN_PROMPT = Marks(
    {
        element("local-command-stdout", "local-command-stderr"): build.OUTPUT,
        element("bash-stdout", "bash-stderr"): build.OUTPUT,
        f"(?:{element('task-notification', 'teammate-message')}){_PATH_LINES}": build.REPORT,
        element("ide_selection", "ide_opened_file", "ide_diagnostics"): build.ATTACHMENT,
        element("command-contents"): build.INSTRUCTIONS,
        element("system-reminder", "local-command-caveat", "user-prompt-submit-hook"): build.NOTE,
        element("command-name", "command-message", "bash-input"): build.NOTE,
        r"</?(?:command-args|user-memory-input)>|\[Request interrupted by user[^]]*]": build.NOTE,
    }
)
_BUCKETS = 1 << 16
_ANSWER = re.compile(r'"="(.*?)"(?=, "|\. |\.$| selected)', re.DOTALL)
_REFUSAL = re.compile(r"The user doesn't want to proceed.*?the user said:\n(.+)", re.DOTALL)
_NO_PROMPT = re.compile(
    rb'[^{]*\{[^{]*\{[^{]*(?:"role": ?"assistant"|\{(?:"type": ?"tool_result"|"tool_use_id"))'
)
_SAVED_OUTPUT = re.compile(r"<persisted-output>\n.*saved to: .*[/\\]([\w-]+\.\w+)\n")


def home() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude") / "projects"


def find(home: Path) -> list[Path]:
    paths = [*home.glob("*/*.jsonl"), *home.glob("*/*/subagents/**/agent-*.jsonl")]
    return sorted(paths, key=lambda path: path.stat().st_mtime)


def detect(path: Path, head: bytes) -> bool:
    return bool(re.search(rb'(?m)^\W*\{.*"(parentUuid|leafUuid|isSnapshotUpdate)":', head))


def read(path: Path) -> Iterator[ForeignSession]:
    spoken = (record for _, record in records(path) if record.get("type") in ("user", "assistant"))
    if (first := next(spoken, None)) is None:
        return
    if first.get("isSidechain"):
        parent = f"claude-{first.get('sessionId')}"
        name = f"{parent}-{first.get('agentId') or path.stem}"
    else:
        parent = f"claude-{path.stem}"  # a resumed file begins with copies that bear the old id
        name = f"{parent}-subagents"
        yield session_in(path, parent, first, partial(_messages, path, False))
        if str(first.get("version", "1.")).partition(".")[0] not in ("0", "1"):
            return  # since then, subagents have files of their own
    task = session_in(path, name, first, partial(_messages, path, True))
    task.delegated_by = parent
    yield task


def _messages(path: Path, is_sidechain: bool, skipped: Counter[str]) -> Iterator[ImportedMessage]:
    step = _PendingReply()
    for record in _live_records(path, is_sidechain, skipped):
        kind, message = str(record.get("type")), inner(record, "message")
        created, content = read_time(record.get("timestamp")), message.get("content")
        if kind == "assistant":
            if not message.get("id") or message["id"] != step.id:
                yield from step.messages()
                step = _PendingReply(message.get("id"), created)
            step.add(content)
        elif kind == "user":
            step.following += _results(path, content, created, step)
            step.following += _prompt(record, text_of(content), created, is_sidechain)
        elif kind in ("attachment", "queue-operation"):
            step.add_steer(record, created)
        elif not _BOOKKEEPING.fullmatch(kind):
            skipped[kind] += 1
    yield from step.messages()


class _PendingReply:
    """One reply, whose blocks come a line at a time among its results, and what follows it."""

    def __init__(self, reply_id: object = None, created: float | None = None) -> None:
        self.id, self._created = reply_id, created
        self.blocks: list[Json] = []
        self.following: list[ImportedMessage] = []

    def add(self, content: object) -> None:
        self.blocks += [{"text": content}] if isinstance(content, str) else objects(content)

    def add_steer(self, record: Json, created: float | None) -> None:
        """Add what was typed during a tool call. Some versions record it in two ways at once."""
        attached = inner(record, "attachment")
        is_queued = attached.get("type") == "queued_command"
        if is_queued or record.get("operation") == "remove":
            text = text_of(attached.get("prompt") or record.get("content"))
            if all(each.message.text != text for each in self.following):
                source = build.NOTE if attached.get("isMeta") else build.STEER
                self.following += build.prompt(text, created, source, _IN_PROMPT.within(text))

    def messages(self) -> Iterator[ImportedMessage]:
        uses = [block for block in self.blocks if block.get("type") == "tool_use"]
        calls = [build.call(use.get("id"), use.get("name"), use.get("input")) for use in uses]
        yield from build.reply(text_of(self.blocks), calls, self._created)
        yield from sorted(self.following, key=lambda each: each.message.role != "tool")


def _prompt(
    record: Json, text: str, created: float | None, is_sidechain: bool
) -> Iterator[ImportedMessage]:
    if record.get("isCompactSummary"):
        return build.prompt(text, created, build.SUMMARY)
    if record.get("isMeta") or inner(record, "origin").get("kind") not in (None, "human"):
        source = build.NOTE
    else:
        source = build.BRIEF if is_sidechain else build.WORDS
    return build.prompt(text, created, source, _IN_PROMPT.within(text))


def _results(
    path: Path, content: object, created: float | None, step: _PendingReply
) -> Iterator[ImportedMessage]:
    for block in objects(content):
        if block.get("type") == "tool_result":
            call_id, text = block.get("tool_use_id"), _whole(path, text_of(block.get("content")))
            tool = next((use.get("name") for use in step.blocks if use.get("id") == call_id), "")
            marked = []
            if tool == "AskUserQuestion":
                marked = [Span(*found.span(1), *build.ANSWER) for found in _ANSWER.finditer(text)]
            elif block.get("is_error") and (refusal := _REFUSAL.match(text)):
                marked = [Span(*refusal.span(1), *build.STEER)]
            yield build.result(call_id, text, created, block.get("is_error"), marked)


def _whole(path: Path, text: str) -> str:
    """Return a result's whole text: large output is in a file, and the record has a preview."""
    if named := _SAVED_OUTPUT.match(text):
        folder = next(
            (d.parent for d in path.parents if d.name == "subagents"), path.with_suffix("")
        )
        saved = folder / "tool-results" / named[1]
        if saved.is_file() and saved.stat().st_size <= MAX_MESSAGE_CHARS:
            return saved.read_text("utf-8", "replace")
    return text


def _live_records(path: Path, is_sidechain: bool, skipped: Counter[str]) -> Iterator[Json]:
    abandoned = _abandoned_lines(path, is_sidechain)
    for number, record in _distinct_records(path, is_sidechain, skipped):
        if not any(number in lines for lines in abandoned):
            yield record


def _abandoned_lines(path: Path, is_sidechain: bool) -> list[range]:
    abandoned: list[range] = []
    prompts: dict[str, int] = {}
    for number, record in _distinct_records(path, is_sidechain, None, _NO_PROMPT):
        content = inner(record, "message").get("content")
        is_prompt = record.get("type") == "user" and not record.get("isMeta") and text_of(content)
        has_results = any("tool_use_id" in block for block in objects(content))
        if is_prompt and not has_results and isinstance(parent := record.get("parentUuid"), str):
            if parent in prompts:
                abandoned.append(range(prompts[parent], number))
            prompts[parent] = number
    return abandoned


def _distinct_records(
    path: Path,
    is_sidechain: bool,
    skipped: Counter[str] | None,
    unwanted: re.Pattern[bytes] | None = None,
) -> Iterator[tuple[int, Json]]:
    """Yield each record once, although `/branch` and `/compact` append copies."""
    # A set of a million would take 100 MB.
    seen: dict[int, array[int]] = defaultdict(partial(array, "q"))
    for number, record in records(path, skipped, unwanted):
        if bool(record.get("isSidechain")) == is_sidechain:
            name = hash(str(record.get("uuid") or number))
            if name not in (bucket := seen[name % _BUCKETS]):
                bucket.append(name)
                yield number, record
