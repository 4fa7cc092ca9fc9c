from hypothesis import given, settings
from hypothesis import strategies as st

from magic_hermes_bridge._framing import BATCH_BYTES, Decoder, batches, encode


@settings(deadline=None, database=None)
@given(st.lists(st.tuples(st.binary(), st.text())), st.integers(1, 50))
def test_frames_survive_any_junk_and_any_split(pairs, size):
    stream = b"".join(junk + b"\n" + encode({"text": text}) for junk, text in pairs)
    decoder = Decoder()
    pieces = (stream[start : start + size] for start in range(0, len(stream), size))
    texts = [frame["text"] for piece in pieces for frame in decoder.feed(piece)]
    assert texts == [text for _, text in pairs]


def test_an_overlong_or_broken_line_is_skipped():
    decoder = Decoder(limit=40)
    long = encode({"text": "x" * 100})
    pieces = [long[:60], long[60:], b'{"bridge":1,"cut\n', encode({"ok": True})]
    assert [frame for piece in pieces for frame in decoder.feed(piece)] == [
        {"bridge": 1, "ok": True}
    ]


def test_batches_are_bounded_but_hold_at_least_one_item():
    small, large = {"text": "x" * (BATCH_BYTES // 3)}, {"text": "x" * BATCH_BYTES * 2}
    assert [len(batch) for batch in batches([small] * 3 + [large, small])] == [2, 1, 1, 1]
