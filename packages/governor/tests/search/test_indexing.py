"""Vectors and word forms: how they are made, found, and removed."""

import json
import re
import threading
import time
import zlib

import pytest

from magic_hermes_governor.erasure import Pruning
from magic_hermes_governor.errors import ModelUnavailable
from magic_hermes_governor.journal import index
from magic_hermes_governor.journal.backfill import reindex
from magic_hermes_governor.journal.database import Journal
from magic_hermes_governor.journal.facts import Facts
from magic_hermes_governor.message import Message
from magic_hermes_governor.search import vectors
from magic_hermes_governor.search.indexer import BackgroundIndexer, index_steps
from magic_hermes_governor.search.meaning import Meaning, SearchOptions
from magic_hermes_governor.search.search import search
from testbed.chat import KEY

from ..fixtures import format_1_journal
from .support import find, hold, ordinals, small_talk, tool_use

FACT, QUESTION = "Peanuts close my throat", "Groundnuts shut which windpipe?"
SAME = {"groundnuts": "peanuts", "shut": "close", "windpipe": "throat", "which": "my"}


class ScriptedModel:
    """A bag of words that knows four synonyms."""

    def __init__(self, name="scripted"):
        self.name, self.read, self.is_down = name, [], False

    def embed(self, texts, *, urgent=False):
        if self.is_down:
            raise ModelUnavailable("it is down")
        self.read += texts
        vectors = [[0.0] * 200 for _ in texts]
        for vector, text in zip(vectors, texts, strict=True):
            for word in re.findall(r"\w+", text.lower()):
                vector[zlib.crc32((self.name + SAME.get(word, word)).encode()) % 200] += 1
        return vectors


@pytest.fixture
def journal(tmp_path):
    return Journal.open(tmp_path / "magic-hermes" / "journal.db")


def indexed(journal, model=None):
    model = model or ScriptedModel()
    options = SearchOptions(meaning=Meaning(lambda: model, waits=True))
    list(index_steps(journal, options.meaning))
    return options


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize("unasked", [False, True])
def test_messages_and_memories_are_found_in_other_words(journal, unasked):
    messages = hold(journal, *small_talk(20), FACT, *small_talk(20))
    Facts(journal, "memory", "here").write(FACT)
    assert find(messages, QUESTION, unasked=unasked) == []
    options = indexed(journal)
    hits = find(messages, QUESTION, options=options, unasked=unasked)[:2]
    assert [(hit.source, hit.text, hit.found_by) for hit in hits] == [
        ("memory", FACT, "meaning"),
        ("message", FACT, "meaning"),
    ]
    assert find(messages, "Plan Lisbon holidays", options=options, unasked=unasked) == []


def test_an_english_model_is_not_asked_about_another_language(journal):
    model = ScriptedModel()
    options = indexed(journal, model)
    for question in ("Где мои ключи от машины?", "Wo ist mein Schlüssel?", "我的钥匙在哪里"):
        search(hold(journal, FACT), question, options=options)
        assert question not in model.read


def test_vectors_keep_to_the_scope_and_go_with_their_conversation(journal):
    hold(journal, FACT, session="elsewhere", scope="another")
    hold(journal, FACT, session="theirs", owner="telegram:2")
    hold(journal, FACT, session="mine")
    messages, options = hold(journal, "hello"), indexed(journal)
    assert [hit.session for hit in search(messages, QUESTION, options=options)] == ["mine"]
    Pruning(journal, ["mine"]).apply(journal)
    assert search(messages, QUESTION, options=options) == []
    assert journal.query("SELECT count(*) FROM vectors") == [(3,)]


def test_a_message_that_changes_while_the_model_reads_it_gets_no_vector(journal):
    hold(journal, FACT)
    vectors.adopt(journal, "m")
    vectors.save(journal, "m", [(1, b"its body before an erasure", [vectors.Piece(0, b"", b"")])])
    assert (vectors.waiting(journal), vectors.of_messages(journal, [1])) == ([1], [])


def test_no_model_is_shown_a_secret(journal):
    messages, model = hold(journal, f"{'a ' * 240}{KEY}"), ScriptedModel()
    search(messages, f"what is {KEY}", options=indexed(journal, model))
    assert "a1B2c3D4" not in " ".join(model.read)


def test_embedding_resumes_where_it_was_killed_and_restarts_for_another_model(journal):
    messages = hold(journal, FACT, *small_talk(39))
    killed = SearchOptions(meaning=Meaning(ScriptedModel, waits=True))
    next(index_steps(journal, killed.meaning))
    assert killed.progress(journal) == "by words and by meaning (16 of 40 messages embedded)"
    assert ordinals(messages, "peanuts", options=killed)[0] == 1
    for model, left in ((ScriptedModel(), 23), (ScriptedModel("another"), 39)):
        options = indexed(journal, model)
        assert sum("The build" in text for text in model.read) == left
        assert ordinals(messages, QUESTION, options=options)[0] == 1


def test_words_serve_when_the_model_fails(journal):
    messages, model = hold(journal, FACT), ScriptedModel()
    options = indexed(journal, model)
    model.is_down = True
    assert ordinals(messages, "peanuts", options=options) == [1]
    assert options.progress(journal) == "by words; not by meaning: it is down"


def test_no_search_waits_for_the_model_and_later_messages_are_embedded_too(journal):
    loaded = threading.Event()
    meaning = Meaning(lambda: loaded.wait(30) and ScriptedModel(), waits=False)
    options, indexer = SearchOptions(meaning=meaning), BackgroundIndexer(journal.path, meaning)
    indexer.start()
    messages = hold(journal, "hello")
    assert ordinals(messages, "hello", options=options) == [1]
    assert options.progress(journal).endswith("the model is loading")
    loaded.set()
    eventually(lambda: "1 of 1" in options.progress(journal))
    hold(journal, FACT, session="later")
    eventually(lambda: search(messages, QUESTION, options=options))
    indexer.stop()


def test_an_older_journal_is_searched_as_before_until_its_word_forms_are_in(journal, monkeypatch):
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(index, "variants", lambda _: [])
        messages = hold(journal, "Die Straße", "Η Αθήνα", "Ёлка")
    journal.query("INSERT INTO reindexing SELECT id FROM messages")
    assert (ordinals(messages, "Straße"), ordinals(messages, "STRASSE")) == ([1], [])
    with journal.transaction() as db:
        reindex(db, seconds=0)
        index.remove(db, 2, Message("assistant", "Η Αθήνα"))
        db.execute("UPDATE messages SET indexed = 0 WHERE id = 2")
    assert "1 messages are still to be indexed" in SearchOptions().progress(journal)
    list(index_steps(journal, None))
    assert [ordinals(messages, word) for word in ("STRASSE", "Αθήνα", "елка")] == [[1], [], [3]]
    Pruning(journal, ["chat"]).apply(journal)
    assert journal.query("SELECT term FROM passage_words") == []


@pytest.mark.parametrize("is_reindexed", [False, True])
def test_json_inside_json_that_an_older_journal_indexed_is_redone(
    journal, monkeypatch, is_reindexed
):
    output = json.dumps({"result": json.dumps({"title": "накладная"})})
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(index, "inner_json_decoded", str)
        messages = hold(journal, "Look it up.", *tool_use(output))
    journal.query("INSERT INTO reindexing SELECT id FROM messages")
    if is_reindexed:
        list(index_steps(journal, None))
    assert ordinals(messages, "накладная") == ([3] if is_reindexed else [])
    Pruning(journal, ["chat"]).apply(journal)
    assert journal.query("SELECT term FROM passage_words") == []


def test_the_indexer_leaves_the_upgrade_of_a_journal_to_the_conversation(tmp_path):
    path = format_1_journal(tmp_path)
    before, meaning = path.read_bytes(), Meaning(ScriptedModel, waits=False)
    indexer = BackgroundIndexer(path, meaning)
    indexer.start()
    eventually(lambda: meaning.space)
    indexer.stop()
    assert path.read_bytes() == before
    journal = Journal.open(path)
    assert SearchOptions().progress(journal).startswith("by words;")
    done, total = vectors.progress(journal, indexed(journal).meaning.space.name)
    assert done == total > 0
