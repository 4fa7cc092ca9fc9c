"""The root's build backend. Without one, `pip install .` would install an empty `unknown-0.0.0`."""

from typing import NoReturn

_MESSAGE = """\
The root of this repository is not a package. Install the wheel that you need, with its siblings:

  magic-hermes             pip install ./packages/bridge ./packages/governor \
./packages/provenance ./packages/store ./packages/plugin
  magic-hermes-store       pip install ./packages/bridge ./packages/store
  magic-hermes-provenance  pip install ./packages/provenance
  magic-hermes-release     pip install ./packages/release

To put it into Hermes, run `tools/install`. To work on it, run `tools/dev test`."""


def build_wheel(*_: object, **__: object) -> NoReturn:
    raise SystemExit(_MESSAGE)


build_editable = build_sdist = build_wheel
