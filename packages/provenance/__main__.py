"""`python3 packages/provenance`: the check, from a checkout with nothing installed."""

import runpy
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).with_name("src")))
sys.dont_write_bytecode = True
runpy.run_module("magic_hermes_provenance")
