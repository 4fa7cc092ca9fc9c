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


class LiveBackend:
    """The backend of a running Hermes, which follows what Pi and OpenCode do to the machine.

    They update their copies and migrate the shared store at any time. A fault in a sidecar is no
    such change, and never switches the backend.
    """

    def __init__(self, settings: Settings, runner: AgentRunner) -> None:
        self._settings, self._runner = settings, runner
        if settings.backend != "embedded":
            with suppress(bridge.Unavailable):  # `choose_runtime` reports it
                if bridge.find_copies():
                    bridge.probe_wal()
        self._verdict = self._current_verdict()
        self._load()

    def review(self) -> None:
        """Load another backend if the copy to run has changed, or can no longer be used."""
        if (verdict := self._current_verdict()) not in (None, self._verdict):
            self._verdict = verdict
            self._load()

    def _current_verdict(self) -> bridge.Runtime | str | None:
        """Return the runtime, or why it must not run, or None if that is no reason to change."""
        if self._settings.backend == "embedded":
            return None
        try:
            with logged("starting `certify`", OSError):
                bridge.certify_in_background()
            return bridge.find_runtime()
        except (bridge.StoreUnusable, bridge.UnsupportedVersion) as error:
            return error.reason
        except bridge.Unavailable:
            return None

    def _load(self) -> None:
        notices: list[str] = []
        factory: BackendFactory = EmbeddedFactory()
        if runtime := choose_runtime(self._settings, notices.append):
            from ..magic_context.backend import MagicContextFactory
            from ..magic_context.backup import adopt_restored_store

            adopt_restored_store(notices.append)
            try:
                factory = MagicContextFactory(runtime, self._runner)
            except bridge.Unavailable as error:
                runtime = None
                _report(error, self._settings, notices.append)
        self.runtime, self.factory, self.notices = runtime, factory, notices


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
