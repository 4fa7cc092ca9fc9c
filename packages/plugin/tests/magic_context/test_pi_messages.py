"""What upstream did to a journalled message, carried over to the host's form of it."""

from magic_hermes.magic_context.pi_messages import MessageEdit, from_pi, to_pi
from magic_hermes_governor.attribution.rules import attribute
from magic_hermes_governor.message import Item, Message, ToolCall
from magic_hermes_governor.model import ChatModel, Usage

CALLS = (ToolCall("a:1", "read", '{"b": 1, "a": 2}'), ToolCall("b", "read", "{}"))


def pi(message, usage=None):
    return to_pi(message, tool_name="read", model=ChatModel(), usage=usage or Usage())


def edited(original, rendered, sent):
    return MessageEdit(original, rendered, str.upper).apply(Item(sent, 1)).message


def test_hints_are_masked_and_are_not_the_users_words():
    said = Message("user", " Push to alder.")
    rendered = Message("user", "§7§ Push to alder.\n<ctx-search-hint>key</ctx-search-hint>")
    spans = attribute("user", said.text)
    item = MessageEdit(said, rendered, str.upper).apply(Item(said, 1, "ref", spans))
    assert ">KEY<" in item.message.text
    assert item.own_words == "Push to alder."


def test_upstream_sees_tools_by_the_names_that_it_ranks():
    call = Message("assistant", calls=(ToolCall("a", "read_file", "{}"),))
    assert pi(call)["content"][0]["name"] == "read"
    assert edited(call, from_pi(pi(call)), call) == call


def test_wrapped_text_keeps_what_the_host_added():
    original = Message("user", "1")
    rendered = Message("user", "§1§ 1\n<hint/>")
    sent = Message("user", "1\n\n<from a plugin/>", source={})
    assert edited(original, rendered, sent) == sent._replace(
        text="§1§ 1\n\n<from a plugin/>\n<hint/>"
    )


def test_dropped_text_and_images_are_replaced():
    original = Message(
        "tool", "A long result.", call_id="a", images=("data:image/png;base64,aGk=",)
    )
    dropped = edited(original, Message("tool", "[dropped §3§]"), original)
    assert (dropped.text, dropped.images) == ("[dropped §3§]", ())


def test_calls_keep_the_hosts_ids_and_bytes_unless_upstream_changed_them():
    original = Message("assistant", calls=CALLS)
    on_wire = original._replace(calls=(CALLS[0]._replace(id="a_1"), CALLS[1]), source={})
    assert edited(original, from_pi(pi(original)), on_wire) == on_wire
    shortened = Message("assistant", calls=(CALLS[0]._replace(arguments='{"x":1}'),))
    assert edited(original, shortened, on_wire).calls == (ToolCall("a_1", "read", '{"x":1}'),)


def test_cached_tokens_are_counted_once():
    usage = pi(Message("assistant", "Hi."), Usage(prompt=1_000, cache_read=900, output=5))["usage"]
    assert (usage["input"], usage["cacheRead"], usage["totalTokens"]) == (100, 900, 1_005)
