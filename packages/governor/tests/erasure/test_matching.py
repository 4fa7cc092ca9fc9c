import base64
import html
import json
import re
import unicodedata
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from magic_hermes_governor.erasure.target import Target
from magic_hermes_governor.journal.erased import MARK, Eraser
from magic_hermes_governor.journal.patterns import Pattern
from magic_hermes_governor.message import from_chat


def eraser(text):
    return Target.of_text(text).eraser


ADDRESS = "14 Rue de l'Église, Saint-Malo"


@given(st.text("xyZ", min_size=4, max_size=5), st.lists(st.text("xyZ ,", max_size=9), max_size=4))
def test_it_does_what_replacing_a_word_would(secret, around):
    text = secret.join(around)
    assert eraser(secret).text(text) == re.sub(rf"\b{secret}\b", MARK, text)


@pytest.mark.parametrize(
    ("secret", "text"),
    [
        ("Anna", "Johanna, Annabel, Savannah, Annäherung and Anna\u0308"),
        ("Anna", "I gave Ann a book."),
        ("Anna", json.dumps("Jöanna and Annaïs")),
        ("Анна", "Жанна"),
        ("राम नाम", "आराम नाम"),
        ("cafe", "café"),
        ("4821", "commit 9f4821c, port 48210, 3.4821 and 4821.50, 48 21"),
        ("$4821", "4821"),
        ("10.0.0.1", "10.0.0.12 and 110.0.0.1"),
        ("192.168.10.110", "192.168.101.10"),
        ("Anna Lindqvist", "Johanna Lindqvist"),
    ],
)
def test_other_words_and_numbers_stay(secret, text):
    assert eraser(secret).text(text) is text


@pytest.mark.parametrize(
    ("secret", "text"),
    [
        ("Anna", "{}'s _{}_ {}@example.com /home/{}/ 我是{}的 \x1b[31m{}\x1b[0m x%20{}&amp;{}"),
        ("4821", 'PIN {}. 7,{},9 pin={} "a\\n{}|b"'),
        ("nancy", "C:\\Users\\{}\\x"),
        ("紫色水獭", "密码是{}吗"),
        ("김민수씨", "오늘{}가"),
        ("Tr0ub(dor&3xyz!", 'PASSWORD="{}"'),
        ("!@#$%^", "a{}b"),
    ],
)
def test_a_whole_word_goes_whatever_is_beside_it(secret, text):
    assert eraser(secret).text(text.replace("{}", secret)) == text.replace("{}", MARK)


@pytest.mark.parametrize(
    "written",
    [
        "14 Rue de\nl'Église,\n    Saint-Malo",
        "14 Rue de l'Église\r\n> Saint-Malo",
        "14 Rue de l'Église,\n   12|Saint-Malo",
        "14\xa0Rue de l’Église, Saint‑\u200bMalo",
        "14 **Rue de l'Eglise**<br>Saint Malo",
        unicodedata.normalize("NFD", ADDRESS).upper(),
        json.dumps(json.dumps(ADDRESS.replace(", ", ",\n\t"))[1:-1])[1:-1],
        quote(ADDRESS),
        quote_plus(quote_plus(ADDRESS)),
        html.escape(ADDRESS).encode("ascii", "xmlcharrefreplace").decode(),
        "14 Rue de l'=C3=89glise, Sa=\r\nint-Malo",
    ],
)
def test_it_is_found_however_it_is_spaced_or_encoded(written):
    assert eraser(ADDRESS).text(f"Send it to {written}, please.") == f"Send it to {MARK}, please."


@pytest.mark.parametrize(
    ("secret", "written"),
    [
        ("Anna Berg", "Anna\n> Berg"),
        ("otter-41", "otter-\n41"),
        ("4111111111111111", "4111 1111-1111 1111"),
    ],
)
def test_a_short_text_and_a_number_may_be_wrapped_too(secret, written):
    assert eraser(secret).text(written) == MARK


@pytest.mark.parametrize("before", ["", "a:", "ab:", "abc:"])
def test_it_is_found_in_base64(before):
    encoded = base64.b64encode(f"{before}hunter-4411".encode()).decode()
    left = eraser("hunter-4411").text(encoded)
    assert len(left.replace(MARK, "")) <= len(encoded) - 13


def test_the_stored_patterns_find_it_without_the_text():
    stored = Eraser(Target.of_text(ADDRESS).eraser.patterns)
    assert stored.text(f"{quote(ADDRESS)} or 114 Rue de l'Église, Saint-Malo").startswith(
        f"{MARK} or 114"
    )


@pytest.mark.parametrize(
    ("secret", "text", "left"),
    [
        ("anna", "Anna, Johanna", f"{MARK}, Johanna"),
        ("sk-live-4f9a0", "sk-live-4f9a0c2e", f"{MARK}c2e"),
    ],
)
def test_an_erasure_of_format_7_spares_longer_words_but_not_the_rest_of_a_key(secret, text, left):
    assert Eraser([Pattern.of(secret, "literal", b"salt")]).text(text) == left


@pytest.mark.parametrize("secret", ['pa"ss\\word', "two\nlines", "Пароль-İΣ", "密码是紫色水獭"])
def test_it_is_found_inside_json_however_deep(secret):
    for only_ascii in (True, False):
        result = json.dumps({"output": json.dumps([secret], ensure_ascii=only_ascii)})
        assert json.loads(json.loads(eraser(secret).text(result))["output"]) == [MARK]


def test_case_is_ignored_and_the_rest_stays_as_it_is():
    assert eraser("otter-4411").text("İt is OTTER-4411, Ann.") == f"İt is {MARK}, Ann."


def test_line_ends_accents_and_line_numbers_do_not_hide_it():
    assert eraser("caf\xe9\nnoir").text("cafe\u0301\r\nnoir") == MARK
    first, second = "A1b2" * 16, "C3d4" * 16
    assert eraser(f"{first}\n{second}").text(f"1|{first}\n2|{second}") == f"1|{MARK}"
    assert eraser(f"{first}\n{second}").text(f"2|{second}") == f"2|{MARK}"


def test_a_request_stays_valid():
    call = {"id": "user-4411", "function": {"name": "user", "arguments": '{"pin": 4411}'}}
    request = [
        {"role": "user", "content": "user 4411"},
        {"role": "assistant", "tool_calls": [call]},
        {
            "content": [
                {"thinking": "4411", "signature": "s"},
                {"id": "4411", "input": {"name": "4411"}},
            ]
        },
    ]
    user, assistant, blocks = Target(["user", "4411"]).eraser.value(request)
    assert user == {"role": "user", "content": f"{MARK} {MARK}"}
    [erased] = assistant["tool_calls"]
    assert (erased["id"], erased["function"]["name"]) == ("user-4411", "user")
    assert "4411" not in str(json.loads(erased["function"]["arguments"]))
    assert blocks == {"content": [{"id": "4411", "input": {"name": MARK}}]}


def test_what_holds_nothing_comes_back_as_the_same_object():
    request = {"messages": [{"role": "user", "content": [{"type": "text", "text": "Hello."}]}]}
    assert eraser("otter").value(request) is request


def test_an_old_message_is_erased_each_time_that_the_host_brings_it():
    messages = [from_chat({"role": "user", "content": text}) for text in ["otter", *["x"] * 99]]
    erasing = eraser("otter")
    assert [erasing.messages(messages)[0].text for _ in range(2)] == [MARK, MARK]
