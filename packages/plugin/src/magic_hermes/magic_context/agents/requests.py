"""Answer upstream's request for an agent: with one model call, or with a Hermes child."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

import magic_hermes_bridge as bridge
from magic_hermes_governor.errors import ToolError, describe
from magic_hermes_governor.model import ChatModel, Usage
from magic_hermes_governor.providers import portable_schema
from magic_hermes_governor.secrets import mask

from .file_tools import Project, file_tools
from .runner import AgentRunner, ChildError, Job, JobTool

_ERROR_CHARS = 200


def is_single_call(request: bridge.ChildRequest) -> bool:
    """Tell whether one model call will do. The historian has its whole input in the prompt."""
    return request.role == "historian" or not request.tool_names


def run(runner: AgentRunner, request: bridge.ChildRequest, model: ChatModel) -> bridge.ChildResult:
    return (_complete if is_single_call(request) else _run_agent)(runner, request, model)


def failed(request: bridge.ChildRequest, failure: str) -> str:
    """Word a failure so that upstream, which decides by the wording, does the right thing next.

    The Dreamer keeps a task due after an abort; after other errors it skips to the next date. The
    historian retries at once on a status such as 500, as Hermes has done already, but not if
    authentication is mentioned.
    """
    if request.role == "historian":
        return f"{failure}. Check the model's name, its provider and your authentication"
    return f"aborted: {failure}" if request.role == "dreamer" else failure


def _complete(
    runner: AgentRunner, request: bridge.ChildRequest, model: ChatModel
) -> bridge.ChildResult:
    wanted = None if request.model == model.qualified_name else request.model
    messages = [
        {"role": "system", "content": request.system_prompt},
        {"role": "user", "content": request.prompt},
    ]
    options = {"temperature": request.temperature, "max_tokens": request.max_output_tokens}
    try:
        text, truncated, usage = runner.complete(
            model, wanted, messages, request.cancelled, **options
        )
    except Exception as error:  # noqa: BLE001  (whatever a provider's client raises)
        return bridge.ChildResult(error=_model_failure(error))
    return bridge.ChildResult(text, None, truncated, usage=_usage(usage))


def _run_agent(
    runner: AgentRunner, request: bridge.ChildRequest, model: ChatModel
) -> bridge.ChildResult:
    tools = [
        JobTool(
            each.name,
            each.description,
            portable_schema(each.parameters),
            partial(_call, request, each.name),
        )
        for each in request.tools
    ]
    private = [*runner.private_paths(), bridge.user_config_path()]
    tools += file_tools(Project(request.cwd, private), request.tool_names)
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
        failure = failed(request, _model_failure(error))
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


def _model_failure(error: Exception) -> str:
    """Describe a failure in the provider's words only. The rest may quote the request."""
    body = getattr(error, "body", None)
    details = body.get("error", body) if isinstance(body, Mapping) else body
    said = details.get("message") if isinstance(details, Mapping) else details
    words = " ".join(mask(str(said or "")).split())[:_ERROR_CHARS].rstrip(".")
    parts = (describe(error), getattr(error, "status_code", None), words)
    return f"the model call failed ({': '.join(str(part) for part in parts if part)})"


def _usage(usage: Usage) -> bridge.PiUsage:
    uncached = max(usage.prompt - usage.cache_read - usage.cache_write, 0)
    return bridge.PiUsage(uncached, usage.output, usage.cache_read, usage.cache_write)
