import pytest

from magic_hermes_bridge import HistoryRewound, Pool

from .support import eventually, parts, prose, query, text_of

pytestmark = pytest.mark.upstream


def continue_in_fork(chat, name="fork"):
    chat.session = chat.session.fork(name)


def assert_note_was_inherited(chat):
    copies_notes = chat.session.runtime.copy.series != "0.33"
    assert ("retry limit" in chat.tool("ctx_note", action="read").text) == copies_notes


def test_a_rewind_in_the_tail_needs_no_fork(real):
    chat = real()
    chat.turns(3)
    chat.turn("Use the abandoned approach.")
    del chat.branch[-2:]
    assert "abandoned" not in text_of(chat.turn("Use the chosen approach."))


def test_a_rewind_of_indexed_messages_leaves_none_in_search(real):
    def indexed(word):
        return query("SELECT 1 FROM message_history_fts WHERE content MATCH ?", word)

    with Pool(quiet_seconds=0) as pool:
        chat = real(pool=pool)
        for text in ("Hello.", "Use the abandoned approach."):
            chat.user(text)
            chat.assistant(parts("Done."))
        chat.turn("Go on.")
        eventually(lambda: indexed("abandoned"))
        del chat.branch[2:]
        with pytest.raises(HistoryRewound):
            chat.ask("Use the chosen approach.")
        continue_in_fork(chat)
        chat.turns(8)
        eventually(lambda: indexed("chosen"))
        assert chat.compact().progressed
        chat.ask("Sum up.")
        assert "ordinal=" not in chat.tool("ctx_search", query="abandoned").text
        assert "ordinal=3 " in chat.tool("ctx_search", query="chosen").text


def test_a_fork_at_the_tip_keeps_summaries_and_notes(real):
    chat = real()
    chat.turns(8)
    chat.tool("ctx_note", action="write", content="Revisit the retry limit.")
    chat.compact()
    before = chat.turn("Sum up.")
    calls = len(chat.host.requests)
    continue_in_fork(chat)
    after = chat.ask("Try another way.")
    assert after.summarised_through == before.summarised_through
    assert "Summary 1-" in text_of(after)
    assert "survey0 " not in text_of(after)
    assert len(chat.host.requests) == calls
    assert_note_was_inherited(chat)


@pytest.mark.parametrize("restart", [False, True])
def test_a_rewind_into_a_summary_continues_in_a_fork(real, pool, restart):
    chat = real()
    chat.remember("Tabs are forbidden.")
    chat.turns(8, "early")
    chat.tool("ctx_note", action="write", content="Revisit the retry limit.")
    early = chat.compact().summarised_through
    chat.turns(8, "late")
    chat.compact()
    chat.turn("Sum up.")
    kept, lost = query("SELECT title FROM compartments ORDER BY sequence")
    del chat.branch[20:]
    if restart:
        pool.close()
    with pytest.raises(HistoryRewound):
        chat.ask("Try another way.")
    with pytest.raises(HistoryRewound):
        chat.tool("ctx_search", query="late5")
    continue_in_fork(chat)
    render = chat.render()
    text = text_of(render)
    assert render.summarised_through == early
    assert kept[0] in text
    assert lost[0] not in text
    assert prose("late0") in text
    assert prose("late1") in text
    assert "late2" not in text
    assert "Tabs are forbidden." in text
    assert_note_was_inherited(chat)


def test_a_rewind_to_dropped_text_brings_it_back_in_a_fork(real, configure):
    configure(protected_tags=1)
    chat = real()
    for text in ("The first request.", "The second.", "The third."):
        chat.turn(text)
    chat.tool("ctx_reduce", drop="1")
    chat.command("ctx-flush")
    assert "first request" not in text_of(chat.turn("The fourth."))
    del chat.branch[2:]
    with pytest.raises(HistoryRewound):
        chat.ask("Again.")
    continue_in_fork(chat)
    assert "The first request." in text_of(chat.render())


def test_compacting_drains_a_backlog_that_one_wrapup_does_not(real):
    chat = real()
    for number in range(300):
        chat.user(prose(f"import{number}", 30))
        chat.assistant(parts("Done."))
    assert chat.compact(keep=10).summarised_through in {entry.id for entry in chat.branch[-14:]}
