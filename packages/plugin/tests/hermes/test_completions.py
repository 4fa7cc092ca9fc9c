import json

import pytest

from magic_hermes.hermes import completions
from magic_hermes_governor.model import ChatModel

CONVERSATION = ChatModel("large", 1_000_000, "custom")


def test_the_historians_window_is_its_own_models(home, monkeypatch):
    monkeypatch.setenv("HERMES_HOME", str(home))
    assert completions.historian_window(CONVERSATION) == 1_000_000
    task = {"model": "small", "context_length": 32_000}
    (home / "config.yaml").write_text(json.dumps({"auxiliary": {"mc_historian": task}}))
    assert completions.historian_window(CONVERSATION) == 32_000


@pytest.mark.parametrize(
    ("wanted", "route"), [(None, {}), ("custom/large", {}), ("custom/small", {"model": "small"})]
)
def test_a_model_of_the_conversations_provider_keeps_its_credentials(wanted, route):
    assert completions.route(CONVERSATION, wanted) == route
