from types import SimpleNamespace

from magic_hermes.hermes import hooks
from magic_hermes_governor.fail_open import logger
from testbed.chat import KEY


def test_the_log_is_masked(caplog, monkeypatch):
    monkeypatch.setattr(logger, "filters", [])
    hooks.register(SimpleNamespace(register_hook=lambda *_: None))
    logger.warning("the provider refused %s", KEY)
    assert caplog.messages == ["the provider refused [redacted]"]
