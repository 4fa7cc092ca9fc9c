"""Call a model in the background through Hermes' auxiliary routes. A call can be cancelled."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from typing import Any

from magic_hermes_governor.model import ChatModel, Completion, Usage

HISTORIAN_TASK = "mc_historian"
_AGGREGATORS = ("openrouter", "nous")  # their model names are spelled `maker/model`
_CANCEL_POLL_SECONDS = 0.1


class Cancelled(Exception):
    """Whoever asked for the call has given up on it."""


def complete(
    conversation: ChatModel,
    wanted: str | None,
    messages: list[dict[str, str]],
    cancelled: threading.Event,
    **options: Any,
) -> Completion:
    from agent.auxiliary_client import async_call_llm

    call = async_call_llm(
        HISTORIAN_TASK,
        messages=messages,
        main_runtime=conversation.runtime,
        **route(conversation, wanted),
        **options,
    )
    running: Future[Any] = asyncio.run_coroutine_threadsafe(call, _loop())
    while not wait([running], _CANCEL_POLL_SECONDS).done:
        if cancelled.is_set():
            running.cancel()
            raise Cancelled("the call was cancelled")
    response = running.result()
    choice, counts = response.choices[0], getattr(response, "usage", None)
    prompt, output = (getattr(counts, n, 0) or 0 for n in ("prompt_tokens", "completion_tokens"))
    truncated = getattr(choice, "finish_reason", None) == "length"
    return Completion(choice.message.content or "", truncated, Usage(prompt, output=output))


def route(conversation: ChatModel, wanted: str | None) -> dict[str, str]:
    """Choose the provider for a model. If Hermes has no key for it, ask the conversation's own."""
    from agent.auxiliary_client import resolve_provider_client

    if not wanted or wanted == conversation.qualified_name:
        return {}
    provider, _, name = wanted.partition("/")
    if provider == conversation.provider:
        return {"model": name}
    if name and resolve_provider_client(provider, name)[0] is not None:
        return {"provider": provider, "model": name}
    return {"model": wanted if conversation.provider in _AGGREGATORS or not name else name}


def configured_model(window: int) -> ChatModel:
    """Return the model that the next agent will get."""
    from hermes_cli.config import load_config
    from hermes_cli.runtime_provider import resolve_runtime_provider

    configured = load_config().get("model") or ""
    name = configured if isinstance(configured, str) else configured.get("default") or ""
    runtime = resolve_runtime_provider()
    fields = (runtime.get(key) or "" for key in ("provider", "api_mode", "base_url", "api_key"))
    return ChatModel(name, window, *fields)


def can_resend(conversation: ChatModel) -> bool:
    """Tell whether the conversation's own model writes its checkpoints from its own requests."""
    task = _historian_settings()
    is_other = task.get("model") not in (None, "", "auto", conversation.name) or (
        task.get("provider") not in (None, "", "auto", "main", conversation.provider)
        or task.get("base_url") not in (None, "", conversation.base_url)
    )
    # These hand a request to another program, or to several models.
    is_relayed = conversation.base_url.startswith("acp") or conversation.provider == "moa"
    return not (is_other or is_relayed)


def has_one_slot(conversation: ChatModel) -> bool:
    """Take every local server for one that answers a single request at a time."""
    from agent.model_metadata import is_local_endpoint

    return bool(is_local_endpoint(conversation.base_url))


def _historian_settings() -> dict[str, Any]:
    from hermes_cli.config import load_config

    return dict((load_config().get("auxiliary") or {}).get(HISTORIAN_TASK) or {})


def historian_window(conversation: ChatModel) -> int:
    """Return the window of the historian's model, by which Magic Context sizes its chunks."""
    from agent.model_metadata import get_model_context_length

    task = _historian_settings()
    if task.get("context_length"):
        return int(task["context_length"])
    if task.get("model") in (None, "", "auto", conversation.name):
        return conversation.window
    if task.get("base_url") or task.get("provider") not in (None, "", "auto"):
        endpoint = {name: task.get(name) or "" for name in ("base_url", "api_key", "provider")}
    else:
        endpoint = {
            name: conversation.runtime[name] for name in ("base_url", "api_key", "provider")
        }
    return int(get_model_context_length(task["model"], **endpoint))


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """Return the process's one event loop, since Hermes keeps a client for each loop."""
    loop = asyncio.new_event_loop()
    loop.set_default_executor(_DaemonThreads())
    threading.Thread(target=loop.run_forever, name="magic-hermes auxiliary", daemon=True).start()
    return loop


class _DaemonThreads(ThreadPoolExecutor):
    """An executor whose threads do not hold up exit. Some of Hermes' clients block in one."""

    def submit(self, work: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_running_or_notify_cancel()

        def run() -> None:
            try:
                future.set_result(work(*args, **kwargs))
            except Exception as error:  # noqa: BLE001  (raised again by the future)
                future.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        return future
