import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from magic_hermes_governor.erasure.target import Target
from magic_hermes_governor.journal.erased import MARK, Eraser, Pattern
from magic_hermes_governor.message import from_chat


def eraser(text):
    return Target.of_text(text).eraser


@given(st.text("xyZ", min_size=4, max_size=40), st.lists(st.text("xyZ ", max_size=9), max_size=4))
def test_it_does_what_replacing_would(secret, around):
    text = secret.join(around)
    assert Eraser([Pattern.of(secret)]).text(text) == text.replace(secret, MARK)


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
    assert eraser(f"{first}\n{second}").text(f"1|{first}\n2|{second}") == f"1|{MARK}\n2|{MARK}"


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
