"""The middleware and the request path, between Hermes' converters and the strict provider."""

import base64
import copy
import json
from functools import partial
from itertools import pairwise
from types import SimpleNamespace

import pytest
from agent.anthropic_adapter import convert_messages_to_anthropic
from agent.error_classifier import classify_api_error
from agent.prompt_caching import apply_anthropic_cache_control

from magic_hermes.hermes import internals, middleware, replies, sessions
from magic_hermes.hermes.requests import RequestPath
from magic_hermes_governor.journal import Slot
from magic_hermes_governor.message import from_chat
from magic_hermes_governor.model import ChatModel, Usage
from testbed.chat import Chat, log_lines
from testbed.provider import Call, Provider, Reply, blocks, openai
from testbed.provider.signatures import sign

TOOLS = [{"name": "ctx_expand", "input_schema": {"type": "object"}}]


class ProviderError(Exception):
    def __init__(self, reply):
        super().__init__(reply.text)
        self.status_code = reply.status


class Agent:
    """Hermes' loop: build a request, pass it through the middleware, and try three times."""

    withholds_user_profile = False

    def __init__(self, provider, model="scripted", window=100_000, *, keeps_all_thinking=False):
        self.provider, self.chat, self.agent = provider, Chat(window=window), None
        self.model, self.keeps_all_thinking = ChatModel(model, window), keeps_all_thinking
        self.api_mode = "anthropic_messages" if "claude" in model else "chat_completions"
        settings = SimpleNamespace(target_tokens=None, budget_mode="hard_cascade")
        self.profile, self.extra = SimpleNamespace(settings=settings), {}
        self.id, self.history, self.requests = "s", [], RequestPath(self)
        provider.window = window

    @property
    def conversation(self):
        return self.chat.conversation

    def restart(self):
        self.chat.restart()
        self.requests = RequestPath(self)

    def say(self, content, *outputs):
        """A turn with one call for each output. Returns its last request."""
        self.history.append({"role": "user", "content": content})
        self.conversation.open_turn(list(map(from_chat, self.history)), self.conversation.viewer)
        for output in outputs:
            call = self.step(Reply(calls=[Call("read_file", {})]))["tool_calls"][0]
            self.history.append({"role": "tool", "tool_call_id": call["id"], "content": output})
        self.step(Reply(f"Answer {len(self.history)}."))
        self.conversation.close_turn(list(map(from_chat, self.history)))
        return self.provider.requests[-1]

    def work(self, turns, lines=900):
        return [self.say(f"Job {len(self.history)}.", log_lines(lines)) for _ in range(turns)][-1]

    def step(self, reply):
        send = partial(self._send, reply=reply)
        for _ in range(3):
            try:
                reply = middleware.around_call(self.request(), send, "s")
                break
            except middleware.TryAgain:
                continue
        else:
            raise AssertionError(self.provider.rejected)
        seen = self.provider.requests[-1]
        self.conversation.observe_response(Usage(seen.tokens))
        calls = [SimpleNamespace(id=call.id) for call in reply.calls]
        replies.mend(SimpleNamespace(content="", tool_calls=calls), self.conversation.snapshot())
        raw = {"role": "assistant", "content": reply.text}
        if calls:
            function = {"name": "read_file", "arguments": "{}"}
            raw["tool_calls"] = [{"id": call.id, "function": function} for call in calls]
        if self.api_mode == "anthropic_messages":
            signature = sign(seen.body, reply.text)
            thought = {"type": "thinking", "thinking": "Hm.", "signature": signature}
            raw["reasoning_details"] = [thought]
        self.history.append(raw)
        return raw

    def request(self):
        messages = [{"role": "system", "content": "Be brief."}, *copy.deepcopy(self.history)]
        body = {"model": self.model.name, "messages": messages, "tools": TOOLS, **self.extra}
        if self.api_mode == "anthropic_messages":
            marked = apply_anthropic_cache_control(messages, native_anthropic=True)
            # Hermes 0.19 sends only the last reply's thinking, but all of it to Kimi.
            as_if = "kimi-k2" if self.keeps_all_thinking else None
            body["system"], body["messages"] = convert_messages_to_anthropic(marked, model=as_if)
        body["max_tokens"] = 65_536
        return middleware.on_request(body, "s", api_mode=self.api_mode)["request"]

    def _send(self, body, reply):
        is_chat = self.api_mode == "chat_completions"
        request = (openai.read_chat if is_chat else blocks.read_anthropic)(body)
        request.body, request.body_bytes = body, len(json.dumps(body))
        self.provider.will(reply)
        if (answer := self.provider.respond(request)).status != 200:
            raise ProviderError(answer)
        return answer


@pytest.fixture
def start(monkeypatch, caplog):
    def start(*arguments, **options):
        agent = Agent(provider, *arguments, **options)
        monkeypatch.setattr(sessions, "find", lambda *_: agent)
        return agent

    provider = Provider()
    yield start
    provider.close()
    logged = [record.getMessage() for record in caplog.get_records("call")]
    assert [line for line in logged if " failed: " in line and "on purpose" not in line] == []


def breaks(agent):
    accepted = [request for request in agent.provider.requests if not request.rejection]
    return sum(not later.extends(earlier) for earlier, later in pairwise(accepted))


def thinking_in(request):
    return json.dumps(request.body).count('"signature"')


def picture(text, size=30):
    url = "data:image/png;base64," + base64.b64encode(bytes(size)).decode()
    return [{"type": "text", "text": text}, {"type": "image_url", "image_url": {"url": url}}]


@pytest.mark.parametrize("keeps_all", [False, True])
def test_thinking_is_sent_until_its_prefix_changes(start, keeps_all):
    agent = start("claude-opus-5-5", keeps_all_thinking=keeps_all)
    for _ in range(3):
        agent.work(3, lines=1500)
        agent.restart()
    requests, folds = agent.provider.requests, len(agent.chat.fold_causes)
    assert agent.provider.rejected == []
    assert breaks(agent) == folds > 0
    kept = [thinking_in(new) for old, new in pairwise(requests) if new.extends(old)]
    assert min(kept) >= 1
    assert (max(kept) > 1) == keeps_all


def test_thinking_stays_behind_when_the_tools_change_or_a_turn_is_undone(start):
    agent = start("claude-opus-5-5", keeps_all_thinking=True)
    agent.work(3, lines=5)
    del agent.history[-4:]
    assert thinking_in(agent.say("Another way.")) == 4
    agent.extra = {"tools": [*TOOLS, {"name": "late", "input_schema": {}}]}
    assert thinking_in(agent.say("With a new tool.")) == 0
    assert thinking_in(agent.say("And again.")) == 1
    assert agent.provider.rejected == []


def test_a_thinking_budget_keeps_the_open_turns_blocks_unless_they_are_refused(start):
    agent = start("claude-sonnet-4-5")
    agent.extra = {"thinking": {"type": "enabled", "budget_tokens": 2_000}}
    agent.work(16, lines=1500)
    assert len(agent.chat.fold_causes) > 1
    assert len(agent.provider.rejected) == 1  # this provider binds them all the same


def test_a_review_changes_nothing_for_its_parent(start, monkeypatch):
    agent = start("claude-opus-5-5")
    agent.work(1, lines=5)
    with monkeypatch.context() as review:
        review.setattr(internals, "is_background_review", lambda: True)
        agent.extra = {"tools": [{"name": "memory", "input_schema": {}}]}
        agent.history.append({"role": "user", "content": "Review this."})
        assert "signature" not in json.dumps(agent.request())
    agent.extra, agent.history = {}, agent.history[:-1]
    assert thinking_in(agent.say("Go on.")) == 1


@pytest.mark.parametrize("model", ["moonshotai/kimi-k2.7", "mistral-large"])
def test_call_ids_are_in_the_models_own_form_across_folds(start, model):
    agent = start()
    agent.work(1, lines=5)
    agent.model = ChatModel(model, 100_000)
    agent.work(2, lines=5)
    agent.work(8, lines=1500)
    agent.chat.flush()
    agent.work(3, lines=5)
    ids = [raw["tool_call_id"] for raw in agent.history if raw["role"] == "tool"]
    assert agent.provider.rejected == []
    assert len(set(ids)) == len(ids)
    assert "kimi" not in model or all(each.startswith("functions.") for each in ids[1:])
    assert breaks(agent) == len(agent.chat.fold_causes) + 1


def test_an_interrupted_turn_is_closed_for_a_template_that_demands_it(start):
    agent = start("mistral-large")
    agent.work(1, lines=5)
    agent.history.pop()
    roles = [message.role for message in agent.say("Stop that.").messages]
    assert roles == ["user", "assistant", "tool", "assistant", "user"]


def test_an_output_cap_costs_no_history(start):
    agent = start(window=200_000)
    agent.provider.limits.reply_tokens = 8_192
    agent.work(1)
    agent.restart()
    last = agent.work(2)
    assert len(agent.provider.rejected) == 1
    assert (last.reply_limit, last.text.count(log_lines(900))) == (8_192, 3)
    assert agent.chat.told == [
        "magic-hermes: the provider refused a reply of 65,536 tokens; requests now ask for 8,192"
    ]


@pytest.mark.parametrize("words", ["Request Entity Too Large", "Input is too long."])
def test_one_stray_refusal_is_soon_forgotten(start, words):
    agent = start(window=200_000)
    agent.say("The code is osprey.")
    refusals = [Reply(words, status=413 if "Entity" in words else 400)]
    agent.provider.limits = SimpleNamespace(refusal=lambda _: refusals and refusals.pop())
    assert agent.work(1).results == [log_lines(900)]
    assert len(agent.chat.told) == 1
    last = agent.work(1, lines=4_000)
    assert last.results == [log_lines(4_000)]
    assert "osprey" in last.text


def test_a_real_byte_limit_is_tried_ever_more_rarely(start):
    agent = start(window=1_000_000)
    agent.provider.limits.body_bytes = 200_000
    assert agent.work(20).results == [log_lines(900)]
    assert 1 <= len(agent.provider.rejected) <= 2


@pytest.mark.parametrize("factor", [1, 2.5])
def test_the_window_that_an_error_states_is_used_in_full(start, factor):
    agent = start(window=200_000)
    agent.profile.settings.target_tokens = 190_000
    agent.provider.window, agent.provider.token_factor = 64_000, factor
    agent.work(6, lines=int(1_200 / factor))
    agent.restart()
    agent.work(8, lines=int(1_200 / factor))
    later = agent.provider.requests[-16:]
    assert len(agent.provider.rejected) == 1
    assert max(request.tokens for request in later) > 35_000
    assert all(request.tokens + request.reply_limit <= 64_000 for request in later)
    assert "window is 64,000 tokens, not 200,000" in agent.chat.told[0]


def test_a_prompt_that_fits_is_not_folded_for_its_replys_sake(start):
    agent = start()
    agent.work(2)
    words = "input length and `max_tokens` exceed context limit: 40000 + 65536 > 100000"
    refusals = [Reply(words, status=400)]
    agent.provider.limits = SimpleNamespace(refusal=lambda _: refusals and refusals.pop())
    assert agent.say("Go on.").reply_limit == 12_500
    assert agent.chat.fold_causes == []


def test_a_window_too_small_for_the_prompt_is_reported_and_not_kept(start):
    agent = start()
    agent.extra = {"tools": [*TOOLS, {"name": "big", "description": log_lines(500)}]}
    agent.provider.window = 4_096
    with pytest.raises(ProviderError):
        agent.say("Hello.")
    assert "Give the server a larger window" in agent.chat.told[0]
    agent.provider.window, agent.history = 100_000, []
    assert agent.work(1).results == [log_lines(900)]


def test_a_ceiling_stored_by_the_first_release_is_dropped(start):
    agent = start(window=200_000)
    agent.say("The code is osprey.")
    stored = {"model": "scripted/200000", "ratio": 1.0, "ceiling": 2_838}
    agent.conversation.keep(Slot("calibration", {}), stored)
    last = agent.work(1)
    assert last.results == [log_lines(900)]
    assert last.messages[0].text == "The code is osprey."


@pytest.mark.parametrize("model", ["scripted", "claude-opus-5-5"])
@pytest.mark.parametrize(("turns", "size", "most"), [(23, 30, 20), (5, 3_000_000, 3)])
def test_images_are_kept_within_a_count_and_a_size(start, model, turns, size, most):
    agent = start(model, window=1_000_000)
    sent = [agent.say(picture(f"Picture {n}.", size)) for n in range(turns)]
    assert max(sum(message.images for message in r.messages) for r in sent) == most
    assert all(request.messages[-1].images == 1 for request in sent)
    assert "Picture 0.\n[an image was folded away]" in sent[-1].text
    assert (agent.chat.fold_causes, breaks(agent)) == (["images"], 1)


@pytest.mark.parametrize("limit", [{"images": 3}, {"body_bytes": 1_000_000}])
def test_a_lower_limit_on_images_costs_no_text(start, limit):
    agent = start()
    vars(agent.provider.limits).update(limit)
    agent.work(1)
    last = [agent.say(picture(f"Picture {n}.", 200_000)) for n in range(6)][-1]
    assert len(agent.provider.rejected) == 1
    assert last.messages[-1].images == 1
    assert log_lines(900) in last.text


@pytest.mark.parametrize("kind", replies.RETRYING)
def test_hermes_simply_retries_what_we_raise(kind):
    verdict = classify_api_error(middleware.TryAgain(replies.RETRYING[kind]))
    assert (verdict.reason.value, verdict.retryable) == ("unknown", True)


def test_fail_closed_answers_in_place_of_the_provider(start):
    agent = start()
    agent.profile.settings.budget_mode = "fail_closed"
    agent.history.append({"role": "user", "content": log_lines(20_000)})
    answer = middleware.around_call(agent.request(), pytest.fail, "s", api_mode=agent.api_mode)
    assert "did not send this request" in answer.choices[0].message.content


def test_a_request_is_fitted_even_when_the_conversation_fails(start, monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("on purpose")

    agent = start()
    monkeypatch.setattr(agent.conversation, "prepare", fail)
    assert agent.work(8, lines=2_000).results == [log_lines(2_000)]
    assert agent.provider.rejected == []


def test_a_selected_context_is_sent_as_the_host_converted_it(start):
    agent = start()
    agent.work(1, lines=5)
    agent.agent = SimpleNamespace(tools=TOOLS)
    agent.history.append({"role": "user", "content": "Next."})
    selected = agent.requests.select(copy.deepcopy(agent.history), agent.history)
    selected[-1]["cache_control"] = {"type": "ephemeral"}
    request = {"messages": selected, "tools": TOOLS}
    assert agent.requests.rewrite("chat_completions", request, "task") == request


def test_a_closing_summary_carries_no_signed_thinking(start):
    agent = start("claude-opus-5-5")
    agent.work(1, lines=5)
    messages = agent.requests.fit_transcript(agent.history)
    assert len(messages) == len(agent.history)
    assert "signature" not in json.dumps(messages)
