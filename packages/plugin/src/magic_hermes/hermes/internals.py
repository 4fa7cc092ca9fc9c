"""What we need from Hermes beyond its plugin API. Each does without where a host differs."""

from __future__ import annotations

import os
import sys
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any

from magic_hermes_governor.model import Model

from .tags import StreamedTags

FOLDERS_AT_START = (os.environ.get("TERMINAL_CWD", ""), os.environ.get("MESSAGING_CWD", ""))


def is_background_review() -> bool:
    """A review runs under its parent's session id, and replays its parent's history."""
    provenance = sys.modules.get("tools.skill_provenance")
    return bool(provenance and provenance.is_background_review())


def is_one_shot() -> bool:
    """`hermes -z` and `hermes chat -q` exit after their turn, taking background work with them."""
    options = {word.partition("=")[0] for word in sys.argv[1:]}
    asks_once = "chat" in options and bool(options & {"-q", "--query"})  # a gateway's -q is quiet
    return asks_once or "-z" in options or "hermes_cli.oneshot" in sys.modules


def sees_images(provider: str, model: str) -> bool:
    with suppress(ImportError):
        from agent.image_routing import _lookup_supports_vision
        from hermes_cli.config import load_config

        return bool(_lookup_supports_vision(provider, model, load_config()))
    return False


def session_variable(name: str) -> str:
    from gateway.session_context import get_session_env

    return str(get_session_env(name) or "")


def session_folder() -> str:
    """The folder that the host has pinned for the session which is running now, if any."""
    with suppress(ImportError):
        from agent.runtime_cwd import _session_cwd_override

        return str(_session_cwd_override())
    return ""


def configured_folder() -> str:
    from hermes_cli.config import load_config

    return str((load_config().get("terminal") or {}).get("cwd") or "")


def runs_gateway() -> bool:
    running = getattr(sys.modules.get("gateway.run"), "_gateway_runner_ref", None)
    return running is not None and running() is not None


def cron_job(job_id: str) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The job, and the chats to which it delivers."""
    from cron.jobs import get_job
    from cron.scheduler import _resolve_delivery_targets

    if job := get_job(job_id):
        return job, _resolve_delivery_targets(job)
    # It was removed as it started, and is delivered all the same.
    platform, chat = (
        session_variable(f"HERMES_CRON_AUTO_DELIVER_{name}") for name in ("PLATFORM", "CHAT_ID")
    )
    return {}, [{"platform": platform, "chat_id": chat}] if platform else []


def typing_session() -> tuple[str, str] | None:
    """The id of the session in which a command is being typed, and its folder if it has its own."""
    for frame in _frames():
        if frame.f_globals.get("__name__") == "tui_gateway.server" and "params" in frame.f_locals:
            window = frame.f_globals["_sessions"].get(frame.f_locals["params"].get("session_id"))
            if window:
                session = getattr(window.get("agent"), "session_id", "") or window["session_key"]
                return session, window.get("cwd") or ""
        elif terminal := _terminal_in(frame):
            return terminal.session_id, ""
    return None


@contextmanager
def catching_ctrl_c() -> Iterator[Callable[[], bool]]:
    """Have the terminal treat the command under way as a turn. Yields a test that takes a press."""
    terminal = next(filter(None, map(_terminal_in, _frames())), None)
    agent = getattr(terminal, "agent", None)
    if terminal is None or agent is None or getattr(terminal, "_agent_running", True):
        yield lambda: bool(getattr(terminal, "_should_exit", False))
        return

    def take_press() -> bool:
        if is_pressed := bool(agent.is_interrupted):
            agent.clear_interrupt()  # or it would end the next turn
        return is_pressed

    was_read_only = getattr(terminal, "_command_running", False)
    terminal._agent_running = terminal._command_running = True
    try:
        yield take_press
    finally:
        terminal._agent_running, terminal._command_running = False, was_read_only
        take_press()


def _terminal_in(frame: FrameType) -> Any:
    return frame.f_locals.get("self") if frame.f_code.co_name == "process_command" else None


def configured_model(window: int) -> Model:
    """The one that the next agent will get."""
    from hermes_cli.config import load_config
    from hermes_cli.runtime_provider import resolve_runtime_provider

    configured = load_config().get("model") or ""
    name = configured if isinstance(configured, str) else configured.get("default") or ""
    runtime = resolve_runtime_provider()
    route = (runtime.get(key) or "" for key in ("provider", "api_mode", "base_url", "api_key"))
    return Model(name, window, *route)


def parent_session(session_db: Any, session: str) -> tuple[str, float]:
    """Its id, and when this session began."""
    row = (session_db.get_session(session) if session_db is not None else None) or {}
    return str(row.get("parent_session_id") or ""), float(row.get("started_at") or 0)


def calling_agent(engine: object) -> Any:
    """The agent that is binding this engine. Only it can show a warning or filter the stream."""
    for frame in _frames():
        for name in ("agent", "self"):
            candidate = frame.f_locals.get(name)
            if getattr(candidate, "__dict__", {}).get("context_compressor") is engine:
                return candidate
    return None


def _frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame
        frame = frame.f_back


def strip_streamed_tags(agent: Any) -> None:
    scrubber = getattr(agent, "_stream_context_scrubber", None)
    if scrubber is not None and not isinstance(scrubber, _TagScrubber):
        agent._stream_context_scrubber = _TagScrubber(scrubber)


def fit_closing_summary(agent: Any, fit: Callable[[list[Any]], list[Any]]) -> None:
    """At its iteration limit Hermes sends the whole transcript, and appends the exchange to it."""
    summarise = getattr(type(agent), "_handle_max_iterations", None)
    owner = weakref.ref(agent)

    def summarise_fitted(messages: list[Any], *arguments: Any, **options: Any) -> Any:
        assert summarise
        fitted = list(fit(messages))
        count = len(fitted)
        try:
            return summarise(owner(), fitted, *arguments, **options)
        finally:
            messages += fitted[count:]

    if summarise:
        agent._handle_max_iterations = summarise_fitted


class _TagScrubber:
    """Hermes' own filter on streamed text, with ours behind it."""

    def __init__(self, inner: Any) -> None:
        self._inner = inner
        self._tags = StreamedTags()

    def feed(self, text: str) -> str:
        return self._tags.feed(self._inner.feed(text))

    def flush(self) -> str:
        return self._tags.feed(self._inner.flush()) + self._tags.flush()

    def reset(self) -> None:
        self._inner.reset()
        self._tags.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)
