"""Magic Context when tool output fills the window faster than it can be summarised."""

from collections import Counter

import pytest

from testbed.hermes import Hermes
from testbed.summariser import summarise, unavailable

from ..support import fold_causes, reading

pytestmark = pytest.mark.upstream


def prose(home, name, lines):
    """100 tokens a line. Our estimate of `source_file` is far above this provider's count."""
    path = home.project / f"{name}.txt"
    path.write_text(f"{name}.\n" + f"{'The parser reads one more line of text. ' * 10}\n" * lines)
    return path


def test_upstream_makes_room_for_results_that_would_pass_the_window(magic):
    magic.configure({"magic_hermes": {"auto_reduce": False}})  # or the window would never fill
    magic.provider.auxiliary = unavailable
    with Hermes(magic) as hermes:
        for n in range(8):
            before = hermes.say("Read on.", reading(prose(magic, f"Page {n}", 67))).requests[-1]
        files = [prose(magic, f"Part {n}", 125) for n in range(2)]
        after = hermes.say("Read these.", reading(*files), "Done.").requests[-1]
    assert before.tokens + sum(m.tokens for m in after.messages[-2:]) > 0.9 * magic.provider.window
    assert all(f"Part {n}." in after.text for n in range(2))
    assert "[dropped §" in after.text
    assert "window" not in fold_causes(magic)


def test_a_request_waits_for_one_summary_at_most(magic):
    passes_begun = Counter()

    def slowly(request):
        passes_begun[len(magic.provider.requests)] += 1
        return summarise(request, seconds=1)

    magic.provider.auxiliary = slowly
    with Hermes(magic) as hermes:
        for number in range(200):  # no request waits, so a quick machine needs many
            if len(passes_begun) > 2:
                break
            points = " ".join(f"Topic {number} has point {n} to settle." for n in range(2000))
            assert not hermes.say(f"Topic {number}?", points).failed
    assert len(passes_begun) > 2
    assert max(passes_begun.values()) == 1
    assert magic.provider.rejected == []
