"""Upstream makes memories of what its agents write, so credentials are masked on the way back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import magic_hermes_bridge as bridge
from magic_hermes_governor.redaction import mask

from .host import HermesHost


class MaskingHost(HermesHost):
    def run_child(self, request: bridge.ChildRequest) -> bridge.ChildResult:
        def call_tool(name: str, arguments: Mapping[str, Any]) -> bridge.ToolResult:
            return request.call_tool(name, with_content_masked(arguments))

        result = super().run_child(replace(request, call_tool=call_tool))
        return replace(result, text=mask(result.text))


def with_content_masked(arguments: Mapping[str, Any]) -> Mapping[str, Any]:
    """`content` is what ctx_memory and ctx_note save."""
    content = arguments.get("content")
    return {**arguments, "content": mask(content)} if isinstance(content, str) else arguments
