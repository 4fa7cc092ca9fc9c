"""What we need from Hermes beyond its plugin API. Each does without where a host differs."""

from __future__ import annotations

import sys
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from .tags import StreamedTags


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


def working_directory() -> Path:
    from agent.runtime_cwd import resolve_agent_cwd

    try:
        return Path(resolve_agent_cwd())
    except OSError:  # it was deleted
        return Path.home()


def parent_session(session_db: Any, session: str) -> str:
    row = session_db.get_session(session) if session_db is not None else None
    return str((row or {}).get("parent_session_id") or "")


def calling_agent(engine: object) -> Any:
    """The agent that is binding this engine. Only it can show a warning or filter the stream."""
    frame: Any = sys._getframe(1)
    while frame is not None:
        for name in ("agent", "self"):
            candidate = frame.f_locals.get(name)
            if getattr(candidate, "__dict__", {}).get("context_compressor") is engine:
                return candidate
        frame = frame.f_back
    return None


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
