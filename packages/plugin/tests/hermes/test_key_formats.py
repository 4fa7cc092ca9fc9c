"""Hermes' redactor is not there for a shell without Hermes, so we list its key formats too."""

import re

import pytest
from agent import redact

from magic_hermes_governor.secrets import MASK, mask

RANDOM = "q7Zr" + "4Tm9Xb2Lk8Vd" * 4
PREFIXES = [
    re.match(r"(?:[\w-]|\\\.)*", each)[0].replace("\\", "") for each in redact._PREFIX_PATTERNS
]
KEYS = [key for prefix in PREFIXES if redact._PREFIX_RE.fullmatch(key := prefix + RANDOM)]


@pytest.mark.parametrize("key", KEYS, ids=lambda key: key.removesuffix(RANDOM))
def test_every_key_that_hermes_masks_is_masked(key):
    assert mask(f"use {key} here") == f"use {MASK} here"
