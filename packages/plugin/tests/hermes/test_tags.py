from hypothesis import given, settings
from hypothesis import strategies as st

from magic_hermes.hermes.replies import StreamedTags, strip_tags


def test_tags_go_and_section_signs_stay():
    assert strip_tags("§41§ See § 12 and §§ 3-4, as §7§ said.") == "See § 12 and §§ 3-4, as said."


@settings(derandomize=True, database=None, deadline=None, max_examples=500)
@given(st.lists(st.text("§1 a", max_size=4), max_size=6))
def test_a_stream_is_stripped_as_the_whole_reply_is(pieces):
    stream = StreamedTags()
    assert "".join(map(stream.feed, pieces)) + stream.flush() == strip_tags("".join(pieces))
