"""`python -m magic_hermes.provenance`: the provenance checker, in a full install."""

import sys

from magic_hermes_provenance.cli import main

__all__ = ["main"]

if __name__ == "__main__":
    sys.exit(main())
