"""Our wire formats, against requests that Hermes' own converters build."""

from copy import deepcopy

import pytest
from agent.anthropic_adapter import convert_messages_to_anthropic
from agent.bedrock_adapter import convert_messages_to_converse
from agent.codex_responses_adapter import _chat_messages_to_responses_input
from agent.prompt_caching import apply_anthropic_cache_control

from magic_hermes_governor.journal.records import fingerprint
from magic_hermes_governor.message import Message, from_chat
from magic_hermes_governor.providers import FORMATS, ParseCache, limits
from magic_hermes_governor.providers.rules import merge_users

PICTURE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,aGk="}}
THINKING = {"type": "thinking", "thinking": "Hm.", "signature": "signed"}


def call(id_, arguments):
    return {"id": id_, "type": "function", "function": {"name": "read", "arguments": arguments}}


TRANSCRIPT = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": [{"type": "text", "text": "What is this?"}, PICTURE]},
    {"role": "assistant", "content": "A dot.", "vendor": {"kept": True}},
    {"role": "user", "content": "Read two files."},
    {
        "role": "assistant",
        "content": "On it.",
        "tool_calls": [call("call:1", '{"path":"a"}'), call("call_2", '{"path":"b"}')],
        "reasoning_details": [THINKING],
        "codex_reasoning_items": [{"type": "reasoning", "encrypted_content": "sealed"}],
    },
    {"role": "tool", "tool_call_id": "call:1", "content": "first result"},
    {"role": "tool", "tool_call_id": "call_2", "content": "second result"},
]


def build(api_mode, transcript):
    transcript = deepcopy(transcript)
    if api_mode == "chat_completions":
        return {"messages": apply_anthropic_cache_control(transcript), "extra": 1}
    if api_mode == "codex_responses":
        items = _chat_messages_to_responses_input(transcript)
        return {"instructions": transcript[0]["content"], "input": items, "extra": 1}
    if api_mode == "bedrock_converse":
        system, messages = convert_messages_to_converse(transcript)
    else:
        marked = apply_anthropic_cache_control(transcript, native_anthropic=True)
        system, messages = convert_messages_to_anthropic(marked)
    return {"system": system, "messages": messages, "extra": 1}


@pytest.fixture(params=FORMATS)
def api_mode(request):
    return request.param


def test_an_untouched_request_comes_back_identical(api_mode):
    request = build(api_mode, TRANSCRIPT)
    assert FORMATS[api_mode].write(request, *FORMATS[api_mode].read(request)) == request


def test_each_message_is_recognised_as_the_transcripts(api_mode):
    system, messages = FORMATS[api_mode].read(build(api_mode, TRANSCRIPT))
    assert system == "Be brief."
    assert list(map(fingerprint, messages)) == [fingerprint(from_chat(m)) for m in TRANSCRIPT[1:]]
    assert len(messages[0].images) == 1


def test_an_edit_gives_what_hermes_would_have_built(api_mode):
    """So signatures, images, cache markers and unknown fields are all where they were."""
    request_format, request = FORMATS[api_mode], build(api_mode, TRANSCRIPT)
    system, messages = request_format.read(request)
    stubbed = messages[3].calls[0]._replace(arguments='{"_folded":"x"}')
    messages[0] = messages[0]._replace(text="§1§ What is this?")
    messages[3] = messages[3]._replace(text="§2§ On it.", calls=(stubbed,))
    messages[4] = messages[4]._replace(text="[folded]")
    edited = deepcopy(TRANSCRIPT[:-1])
    edited[0]["content"] += " Use tools."
    edited[1]["content"][0]["text"] = "§1§ What is this?"
    edited[4] |= {"content": "§2§ On it.", "tool_calls": [call("call:1", '{"_folded":"x"}')]}
    edited[5]["content"] = "[folded]"
    written, expected = (
        request_format.write(request, f"{system} Use tools.", messages[:-1]),
        build(api_mode, edited),
    )
    assert request_format.read(written)[0] == "Be brief. Use tools."
    assert without_markers(written) == without_markers(expected)
    assert str(written).count("cache_control") == max(str(request).count("cache_control") - 1, 0)


def test_messages_from_the_journal_are_built_as_hermes_would(api_mode):
    plain = [
        {key: raw[key] for key in raw if key in ("role", "content", "tool_calls", "tool_call_id")}
        for raw in TRANSCRIPT
    ]
    request = build(api_mode, plain)
    messages = [from_chat(raw)._replace(source=None) for raw in plain[1:]]
    for item in request.get("input", ()):
        if item.get("type") == "message":  # the default, which only a newer Hermes spells out
            del item["type"]
    written = FORMATS[api_mode].write(request, "Be brief.", messages)
    assert without_markers(written) == without_markers(request)


def without_markers(value):
    """A marker also turns a string into a list of one text block."""
    if isinstance(value, dict):
        return {
            key: without_markers(inner) for key, inner in value.items() if key != "cache_control"
        }
    if not isinstance(value, list):
        return value
    items = [without_markers(inner) for inner in value]
    return items[0]["text"] if len(items) == 1 and items[0].get("type") == "text" else items


def test_a_summary_joins_the_user_message_after_it():
    summary, question = Message("user", "Earlier."), Message("user", "Now?", source={})
    assert merge_users([summary, question]) == [question._replace(text="Earlier.\n\nNow?")]


@pytest.mark.parametrize(
    ("request_", "room"),
    [
        ({}, 12_500),
        ({"max_tokens": 65_536}, 12_500),
        ({"inferenceConfig": {"maxTokens": 4_096}}, 4_096),
        ({"max_tokens": 64_000, "thinking": {"budget_tokens": 32_000}}, 33_024),
    ],
)
def test_room_is_left_for_the_reply(request_, room):
    assert limits.reply_room(request_, 100_000) == room


def test_the_reply_limit_is_only_ever_lowered():
    assert limits.with_reply_capped({"max_tokens": 65_536}, 20_000) == {"max_tokens": 20_000}
    assert limits.with_reply_capped({"max_tokens": 4_096}, 20_000) == {"max_tokens": 4_096}
    assert limits.with_reply_capped({}, 20_000) == {}


def test_kimi_gets_the_thinking_that_it_demands_before_a_call_from_the_journal():
    messages = [from_chat(raw)._replace(source=None) for raw in TRANSCRIPT[3:]]
    written = FORMATS["anthropic_messages"].write({"model": "kimi-k2.7"}, "", messages)
    assert written["messages"][1]["content"][0] == {"type": "thinking", "thinking": " "}


def test_thinking_goes_when_what_precedes_it_in_its_message_is_edited():
    blocks = [THINKING, {"type": "text", "text": "First."}, THINKING]
    anthropic, request = FORMATS["anthropic_messages"], {"messages": []}
    request["messages"] = [{"role": "assistant", "content": blocks}]
    edited = anthropic.read(request)[1][0]._replace(text="§1§ First.")
    written = anthropic.write(request, "", [edited])
    assert written["messages"][0]["content"] == [{"type": "text", "text": "§1§ First."}]


def test_only_what_changed_since_the_last_request_is_parsed_again(api_mode):
    read, cache = FORMATS[api_mode].read, ParseCache()
    first = read(build(api_mode, TRANSCRIPT), cache)[1]
    edited = build(api_mode, [*TRANSCRIPT[:-1], TRANSCRIPT[-1] | {"content": "changed"}])
    second = read(edited, cache)[1]
    assert second == read(edited)[1]
    assert second[0] is first[0]
