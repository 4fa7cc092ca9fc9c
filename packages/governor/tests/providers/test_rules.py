from agent.gemini_native_adapter import _build_gemini_contents

from magic_hermes_governor.providers.rules import for_chat_model, unused_id
from magic_hermes_governor.providers.thinking import with_valid_thinking

USER = {"role": "user", "content": "Go."}


def step(*ids, **fields):
    calls = [{"id": id_, "function": {"name": "read", "arguments": "{}"}, **fields} for id_ in ids]
    results = [{"role": "tool", "tool_call_id": id_, "content": id_} for id_ in ids]
    return [{"role": "assistant", "content": "", "tool_calls": calls}, *results]


def sent(messages, model):
    return for_chat_model({"messages": messages}, model, strict_roles=False)["messages"]


def test_kimi_is_known_by_its_ids_under_any_name():
    messages = sent([USER, *step("call_a", "call_b"), *step("functions.read:41")], "local")
    answered = [raw["tool_call_id"] for raw in messages if raw["role"] == "tool"]
    assert answered == [f"functions.read:{n}" for n in range(3)]


def test_other_models_get_the_very_same_messages():
    messages = [USER, *step("call_a"), USER]
    assert sent(messages, "gpt-5") is messages


def test_a_repeated_id_keeps_its_form():
    taken = {"functions.read:0", "functions.read:1", "Ab3dEf6hI"}.__contains__
    assert unused_id("functions.read:0", taken) == "functions.read:2"
    assert len({unused_id("Ab3dEf6hI", taken), "Ab3dEf6hI"}) == 2
    assert len(unused_id("Ab3dEf6hI", taken)) == 9


def test_gemini_is_told_which_calls_are_not_its_own():
    own = step("b", extra_content={"google": {"thought_signature": "real"}})
    contents, _ = _build_gemini_contents(sent([USER, *step("a"), *own], "gemini-3-pro"))
    signatures = [c["parts"][0]["thoughtSignature"] for c in contents if c["role"] == "model"]
    assert signatures == ["skip_thought_signature_validator", "real"]


def thought(signature):
    details = [{"type": "reasoning.text", "text": "Hm.", "signature": signature}]
    return {"role": "assistant", "content": "Done.", "reasoning_details": details}


def test_no_thinking_is_sent_behind_a_gap_in_its_chain():
    messages, known = [USER], {}
    for signature in "abc":
        _, known = with_valid_thinking({"messages": messages}, known)
        messages += [thought(signature), USER]
    assert with_valid_thinking({"messages": messages}, known)[0]["messages"] == messages
    messages[3] = {"role": "assistant", "content": "Done."}
    kept = with_valid_thinking({"messages": messages}, known)[0]["messages"]
    assert ["reasoning_details" in raw for raw in kept[1::2]] == [True, False, False]


def test_bedrocks_thinking_goes_with_its_prefix():
    block = {"reasoningContent": {"reasoningText": {"text": "Hm.", "signature": "a"}}}
    opening = {"role": "user", "content": [{"text": "Go."}, {"image": {"bytes": b"\x89"}}]}
    request = {"modelId": "claude", "system": [{"text": "One."}], "messages": [opening]}
    _, known = with_valid_thinking(request, {})
    request["messages"] = [opening, {"role": "assistant", "content": [block, {"text": "Done."}]}]
    assert with_valid_thinking(request, known)[0] == request
    edited = with_valid_thinking(request | {"system": [{"text": "Two."}]}, known)[0]
    assert edited["messages"][1]["content"] == [{"text": "Done."}]


def test_a_signed_reply_is_never_tagged_and_an_edited_one_loses_its_thinking():
    def send(reply, known):
        request, known = with_valid_thinking({"messages": [USER, reply, USER]}, known)
        return request["messages"][1], known

    _, asked = with_valid_thinking({"messages": [USER]}, {})
    tagged = {"role": "assistant", "content": "§2§ Done."}
    assert send(tagged, asked)[0] == tagged
    reply, known = send(thought("a") | tagged, asked)
    assert reply == thought("a")
    assert send(tagged, known)[0] == {"role": "assistant", "content": "Done."}
    edited = {"role": "assistant", "content": "[dropped §2§]"}
    assert send(thought("a") | edited, known)[0] == edited
