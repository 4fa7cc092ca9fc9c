"""The memory provider's settings, as Hermes' set-up wizard and dashboard use them."""

import pytest

from magic_hermes.profile.config import Config
from magic_hermes.provider import MagicContextMemoryProvider

MINE = "# mine\nmagic_hermes:\n  hints: false  # too chatty\n"


@pytest.fixture(autouse=True)
def config(home, monkeypatch):
    monkeypatch.setenv("HERMES_HOME", str(home))
    (home / "config.yaml").write_text(MINE)
    return home / "config.yaml"


def test_saving_the_form_as_it_is_shown_changes_nothing(config):
    provider = MagicContextMemoryProvider()
    shown = {field["key"]: field["default"] for field in provider.get_config_schema()}
    assert (shown["hints"], shown["backend"], shown["owners"]) == (False, "auto", "")
    provider.save_config(shown, str(config.parent))
    assert config.read_text() == MINE


def test_typed_answers_become_our_settings_and_a_wrong_one_saves_nothing(config):
    save = MagicContextMemoryProvider().save_config
    with pytest.raises(ValueError, match="learn cannot be 'maybe': use true or false"):
        save({"backend": "embedded", "learn": "maybe"}, str(config.parent))
    assert config.read_text() == MINE

    save({"owners": "telegram:1, slack:U2", "learn": "True"}, str(config.parent))

    settings = Config.read(config.parent).settings()
    assert (settings.owners, settings.learn) == (("telegram:1", "slack:U2"), True)
    assert set(MINE.splitlines()) < set(config.read_text().splitlines())
