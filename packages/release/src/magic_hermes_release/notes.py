"""The text of a GitHub release."""

from .deploy import DEFAULT_VENV
from .gate import Artifacts
from .pin import read_pin

_NOTES = """\
Tested with Magic Context {pin.version} (`{pin.package}`). Accepted series: {series}.

## Install

Into Hermes' own environment, with uv:

```sh
uv pip install --python {venv}/bin/python \\
  "git+{home}@{tag}#subdirectory=packages/plugin"
```

Or with pip. Name every wheel, since none of them is on PyPI:

```sh
{venv}/bin/python -m pip install \\
  {wheels}
```

Then set it up:

```sh
{venv}/bin/magic-hermes install
```

To verify downloaded files: `sha256sum --check --ignore-missing SHA256SUMS`.
"""


def release_notes(repository: str, artifacts: Artifacts) -> str:
    home, tag = f"https://github.com/{repository}", f"v{artifacts.version}"
    pin = read_pin(artifacts.workspace.root)
    wheels = map(artifacts.wheel, artifacts.workspace.needed_by_plugin())
    return _NOTES.format(
        pin=pin,
        series=", ".join(pin.accepted_series),
        venv=DEFAULT_VENV,
        home=home,
        tag=tag,
        wheels=" \\\n  ".join(f"{home}/releases/download/{tag}/{wheel.name}" for wheel in wheels),
    )
