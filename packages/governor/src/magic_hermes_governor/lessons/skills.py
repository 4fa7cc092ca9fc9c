"""The host's skills: a folder for each, with a SKILL.md."""

from __future__ import annotations

import json
from pathlib import Path

from ..errors import ToolError
from ..files import replace_file
from .proposal import Proposal

_FILE = "SKILL.md"


def skill_names(skills: Path) -> set[str]:
    """Some are sorted into categories."""
    return {path.parent.name for depth in ("*", "*/*") for path in skills.glob(f"{depth}/{_FILE}")}


def write_skill(skills: Path, proposal: Proposal) -> Path:
    """Without its evidence: everyone who talks to the profile can be shown a skill."""
    if "!`" in proposal.text:
        raise ToolError("Hermes may run what follows !` each time it loads a skill; edit that out")
    fields = {"name": proposal.name, "description": proposal.description}
    # A JSON string is a YAML one.
    head = [f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in fields.items()]
    path = skills / proposal.name / _FILE
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    replace_file(path, ["\n".join(["---", *head, "---", "", proposal.text, ""]).encode()])
    return path
