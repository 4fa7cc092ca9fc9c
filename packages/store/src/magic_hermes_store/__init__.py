"""Inspect, migrate, back up and guard the shared Magic Context store.

Each name is loaded when it is first used, so that the program can say which wheel it lacks.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._backup import Backup, backup
    from ._errors import StoreError
    from ._guard import RETIRES_AT_UPSTREAM, GuardStatus, guard_status
    from ._historian import HistorianFailure, historian_failures, partial_successes
    from ._spot_check import spot_check
    from ._store import Integrity, check_integrity, locate_store, store_lane
    from .reader import HistorianState, StoredFact, StoredMemory, StoreReader

__all__ = [
    "RETIRES_AT_UPSTREAM",
    "Backup",
    "GuardStatus",
    "HistorianFailure",
    "HistorianState",
    "Integrity",
    "StoreError",
    "StoreReader",
    "StoredFact",
    "StoredMemory",
    "backup",
    "check_integrity",
    "guard_status",
    "historian_failures",
    "locate_store",
    "partial_successes",
    "spot_check",
    "store_lane",
]

_MODULES = ("_errors", "reader", "_store", "_historian", "_guard", "_backup", "_spot_check")

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        modules = (import_module(f".{module}", __name__) for module in _MODULES)
        return next(getattr(module, name) for module in modules if hasattr(module, name))
