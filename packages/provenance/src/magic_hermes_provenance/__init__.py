"""Check and repair the origin of a git checkout."""

from ._check import EXPECTED_ORIGIN, check
from ._repair import repair
from ._report import Facet, RepairLog, Report, Write

__all__ = ["EXPECTED_ORIGIN", "Facet", "RepairLog", "Report", "Write", "check", "repair"]
