import pytest

from testbed.provider import Call, Provider, Reply

from .support import query, text_of

pytestmark = pytest.mark.upstream
OURS = "Releases are cut from the marmalade branch."
THEIRS = "The staging database listens on port 6543."


def test_memory_is_shared_with_the_real_pi_in_both_directions(real, pi, project):
    real().remember(OURS)
    write = {"action": "write", "category": "CONFIG_VALUES", "content": THEIRS}
    with Provider() as provider:
        provider.will(Reply(calls=[Call("ctx_memory", write)]), "Noted.")
        assert pi.ask("Remember the port.", project=project, provider_url=provider.url) == "Noted."
    assert any(OURS in message.text for message in provider.requests[0].messages)
    assert THEIRS in text_of(real(name="later").ask("Which port?"))
    assert query("SELECT DISTINCT harness FROM tags ORDER BY 1") == [("hermes",), ("pi",)]
