"""Whether Magic Context can run on this machine. Asking starts no sidecar and opens no store."""

from __future__ import annotations

import magic_hermes_bridge as bridge

__all__ = ["runtime_available", "runtime_unavailable_reason"]


def runtime_available() -> bool:
    return runtime_unavailable_reason() is None


def runtime_unavailable_reason() -> str | None:
    """What is missing and how to get it, or None when nothing is."""
    try:
        bridge.find_runtime()
    except bridge.BridgeError as error:
        return str(error)
    return None
