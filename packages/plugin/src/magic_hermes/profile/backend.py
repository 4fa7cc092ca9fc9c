"""Which backend a profile runs on."""

from __future__ import annotations

from collections.abc import Callable

import magic_hermes_bridge as bridge
from magic_hermes_governor.conversation import EmbeddedFactory
from magic_hermes_governor.conversation.backend import BackendFactory

from ..hermes.fail_open import logger
from .settings import Settings

_ABSENT = (bridge.NodeMissing, bridge.UpstreamMissing, bridge.UpstreamDisabled)


def choose_backend(settings: Settings, notify: Callable[[str], None]) -> BackendFactory:
    """Magic Context wherever it is installed. A fault in it later is no reason to change."""
    if settings.backend == "embedded":
        return EmbeddedFactory()
    try:
        runtime = bridge.find_runtime()
        from ..magic_context import MagicContextFactory

        return MagicContextFactory(runtime)
    except bridge.Unavailable as error:
        is_expected = settings.backend == "auto" and isinstance(error, _ABSENT)
        (logger.info if is_expected else notify)(f"using the embedded backend. {error}")
        return EmbeddedFactory()
