"""How a citation is spelled: `m` and 12 hex digits, or a fact's kind, number and wording."""

from __future__ import annotations

import re

MESSAGE_REF = re.compile(r"m[0-9a-f]{12}")
MESSAGE_REF_START = re.compile(r"m[0-9a-f]{1,12}")
FACT_REF = re.compile(r"(?P<kind>memory|note)(?P<id>\d{1,18})-[0-9a-f]{4}")
