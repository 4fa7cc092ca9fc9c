"""Answer upstream's request for an agent: with one model call, or with a Hermes child."""

from __future__ import annotations

import time
from collections.abc import Mapping
from functools import partial
from typing import Any

import magic_hermes_bridge as bridge
from magic_hermes_governor.errors import ToolError, describe
from magic_hermes_governor.model import Model, Usage

from . import file_tools, project_files
from .job import Job, Tool
from .runner import AgentRunner, ChildError

_BACKOFF_SECONDS = (15, 60, 300, 900)


class AgentRequests:
    def __init__(self, runner: AgentRunner) -> None:
        self._runner = runner
        self._failing: dict[tuple[str, str | None], tuple[int, float]] = {}
        """For each role and model: its failures in a row, and until when it is left alone."""

    def run(self, request: bridge.ChildRequest, model: Model) -> bridge.ChildResult:
        # The historian names tools, but has its whole input in the prompt.
        if request.role == "historian" or not request.tool_names:
            return self._complete(request, model)
        return _run_agent(self._runner, request, model)

    def _complete(self, request: bridge.ChildRequest, model: Model) -> bridge.ChildResult:
        wanted = None if request.model == model.qualified_name else request.model
        route = (request.role, wanted)
        failures, backoff_until = self._failing.get(route, (0, 0.0))
        if time.monotonic() < backoff_until:
            return bridge.ChildResult(error=_passing(request, "a failing model is given a rest"))
        messages = [
            {"role": "system", "content": request.system_prompt},
            {"role": "user", "content": request.prompt},
        ]
        options = {"temperature": request.temperature, "max_tokens": request.max_output_tokens}
        try:
            text, truncated, usage = self._runner.complete(
                model, wanted, messages, request.cancelled, **options
            )
        except Exception as error:  # noqa: BLE001  (whatever a provider's client raises)
            rest = _BACKOFF_SECONDS[min(failures, len(_BACKOFF_SECONDS) - 1)]
            self._failing[route] = (failures + 1, time.monotonic() + rest)
            return bridge.ChildResult(error=_model_failure(request, error))
        self._failing.pop(route, None)
        return bridge.ChildResult(text, None, truncated, usage=_usage(usage))


def _run_agent(
    runner: AgentRunner, request: bridge.ChildRequest, model: Model
) -> bridge.ChildResult:
    tools = [
        Tool(each.name, each.description, each.parameters, partial(_call, request, each.name))
        for each in request.tools
    ]
    private = [*runner.private_paths(), bridge.user_config_path()]
    tools += file_tools.file_tools(project_files.Project(request.cwd, private), request.tool_names)
    limits = runner.job_limits
    job = Job(
        request.system_prompt, request.prompt, tools, *limits, request.cancelled, request.thinking
    )
    text, failure = "", None
    try:
        text = runner.run_agent(job, model, request.model)
    except ChildError as error:
        failure = str(error)
    except Exception as error:  # noqa: BLE001  (whatever Hermes or a provider's client raises)
        failure = _model_failure(request, error)
    calls = [
        bridge.ChildToolCall(call.name, call.arguments, bridge.ToolResult(call.result, call.failed))
        for call in job.calls
    ]
    return bridge.ChildResult(text, failure, tool_calls=calls, usage=_usage(job.usage))


def _call(request: bridge.ChildRequest, name: str, arguments: Mapping[str, Any]) -> str:
    try:
        result = request.call_tool(name, arguments)
    except bridge.BridgeError as error:
        raise ToolError(f"{error} It is not known whether the call took effect.") from error
    if result.is_error:
        raise ToolError(result.text)
    return result.text


def _model_failure(request: bridge.ChildRequest, error: Exception) -> str:
    # Hermes has retried already; a status code here would make upstream retry at once as well.
    return _passing(request, f"the model call failed ({describe(error)})")


def _passing(request: bridge.ChildRequest, failure: str) -> str:
    """The Dreamer keeps a task due after an abort; after other errors it skips to the next date."""
    return f"aborted: {failure}" if request.role == "dreamer" else failure


def _usage(usage: Usage) -> bridge.Usage:
    uncached = max(usage.prompt - usage.cache_read - usage.cache_write, 0)
    return bridge.Usage(uncached, usage.output, usage.cache_read, usage.cache_write)
