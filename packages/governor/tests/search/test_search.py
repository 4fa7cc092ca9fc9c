import json
from datetime import datetime, timezone
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from magic_hermes_governor.journal.database import Journal
from magic_hermes_governor.journal.facts import Facts
from magic_hermes_governor.search import postings
from magic_hermes_governor.search.expand import expand, pages
from magic_hermes_governor.search.search import search
from testbed.bench.search import word_forms
from testbed.chat import KEY
from testbed.viewers import viewing

from .support import find, hold, ordinals, small_talk, tool_use


@pytest.fixture
def journal():
    return Journal.in_memory()


def test_a_fact_in_80_kb_of_output_comes_first_with_its_line_and_page(journal):
    lines = [f"{n}| build step {n} has the id {n * 7}" for n in range(2_400)]
    fact = "The build id of the kalomi service is 9f31c2."
    lines[1_900] = fact
    output = tool_use(json.dumps({"content": "\n".join(lines)}))
    messages = hold(
        journal, *small_talk(41), *output, "Done.", "What about the build id?", "No idea."
    )
    first = search(messages, "kalomi build id")[0]
    assert (first.ordinal, first.role, first.text) == (43, "tool", fact)
    assert first.page > 1
    assert fact in pages(expand(messages, first.ref))[first.page - 1]


@pytest.mark.parametrize(
    ("line", "query"),
    [
        ("edit src/app/user_store.py next", "app/user_store.py"),
        ("edit app/user_store.py next", "/srv/src/app/user_store.py"),
        ("MAX_RETRY_COUNT = 5", "max_retry_count"),
        ("call getUserById first", "getUser"),
        ("请注意青龙集群的端口编号是8443不要改动。", "青龙集群的端口"),
        ("設定ファイルを読み込んでから接続を開く。", "設定ファイル"),
        ("猫が好きです", "猫"),
        ("데이터베이스를 백업했습니다", "데이터베이스"),
        ("เซิร์ฟเวอร์ล่มเมื่อคืน", "เซิร์ฟเวอร์"),
        ("Сервер перезапущен", "СЕРВЕР"),
        ("सर्वर बंद है", "सर्वर"),
        ("The café in Zürich", "cafe zurich"),
        ("I bought a kayak", "buy"),
        ("to be or not to be", '"to be or not to be"'),
        ("the quota is near", 'quota NEAR( "x AND -y* OR ^z: {a}'),
        ("a NUL\0and a lone \ud83d surrogate", "surrogate\0\ud83d"),
    ],
)
def test_text_of_any_kind_is_found(journal, line, query):
    messages = hold(journal, "Read it.", *tool_use(f"first line\n{line}\nlast line"), "Done.")
    first = search(messages, query)[0]
    assert (first.ordinal, first.text) == (3, line)


RECORD = json.dumps({"path": "C:\\new", "note": "Zürich\nsecond накладная 17"})


@pytest.mark.parametrize(
    "inner",
    [
        RECORD,
        f"Found 2:\n{RECORD}\n{RECORD}",
        RECORD[:-4],
        json.dumps([{"text": RECORD}]),
        json.dumps(list(json.loads(RECORD).values()), indent=2),
    ],
)
def test_json_inside_json_is_found_as_the_text_that_it_stands_for(journal, inner):
    result = json.dumps({"result": "filler\n" * 9_000 + inner}, ensure_ascii=False)
    output = f'<untrusted_tool_result source="mcp_crm">\n{result}\n</untrusted_tool_result>'
    messages = hold(journal, "Look it up.", *tool_use(output))
    for word in ("накладная", "Zürich", "second", "new"):
        [hit] = search(messages, word)
        assert word in hit.text
    assert search(messages, "накладная")[0].page == len(pages(output)) > 1


def test_escapes_in_source_code_are_quoted_as_they_are(journal):
    line = r'print("walrus\ntusks \u00e9")'
    [hit] = search(hold(journal, "Read it.", *tool_use(json.dumps({"content": line}))), "walrus")
    assert hit.text == f"content: {line}"


@cache
def one_message():
    return hold(Journal.in_memory(), "may 猫 AND 2019")


@settings(max_examples=100, deadline=None, database=None)
@given(st.text(st.characters(exclude_categories=())) | st.text('"*^:-() ANDOR0129may\ue000猫'))
def test_no_query_is_an_error(query):
    assert set(ordinals(one_message(), query)) <= {1}


def test_an_answer_is_found_through_its_question_and_ranks_behind_it(journal):
    talk = small_talk(10)
    messages = hold(
        journal, *talk, "Which database do we use for billing?", "The usual one.", *talk
    )
    assert ordinals(messages, "billing database")[:2] == [11, 12]
    assert ordinals(messages, "billing") == [11]


@pytest.mark.parametrize("form", ["name", "{}: ", "[8 May, 13:56] {}: ", "[{}] "])
def test_a_question_about_someone_prefers_what_they_said(journal, form):
    def by(name, text):
        if form == "name":
            return {"role": "user", "name": name, "content": text}
        return {"role": "user", "content": form.format(name) + text}

    between = [by(name, "so it goes") for name in ("Ann", "Bo") * 3]
    messages = hold(journal, by("Ann", "my dog is old"), *between, by("Bo", "Ann, my dog is young"))
    assert ordinals(messages, "Ann's dog")[0] == 1
    assert ordinals(messages, "Bo's dog")[0] == 8


@pytest.mark.parametrize(
    "when", ["in March 2024", "on 5 March, 2024", "Mar 5th 2024", "2024-03-05"]
)
def test_a_date_prefers_what_was_said_then(journal, when):
    stamps = [datetime(2024, month, 6, tzinfo=timezone.utc).timestamp() for month in range(1, 9)]
    said = [{"role": "user", "content": "deployed it", "timestamp": stamp} for stamp in stamps]
    assert ordinals(hold(journal, *said), f"what was deployed {when}?")[0] == 3


def test_nothing_comes_from_beyond_the_reach(journal):
    hold(journal, "walrus tusks?", "in another scope", session="a", scope="elsewhere")
    hold(journal, "walrus tusks?", "of another user", session="b", owner="telegram:2")
    hold(journal, "walrus tusks?", "earlier", session="c")
    messages = hold(journal, "walrus tusks?", "now")
    assert [hit.session for hit in search(messages, "walrus tusks")] == ["chat", "c", "chat", "c"]
    alone = viewing(journal, "here", "chat", extent="conversation")
    assert {hit.session for hit in search(alone, "walrus tusks")} == {"chat"}


def test_what_is_skipped_or_echoed_is_not_found(journal):
    echo = tool_use("walrus tusks", tool="ctx_search", call_id="c2")
    messages = hold(journal, "walrus tusks?", *echo, *tool_use("walrus"), "Done.")
    question = search(messages, "walrus tusks")[0]
    assert ordinals(messages, "walrus tusks", skip={question.ref}) == [5, 6]


def test_memories_come_first_but_leave_room_for_messages(journal):
    messages = hold(journal, *["the port is open"] * 9)
    memories = Facts(journal, "memory", "here")
    for text in ("port one", "the staging port is 8443", "port two", "port three"):
        memories.write(text)
    hits = search(messages, "staging port", limit=6)
    assert [hit.source for hit in hits] == ["memory"] * 2 + ["message"] * 4
    assert hits[0].text == "the staging port is 8443"


def test_relevance_tells_a_match_from_a_word_in_common(journal):
    messages = hold(journal, *small_talk(30), "The staging database listens on port 5433.")
    assert search(messages, "Which port does the staging database use?")[0].relevance >= 0.6
    for unrelated in ("Plan a trip to a port in Norway", "Write a poem about a postal service"):
        assert 0 < max(hit.relevance for hit in search(messages, unrelated)) < 0.6


def test_in_a_large_journal_an_old_fact_still_gains_from_its_common_words(journal, monkeypatch):
    monkeypatch.setattr(postings, "_FEW_MESSAGES", 50)
    for name, value in {"_FIRST_LOOK": 20, "_BUDGET": 30}.items():
        monkeypatch.setattr(postings, name, value)
    decoys = ["kalomi is a name", "so it is", "is it", "yes"] * 3
    messages = hold(journal, "the service that we build is kalomi", *decoys, *small_talk(200))
    assert ordinals(messages, "kalomi build service")[0] == 1
    assert len(search(messages, "build service")) == 10


def test_a_scope_is_searched_across_what_others_said_in_between(journal):
    hold(journal, "the first build", session="a")
    hold(journal, *small_talk(40), session="b", scope="elsewhere")
    messages = hold(journal, "the second build")
    assert [hit.session for hit in search(messages, "build")] == ["chat", "a"]


def test_every_form_of_a_word_finds_the_other():
    assert word_forms.failures() == []


def test_memories_of_any_backend_are_matched_in_their_other_forms_too(journal):
    kept_elsewhere = Facts(Journal.in_memory(), "memory", "")
    texts = ("Сервер стоит в Москве", "Der Zahnarzttermin ist am Freitag", "We deployed it")
    memories = [kept_elsewhere.write(text) for text in texts]
    for memory, query in zip(memories, ("москва", "Termin", "deploying"), strict=True):
        hits = search(hold(journal, "hello"), query, memories=memories)
        assert [(hit.ref, hit.text) for hit in hits] == [(memory.ref, memory.content)]


def test_a_synonym_is_found_behind_the_word_itself(journal):
    messages = hold(journal, "I deleted it", *small_talk(9), "I removed it")
    assert ordinals(messages, "delete") == [1, 11]


def test_what_was_said_comes_before_tool_traffic_however_many_tools_ran(journal):
    reads = [m for n in range(60) for m in tool_use("billing database url", call_id=f"c{n}")]
    messages = hold(journal, "Which database suits billing?", *reads, "Postgres, by far.")
    assert set(ordinals(messages, "Which database did we choose for billing?")[:2]) == {1, 122}


@pytest.mark.parametrize(
    "query",
    ["Cannot find module left-pad", "src/pad_utils.ts", "TS2307", "where did TS2307 come from?"],
)
def test_an_exact_error_path_or_code_finds_its_output_first(journal, query):
    output = tool_use("src/pad_utils.ts: error TS2307: Cannot find module 'left-pad'")
    talk = ["I cannot find the module for pad utils, where does it come from?", "It is left out."]
    messages = hold(journal, *talk * 3, *output, "I mended src/pad_utils.ts.")
    assert ordinals(messages, query)[0] == 8


@pytest.mark.parametrize("origin", ["cron", "delegated"])
def test_unattended_runs_have_their_own_label_and_come_after_people(journal, origin):
    hold(journal, "Invoices are archived in the vault.", session="decision")
    for run in range(12):
        said = ("Check where invoices are archived", "Invoices archived: 3. Invoices are fine.")
        hold(journal, *said, session=f"run{run}", origin=origin)
    messages = hold(journal, "hello")
    for unasked in (False, True):
        hits = find(messages, "Where are the invoices archived?", unasked=unasked)
        assert [hit.label for hit in hits] == ["user"] + [origin] * 9


@pytest.mark.parametrize("before", [0, 1_170, 5_000])
def test_a_secret_is_masked_outside_its_conversation_wherever_a_passage_ends(journal, before):
    own = hold(journal, f"{'a ' * (before // 2)}deploy {KEY} walrus", session="earlier")
    for query in ("walrus", "deploy"):
        [hit] = search(hold(journal, "hello"), query)
        assert query in hit.text
        assert "a1B2c3D4" not in hit.text
    assert "a1B2c3D4" in search(own, "walrus")[0].text


def test_a_damaged_message_costs_a_search_only_itself(journal):
    messages = hold(journal, "walrus one", "walrus two", "walrus three", session="earlier")
    journal.query("UPDATE messages SET body = x'00ff' WHERE id = 2")
    assert sorted(ordinals(messages, "walrus tusks")) == [1, 3]


def test_the_words_that_ask_need_not_be_in_the_answer(journal):
    messages = hold(journal, "The nursery pickup is at 16:00 on weekdays.")
    assert ordinals(messages, "What time is the nursery pickup?", unasked=True) == [1]
