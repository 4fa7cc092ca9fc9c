"""Reach what Hermes' plugin API does not offer. No other module touches its private members.

A function does without a member that the installed Hermes lacks. 0.19 is the oldest that we run on.
"""

from __future__ import annotations

import os
import sys
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache
from importlib import import_module
from types import FrameType, SimpleNamespace
from typing import Any, NamedTuple

from magic_hermes_governor.attribution import hermes
from magic_hermes_governor.model import Completion, Usage

FOLDERS_AT_START = (os.environ.get("TERMINAL_CWD", ""), os.environ.get("MESSAGING_CWD", ""))
STORED_MARK = "_db_persisted"
"""The key that Hermes sets on a message once it has stored it."""


# The process


@cache
def engine_has(method: str) -> bool:
    """Tell whether this Hermes calls that method of a context engine."""
    from agent.context_engine import ContextEngine

    return hasattr(ContextEngine, method)


def _member(module: str, name: str, default: Any = None) -> Any:
    try:
        return getattr(import_module(module), name, default)
    except ImportError:
        return default


@cache
def adopt_hermes_constants() -> None:
    """Tell the governor what this Hermes calls its tools, and how it marks its own messages."""
    hermes.adopt(
        _member("model_tools", "_LEGACY_TOOL_ALIASES", {}),
        _member("agent.conversation_compression", "_SYNTHETIC_USER_FLAGS", ()),
        _member("agent.conversation_compression", "_SYNTHETIC_USER_PREFIXES", ()),
    )


def is_background_review() -> bool:
    """Tell whether this is a review, which replays its parent's history under its parent's id."""
    provenance = sys.modules.get("tools.skill_provenance")
    return bool(provenance and provenance.is_background_review())


def is_one_shot() -> bool:
    """Tell whether Hermes exits after one turn, as `hermes -z` and `hermes chat -q` do."""
    options = {word.partition("=")[0] for word in sys.argv[1:]}
    asks_once = "chat" in options and bool(options & {"-q", "--query"})  # a gateway's -q is quiet
    return asks_once or "-z" in options or "hermes_cli.oneshot" in sys.modules


def runs_gateway() -> bool:
    running = getattr(sys.modules.get("gateway.run"), "_gateway_runner_ref", None)
    return running is not None and running() is not None


def sees_images(provider: str, model: str) -> bool:
    with suppress(ImportError):
        from agent.image_routing import _lookup_supports_vision
        from hermes_cli.config import load_config

        return bool(_lookup_supports_vision(provider, model, load_config()))
    return False


def cache_ttl(agent: Any) -> str:
    """Return the lifetime that an agent asks of Anthropic's cache: `5m` or `1h`."""
    return str(getattr(agent, "_cache_ttl", ""))


def configured_folder() -> str:
    from hermes_cli.config import load_config

    return str((load_config().get("terminal") or {}).get("cwd") or "")


def cron_job(job_id: str) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Return a scheduled job, and the chats to which it delivers."""
    from cron.jobs import get_job
    from cron.scheduler import _resolve_delivery_targets

    if job := get_job(job_id):
        return job, _resolve_delivery_targets(job)
    # It was removed as it started, and is delivered all the same.
    platform, chat = (
        session_variable(f"HERMES_CRON_AUTO_DELIVER_{name}") for name in ("PLATFORM", "CHAT_ID")
    )
    return {}, [{"platform": platform, "chat_id": chat}] if platform else []


def wrap_tool_lines(describe: Callable[[str, Any], str]) -> None:
    """Show a finished tool call in the terminal as `describe` words it, unless that is empty."""
    display: Any = sys.modules.get("agent.display")
    theirs = getattr(display, "_get_cute_tool_message", None)
    if theirs is None or theirs.__module__ == __name__:
        return

    def line(name: str, arguments: Any, duration: float, result: Any = None, **more: Any) -> Any:
        if not (said := describe(name, arguments)):
            return theirs(name, arguments, duration, result=result, **more)
        _, failure = display._detect_tool_failure(name, result)
        return f"{display.get_skin_tool_prefix()} 🧠 {said}  {duration:.1f}s{failure}"

    display._get_cute_tool_message = line


def replace_summariser(compressor: Any, summarise: Callable[[str, int], str]) -> None:
    """Have Hermes' own compressor call `summarise` with its model's input and length in tokens."""

    def generate(turns: list[dict[str, Any]], *_: Any, **__: Any) -> Any:
        text = compressor._serialize_for_summary(turns)
        length = compressor._compute_summary_budget(turns)
        return compressor._with_summary_prefix(summarise(text, length))

    compressor._generate_summary = generate


# The session that is running


def session_variable(name: str) -> str:
    from gateway.session_context import get_session_env

    return str(get_session_env(name) or "")


def session_folder() -> str:
    """Return the folder that Hermes has pinned for the running session, if any."""
    older = _member("agent.runtime_cwd", "_session_cwd_override", str)
    return str(_member("agent.runtime_cwd", "scoped_session_cwd", older)())


def task_folder(session: str) -> str:
    """Return the folder that the desktop app or an editor has given a session's tools, if any."""
    resolve = getattr(sys.modules.get("tools.terminal_tool"), "resolve_task_overrides", None)
    return str(resolve(session).get("cwd") or "") if resolve else ""


def parent_session(session_db: Any, session: str) -> tuple[str, float]:
    """Return the id of a session's parent, and the time at which the session began."""
    row = (session_db.get_session(session) if session_db is not None else None) or {}
    return str(row.get("parent_session_id") or ""), float(row.get("started_at") or 0)


def forget_reads(task_id: str, session: str) -> None:
    """Do what Hermes does after its own compaction, so that no tool answers "unchanged".

    That answer points to a file, a skill or a screenshot which may have been folded away.
    """
    if reset := _member("agent.conversation_compression", "_reset_read_dedup_caches"):
        reset(task_id, session_id=session)
        return
    for module, name in (
        ("file_tools", "reset_file_dedup"),
        ("skills_tool", "reset_skill_view_dedup"),
    ):
        if reset := _member(f"tools.{module}", name):
            reset(task_id)


def file_text(path: str, task_id: str) -> str:
    """Read a file where the session's tools would, on any terminal backend. It may not exist."""
    files = _member("tools.file_tools", "_get_file_ops")
    return str(files(task_id or "default").read_file_raw(path).content or "") if files else ""


def typing_session() -> tuple[str, str] | None:
    """Return the id of the session in which a command is typed, and its own folder if any."""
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
    """Have the terminal treat the running command as a turn. Yield a function to take a press."""
    # A newer Hermes runs /compress on a worker, so the terminal may be on another thread's stack.
    frames = (frame for top in sys._current_frames().values() for frame in _frames(top))
    terminal = next(filter(None, map(_terminal_in, frames)), None)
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


def _frames(top: FrameType | None = None) -> Iterator[FrameType]:
    frame: FrameType | None = top or sys._getframe(1)
    while frame is not None:
        yield frame
        frame = frame.f_back


# An agent


class GatewayIdentity(NamedTuple):
    """The person and chat for which the gateway built an agent. All are empty in the terminal."""

    user_id: str
    user_name: str
    chat_id: str
    chat_type: str
    gateway_session_key: str


def gateway_identity(agent: Any) -> GatewayIdentity:
    values = (getattr(agent, f"_{name}", None) for name in GatewayIdentity._fields)
    return GatewayIdentity(*(str(value or "") for value in values))


def calling_agent(engine: object) -> Any:
    """Return the agent that is binding this engine, which Hermes does not pass to it."""
    for frame in _frames():
        for name in ("agent", "self"):
            candidate = frame.f_locals.get(name)
            if getattr(candidate, "__dict__", {}).get("context_compressor") is engine:
                return candidate
    return None


def show_warning(agent: Any, text: str) -> None:
    if warn := getattr(agent, "_emit_warning", None):
        warn(text)


def show_recall(agent: Any, provider: str) -> None:
    """Show Hermes' line for what that memory provider recalled, if this Hermes has such a line.

    Hermes shows it only for text that it stores with the user's message, which ours never is.
    """
    manager = getattr(agent, "_memory_manager", None)
    describe = getattr(manager, "describe_recall", None)
    if manager and describe and manager.get_provider(provider) and (line := describe()):
        agent._emit_status(line)


def edit_system_prompt(agent: Any, edit: Callable[[str], str]) -> None:
    if prompt := getattr(agent, "_cached_system_prompt", None):
        agent._cached_system_prompt = edit(prompt)


def stop_server_side_compaction(agent: Any) -> None:
    """Keep the provider from replacing the start of a request with a summary that we cannot read.

    It would hide what a fold keeps, hold erased text, and make the reported usage meaningless.
    """
    if getattr(agent, "codex_responses_native_compaction", False):
        agent.codex_responses_native_compaction = False


def wrap_stream_filter(agent: Any, wrapper: type[Any]) -> None:
    """Wrap the filter through which an agent streams its reply, unless that is done already."""
    scrubber = getattr(agent, "_stream_context_scrubber", None)
    if scrubber is not None and not isinstance(scrubber, wrapper):
        agent._stream_context_scrubber = wrapper(scrubber)


def fit_closing_summary(agent: Any, fit: Callable[[list[Any]], list[Any]]) -> None:
    """Fit the request that Hermes sends at its iteration limit, which passes no middleware."""
    summarise = getattr(type(agent), "_handle_max_iterations", None)
    owner = weakref.ref(agent)

    def summarise_fitted(messages: list[Any], *arguments: Any, **options: Any) -> Any:
        assert summarise
        fitted = list(fit(messages))
        count = len(fitted)
        try:
            return summarise(owner(), fitted, *arguments, **options)
        finally:
            messages += fitted[count:]  # Hermes appends the exchange to the list that it is given

    if summarise:
        agent._handle_max_iterations = summarise_fitted


def confine(agent: Any, tools: set[str], system_prompt: str) -> None:
    """Leave a child agent only these tools and this prompt, and keep it from printing."""
    # In a kanban worker, or once an MCP server has connected, Hermes adds tools unasked.
    agent.tools = [tool for tool in agent.tools if tool["function"]["name"] in tools]
    agent.valid_tool_names = tools
    agent._skip_mcp_refresh = True
    # Hermes appends the AGENTS.md beside any path in a call's arguments, even a refused one.
    agent._subdirectory_hints = SimpleNamespace(check_tool_call=_nothing)
    agent._cached_system_prompt = system_prompt  # in place of Hermes' persona
    agent._dump_api_request_debug = _nothing  # writes a failed request among the sessions
    agent._print_fn = _nothing
    agent.suppress_status_output = True
    agent.tool_delay = 0
    stop_server_side_compaction(agent)


def send_request(agent: Any, request: dict[str, Any]) -> Completion:
    """Send one request through an agent's client, past its loop, its retries and its tools."""
    from agent.usage_pricing import normalize_usage

    transport, request = agent._get_transport(), dict(request)  # Bedrock's client pops keys
    if agent.api_mode == "codex_responses":
        is_github = agent._is_copilot_url()
        request = transport.preflight_kwargs(
            request, allow_stream=False, is_github_responses=is_github
        )
    response = agent._interruptible_streaming_api_call(request)
    reply = transport.normalize_response(response)
    used = normalize_usage(
        getattr(response, "usage", None), provider=agent.provider, api_mode=agent.api_mode
    )
    counts = (used.prompt_tokens, used.cache_read_tokens, used.cache_write_tokens)
    usage = Usage(*counts, used.output_tokens)
    return Completion(reply.content or "", reply.finish_reason == "length", usage)


def keeping_session_id(is_building_child: Callable[[], bool]) -> AbstractContextManager[None]:
    """Keep the process-wide HERMES_SESSION_ID, which building a child agent would overwrite."""
    try:
        from agent.delegation_context import delegated_child_context
    except ImportError:
        _guard_session_id(is_building_child)
        return nullcontext()
    context: AbstractContextManager[None] = delegated_child_context()
    return context


@cache
def _guard_session_id(is_building_child: Callable[[], bool]) -> None:
    """Patch Hermes 0.19. Restoring the variable afterwards would leave it wrong for a second."""
    from gateway import session_context

    publish = session_context.set_current_session_id

    def set_current_session_id(session_id: str) -> None:
        if not is_building_child():
            publish(session_id)

    session_context.set_current_session_id = set_current_session_id


def _nothing(*_: Any, **__: Any) -> None:
    return None
