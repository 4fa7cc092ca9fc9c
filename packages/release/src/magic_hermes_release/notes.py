"""The text of a GitHub release: what the changelog says, and how each kind of user installs it."""

import re
from pathlib import Path

from packaging.version import Version

from .errors import ReleaseError
from .files import read_text
from .gate import Artifacts
from .pin import read_pin
from .workspace import PLUGIN

CHANGELOG = "CHANGELOG.md"

# A fenced block is matched too, so that a `## ` inside one is passed over.
_HEADING = re.compile(r"^```.*?^```|^## +\[?v?(?P<title>[^\s\]]*)[^\n]*", re.MULTILINE | re.DOTALL)
_RELATIVE_LINK = re.compile(r"\]\((?![a-z]+:|#)")
_USERS = {
    PLUGIN: ("Hermes, in a venv of your own; then run `hermes magic install`", "HERMES_PYTHON"),
    f"{PLUGIN}-store": ("A CI host that looks after the shared store", "python3"),
    f"{PLUGIN}-provenance": ("A monitor that checks a checkout's origin", "python3"),
    f"{PLUGIN}-release": ("A release engineer", "python3"),
}
_NOTES = """\
{changes}

Tested with Magic Context {pin.version} (`{pin.package}`). Accepted series: {series}.

## Install

Hermes, with its own plugin manager, which takes the default branch:

```sh
hermes plugins install {home}#packages --enable && hermes magic install
```

The other commands install this release's files. Each names every wheel of ours that it needs, as
none is on PyPI. Without pip, begin with `uv pip install --python PYTHON`.

{commands}

To verify downloaded files: `sha256sum --check --ignore-missing SHA256SUMS`.
"""


def changes_in(root: Path, version: Version) -> str:
    """Return the changelog's section for `version`. An unattended patch release needs none."""
    text = read_text(root / CHANGELOG)
    headings = [found for found in _HEADING.finditer(text) if found["title"] is not None]
    ends = [*(heading.start() for heading in headings[1:]), len(text)]
    for heading, end in zip(headings, ends, strict=False):
        if heading["title"] == str(version) and (section := text[heading.end() : end].strip()):
            return section
    if version.micro:
        return "A maintenance release."
    raise ReleaseError(f"{CHANGELOG} says nothing under `## {version}`: write that, and push it")


def release_notes(repository: str, artifacts: Artifacts) -> str:
    home, tag = f"https://github.com/{repository}", f"v{artifacts.version}"
    workspace, commands = artifacts.workspace, []
    for name, (user, python) in _USERS.items():
        if name in workspace.packages:
            wheels = map(artifacts.wheel, workspace.needed_by(name))
            urls = (f"{home}/releases/download/{tag}/{wheel.name}" for wheel in wheels)
            command = " \\\n  ".join([f"{python} -m pip install", *urls])
            commands.append(f"{user}:\n\n```sh\n{command}\n```")
    pin, changes = read_pin(workspace.root), changes_in(workspace.root, artifacts.version)
    return _NOTES.format(
        changes=_RELATIVE_LINK.sub(f"]({home}/blob/{tag}/", changes),
        pin=pin,
        series=", ".join(pin.accepted_series),
        home=home,
        commands="\n\n".join(commands),
    )
