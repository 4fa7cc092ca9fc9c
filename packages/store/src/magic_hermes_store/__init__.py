"""Inspect, migrate, back up and guard the shared Magic Context store."""

from ._backup import Backup, backup
from ._errors import StoreError
from ._guard import RETIRES_AT_UPSTREAM, GuardStatus, guard_status
from ._historian import HistorianFailure, historian_failures, partial_successes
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
    "store_lane",
]
