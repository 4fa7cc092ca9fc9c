"""`python -m magic_hermes.provenance`: the provenance checker, in a full install."""

import sys

from magic_hermes_provenance import EXPECTED_ORIGIN
from magic_hermes_provenance.cli import main

__all__ = ["EXPECTED_ORIGIN", "main"]

if __name__ == "__main__":
    sys.exit(main())
