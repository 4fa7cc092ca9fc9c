import re
import time

import pytest

from testbed.chat import Chat
from testbed.turns import DAY, imported, project

from .support import bare, recap

pytestmark = pytest.mark.usefixtures(project.__name__)


def test_a_timeline_ends_with_what_is_current():
    start = time.time() - 40 * DAY
    imported("a", [("user", "Fix the billing. Bill visits on Tuesday.")], start)
    said = [("user", "Bill now visits on Thursday."), ("assistant", "Noted.")]
    imported("b", [*said, ("user", "No wait, make that Friday.")], start + DAY)
    imported("c", [("user", "Rewrite the billing code.")], start + 2 * DAY)
    Chat().remember("Bill is vegan.")

    timeline, _, current = bare(recap(about="bill")).partition("Current · bill\n")

    assert re.findall("^- .*", timeline, re.MULTILINE) == [
        "- Said: Bill visits on Tuesday.",
        "- Said: Bill now visits on Thursday.",
        "- Then: No wait, make that Friday.",
        "- Memory: #1 saved: Bill is vegan.",
    ]
    assert current.splitlines() == [
        "- Memory: #1 Bill is vegan.",
        "- Last said: Bill now visits on Thursday.",
        "- Then: No wait, make that Friday.",
    ]


@pytest.mark.parametrize("name", ["田中", "José", "jose", "src/a_b.py", 'C++ "x'])
def test_any_name_has_a_timeline(name):
    Chat().say('明日田中さんに会う。 José edits src/a_b.py in C++ "x.')
    assert "- Last said: " in recap(about=name)


def test_a_corrected_statement_is_marked():
    chat = Chat()
    chat.say("Staging listens on port 5433.")
    chat.remember("Staging listens on port 5433.")
    chat.say("Staging moved to port 6432.")
    chat.tool("ctx_memory", action="update", ids=[1], content="Staging listens on port 6432.")
    timeline, _, current = recap(about="staging").partition("Current")
    assert "Said: Staging listens on port 5433. (corrected since)" in timeline
    assert "6432" in bare(current) and "5433" not in bare(current)
