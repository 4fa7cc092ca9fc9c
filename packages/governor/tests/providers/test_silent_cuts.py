"""A server that cuts long prompts without an error gives itself away by its count."""

import pytest

from magic_hermes_governor.model import Usage
from testbed.chat import Chat, log_lines


class Server(Chat):
    """Counts each request with `count`, which is given our estimate."""

    def __init__(self, count):
        super().__init__(window=64_000)
        self.count, self.sizes = count, []

    def request(self):
        budget = self.conversation.route(self.conversation._context.model).budget({}, 60_000)
        estimate = self.conversation.prepare("Be brief.", self._read(), budget).fitted.estimate
        self.sizes.append(estimate)
        self.conversation.observe_response(Usage(self.count(estimate)))

    def work(self):
        for n in range(30):
            self.say(f"Read log {n}.", output=log_lines(250, f"entry{n}"))
        return self


@pytest.mark.parametrize("cut", [32_768, 30_000])
def test_requests_stay_under_the_size_at_which_the_count_stopped(cut):
    chat = Server(lambda estimate: min(estimate, cut)).work()

    assert 0 < sum(size > cut for size in chat.sizes) <= 2
    [notice] = chat.told
    assert "cuts long prompts" in notice
    assert f"{cut:,} tokens" in notice


@pytest.mark.parametrize(
    "count", [lambda n: n * 7 // 10, lambda n: n // 10, lambda _: 0, lambda _: 1_000]
)
def test_a_dense_tokenizer_or_a_partial_count_is_no_cut(count):
    chat = Server(count).work()

    assert max(chat.sizes) > 45_000
    assert chat.told == []
