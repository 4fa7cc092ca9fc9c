"""One Hermes Agent conversation that never fills up and never forgets.

Hermes imports this at every start, and the command line runs without Hermes, so each name is
loaded when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .hermes.engine import MagicContextEngine
    from .provider import MagicContextMemoryProvider

    __version__: str

__all__ = ["MagicContextEngine", "MagicContextMemoryProvider", "__version__"]

_MODULES = {"MagicContextEngine": ".hermes.engine", "MagicContextMemoryProvider": ".provider"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return import_module("importlib.metadata").version("magic-hermes")
        if name in _MODULES:
            return getattr(import_module(_MODULES[name], __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
