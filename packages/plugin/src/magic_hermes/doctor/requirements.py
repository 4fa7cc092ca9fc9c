"""Find what a wheel that was installed with `--no-deps` lacks. This imports no other wheel."""

from __future__ import annotations

import re
from importlib import metadata


def missing_requirements(wheel: str = "magic-hermes") -> list[str]:
    """Return `wheel` if it is not installed, or else the missing requirements of our wheels."""
    try:
        found = metadata.distribution(wheel)
    except metadata.PackageNotFoundError:
        return [wheel]
    if not wheel.startswith("magic-hermes"):
        return []
    needs = (re.split(r"[^\w.-]", line)[0] for line in found.requires or () if ";" not in line)
    return sorted({name for need in needs for name in missing_requirements(need)})
