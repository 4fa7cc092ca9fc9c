"""Word a scripted call as a model would for the Hermes that asks, whichever release that is."""

from __future__ import annotations

import json
from dataclasses import replace

from magic_hermes_governor.attribution.hermes import DISPATCHER, TOOL_NAMES

from .exchange import Call, Reply, Request

_NEW_NAMES = {old: new for new, old in TOOL_NAMES.items()}


def with_offered_tools(request: Request, reply: Reply) -> Reply:
    """Send a call through the dispatcher if the request offers that in place of the tool."""
    offered = json.dumps(request.tools) if reply.calls else ""

    def reworded(call: Call) -> Call:
        if f'"name": "{call.name}"' in offered or f'"name": "{DISPATCHER}"' not in offered:
            return call
        arguments = {"name": _NEW_NAMES.get(call.name, call.name), "arguments": call.arguments}
        return replace(call, name=DISPATCHER, arguments=arguments)

    return replace(reply, calls=[*map(reworded, reply.calls)])
