"""Which backend a profile runs on."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress

import magic_hermes_bridge as bridge
from magic_hermes_governor.conversation import BackendFactory, EmbeddedFactory
from magic_hermes_governor.fail_open import logged, logger

from ..magic_context.agents.runner import AgentRunner
from .settings import Settings

_ABSENT = (bridge.NodeMissing, bridge.UpstreamMissing, bridge.UpstreamDisabled)
_SWITCHED_OFF = re.compile(rb"""enabled["']?\s*:\s*false""")


def choose_runtime(settings: Settings, notify: Callable[[str], None]) -> bridge.Runtime | None:
    """Return Magic Context if it is installed, and None for the embedded backend."""
    if settings.backend == "embedded":
        return None
    try:
        runtime = bridge.find_runtime()
        if _may_be_switched_off():
            with logged(
                "asking whether Magic Context is on",
                bridge.SidecarError,
                bridge.StoreRefused,
                bridge.UpstreamError,
            ):
                bridge.list_commands(runtime)  # on a throwaway store; raises if it is
    except bridge.Unavailable as error:
        _report(error, settings, notify)
        return None
    return runtime


def load_backend(
    settings: Settings, runner: AgentRunner, notify: Callable[[str], None]
) -> BackendFactory:
    """Load the backend. It is kept once it has loaded, even if it fails later."""
    if runtime := choose_runtime(settings, notify):
        from ..magic_context.backend import MagicContextFactory
        from ..magic_context.backup import adopt_restored_store

        adopt_restored_store(notify)
        try:
            return MagicContextFactory(runtime, runner)
        except bridge.Unavailable as error:
            _report(error, settings, notify)
    return EmbeddedFactory()


def _report(error: bridge.Unavailable, settings: Settings, notify: Callable[[str], None]) -> None:
    is_expected = settings.backend == "auto" and isinstance(error, _ABSENT)
    (logger.info if is_expected else notify)(f"using the embedded backend. {error}")


def _may_be_switched_off() -> bool:
    """Tell whether it is worth asking upstream if it is switched off, which leaves a cache file."""
    config = bridge.user_config_path()
    for path in (config, config.with_suffix(".json")):
        with suppress(OSError):
            return bool(_SWITCHED_OFF.search(path.read_bytes()))
    return False
