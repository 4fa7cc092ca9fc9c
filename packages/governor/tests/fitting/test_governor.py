import json
import re
from dataclasses import replace
from itertools import pairwise

import pytest

from magic_hermes_governor.errors import OverBudget
from magic_hermes_governor.fitting.planner import size
from magic_hermes_governor.fitting.validity import repaired
from magic_hermes_governor.message import Item, Message, ToolCall
from magic_hermes_governor.search.expand import expand, pages
from magic_hermes_governor.tokens import message_tokens
from testbed.viewers import viewing

from ..support import Chat, assert_valid, extends, filler, shown, step, text_of


@pytest.fixture
def start(tmp_path):
    return lambda **options: Chat(tmp_path / "journal.db", **options)


def work(chat, turns, tokens=3_000):
    for _ in range(turns):
        number = len(chat.requests)
        chat.turn(f"Task {number}: go on.", step(filler(tokens, f"t{number}")))
    return chat.requests[-1]


def until_a_fold(chat):
    for _ in range(20):
        if chat.causes:
            break
        work(chat, 1)
    return chat.requests[-1]


def expanded(chat, stub):
    ref = re.search(r'ctx_expand\(ref=\\?"(\w+)', stub)[1]
    return expand(viewing(chat.journal, "scope", chat.transcript.id), ref)


def test_a_short_conversation_is_sent_as_it_is(start):
    chat = start()
    request = work(chat, 3)
    assert [item.message.source for item in request.items] == chat.messages[:-1]
    assert chat.causes == []


def test_old_output_becomes_a_stub_that_expands_exactly(start):
    chat = start()
    request = until_a_fold(chat)
    assert len(request.items[2].message.text) < 100
    assert expanded(chat, request.items[2].message.text) == chat.messages[2]["content"]


def test_requests_extend_each_other_except_at_rare_folds(start):
    chat = start(window=100_000)
    for _ in range(6):
        work(chat, 10)
        chat.restart()
    breaks = [not extends(later, earlier) for earlier, later in pairwise(chat.requests)]
    assert breaks == [request.receipt is not None for request in chat.requests[1:]]
    assert 0 < sum(breaks) <= len(breaks) // 10


def test_a_receipt_says_what_was_replaced(start):
    chat = start()
    until_a_fold(chat)
    receipt = next(request.receipt for request in chat.requests if request.receipt)
    assert receipt.cause == "target"
    assert receipt.shortened[0].ref == chat.refs[2]
    saved = sum(each.tokens_before - each.tokens_after for each in receipt.shortened)
    assert receipt.tokens_before - receipt.tokens_after == saved > 5_000
    assert receipt.sha256_before != receipt.sha256_after
    assert "ordinary output" not in json.dumps(chat.transcript.events("fold"))


@pytest.mark.parametrize("window", [64_000, 400_000])
def test_the_newest_tokens_stay_verbatim(start, window):
    chat = start(window=window, target=1_000)
    work(chat, 50, tokens=1_500)
    for request in chat.requests[-40:]:
        verbatim = 0
        for message in reversed(shown(request)):
            if "ctx_expand" in message.text:
                assert verbatim >= 6_000
                break
            verbatim += message_tokens(message)
    assert chat.causes


def test_one_turn_can_be_many_windows_long(start):
    chat = start()
    chat.turn("Keep at it.", *(step(filler(600, f"s{n}"), filler(300)) for n in range(400)))
    for request in chat.requests:
        assert_valid(request)
        assert not request.over_limit
        assert [m.text for m in shown(request) if m.role == "user"][-1] == "Keep at it."
    assert len(chat.causes) < 22


def test_the_digest_keeps_goals_and_constraints(start):
    chat = start()
    chat.turn("Port the billing service to Rust.")
    chat.turn(f"Some background. {'Blah blah. ' * 60}Never touch the invoices table. More prose.")
    chat.turn("另外，必须保留旧的接口。")
    work(chat, 150, tokens=1_000)
    request = chat.turn("Now write the changelog.")
    digest = request.items[0].message.text
    assert "Port the billing service to Rust." in digest
    assert "Never touch the invoices table." in digest
    assert "必须保留旧的接口" in digest
    assert "not a new request" in digest
    assert message_tokens(request.items[0].message) < 4_000
    assert request.items[-1].message.text == "Now write the changelog."


def test_long_arguments_stay_json_and_cannot_pass_for_input(start):
    chat = start()
    arguments = {"path": "notes.md", "content": filler(20_000)}
    chat.turn("Write it.", step("written", name="write_file", arguments=arguments))
    stub = until_a_fold(chat).items[1].message.calls[0].arguments
    assert list(json.loads(stub)) == ["_folded"]
    assert "notes.md" in stub
    assert "".join(pages(expanded(chat, stub))).endswith(f"[content]\n{arguments['content']}")


def test_a_result_larger_than_the_window_keeps_its_head_and_tail(start):
    chat = start()
    output = f"the head\n{filler(200_000)}\nthe tail"
    request = chat.turn("Read it all.", step("a small one"), step(output))
    sent = request.items[-1].message.text
    assert not request.over_limit
    assert sent.startswith("the head")
    assert sent.endswith("the tail")
    assert "a small one" in text_of(request)
    assert "".join(pages(expanded(chat, sent))) == output


def test_a_user_message_is_trimmed_only_when_it_alone_is_too_large(start):
    chat = start()
    work(chat, 5)
    large, too_large = filler(45_000), filler(90_000)
    assert chat.turn(large).items[-1].message.text == large
    request = chat.turn(too_large)
    assert not request.over_limit
    assert expanded(chat, request.items[-1].message.text) == too_large


def test_a_smaller_model_gets_a_smaller_request_at_once(start):
    chat = start(window=1_000_000, target=500_000)
    assert work(chat, 12, tokens=10_000).tokens > 100_000
    chat.budget = replace(chat.budget, window=64_000)
    assert chat.turn("And now?").tokens < 56_000


def test_usage_corrects_the_estimate(start):
    chat = start(target=10**6)
    chat.turn("Hello.", step(filler(3_000)))
    for _ in range(30):
        chat.governor.observe_usage(chat.budget, 10_000, 15_000)
        chat.governor.observe_usage(chat.budget, 10_000, 0)
        assert work(chat, 1).estimate * 1.5 <= 56_000


def test_an_overflow_folds_at_once_and_a_ceiling_holds(start):
    chat = start(target=10**6)
    refused = work(chat, 12)
    chat.governor.observe_overflow(chat.budget, refused.estimate, None)
    chat.budget = replace(chat.budget, ceiling=refused.estimate * 3 // 4)
    work(chat, 20)
    assert chat.causes[0] == "overflow"
    assert max(size(request.items) for request in chat.requests[-40:]) <= chat.budget.ceiling


def test_soft_warn_reports_and_does_not_trim(start):
    chat = start(mode="soft_warn")
    request = work(chat, 25)
    assert request.over_limit
    assert [item.message.source for item in request.items] == chat.messages[:-1]


def test_fail_closed_folds_the_old_and_refuses_to_trim_the_new(start):
    chat = start(mode="fail_closed")
    assert not work(chat, 40).over_limit
    with pytest.raises(OverBudget, match="has room for"):
        chat.turn("Read it all.", step(filler(80_000)))


def test_a_rewind_into_the_digest_leaves_nothing_of_the_future(start):
    chat = start()
    work(chat, 30)
    chat.turn("You must always sign with the walrus key.")
    assert "walrus" in work(chat, 60).items[0].message.text
    chat.undo(62)
    request = chat.turn("Start over from here.")
    assert chat.causes[-1] in ("rewind", "window", "target")
    assert "walrus" not in text_of(request)
    assert chat.messages[-4]["content"] in text_of(request)


def test_reduce_folds_one_message_with_the_next_request(start):
    chat = start()
    work(chat, 2)
    chat.governor.reduce([3])
    request = chat.turn("Next.")
    assert chat.causes == ["ctx_reduce"]
    assert expanded(chat, request.items[2].message.text) == chat.messages[2]["content"]
    assert request.items[6].message.text == chat.messages[6]["content"]


def test_standing_text_changes_only_at_a_fold(start):
    chat = start()
    chat.system_addition = "first"
    chat.turn("Hello.")
    chat.system_addition = "second"
    until_a_fold(chat)
    changed = next(request for request in chat.requests if request.system.endswith("second"))
    assert changed.receipt
    assert chat.requests[1].system.endswith("first")


def test_standing_text_can_be_refreshed_without_shrinking_history(start):
    chat = start()
    chat.system_addition = "first"
    before = work(chat, 6)
    chat.system_addition = "second"
    chat.governor.request_refresh("forget")
    after = chat.turn("Next.")
    assert after.system.endswith("second")
    assert shown(after)[: len(before.items)] == shown(before)
    assert chat.causes == ["forget"]


def test_a_managed_draft_is_folded_only_at_the_limit_and_then_released(start):
    chat = start(managed=True)
    assert work(chat, 14).trimmed_tokens == 0
    assert work(chat, 6).trimmed_tokens > 30_000
    for message in chat.messages:  # the backend catches up
        if message["role"] == "tool":
            message["content"] = "[dropped]"
    assert "ctx_expand" not in text_of(chat.turn("Next."))
    assert chat.causes == ["window", "released"]


def test_calls_and_results_are_paired_again():
    calls = (ToolCall("a", "read", "{broken"), ToolCall("b", "read", "{}"))
    messages = [
        Message("tool", "orphan", call_id="z"),
        Message("assistant", calls=calls),
        Message("tool", "for b", call_id="b"),
        Message("tool", "for b again", call_id="b"),
        Message("assistant"),
        Message("user", "Stop."),
    ]
    mended = [item.message for item in repaired([Item(m, n) for n, m in enumerate(messages, 5)])]
    assert [(m.role, m.call_id) for m in mended] == [
        ("user", ""),
        ("assistant", ""),
        ("tool", "b"),
        ("tool", "a"),
        ("user", ""),
    ]
    assert json.loads(mended[1].calls[0].arguments) == {"_malformed": "{broken"}
