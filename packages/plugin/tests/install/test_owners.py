"""Install's offer to name the owner's gateway accounts."""

import pytest

from magic_hermes.install.installer import Installer
from magic_hermes.install.progress import Progress
from magic_hermes.profile.config import Config

from .world import write

INSTALL = ("install", "--backend", "embedded")


@pytest.fixture(autouse=True)
def gateway(world, monkeypatch):
    write(world.hermes / ".env", "TELEGRAM_ALLOWED_USERS=11, 22\nSLACK_ALLOWED_USERS=*\n")
    monkeypatch.setattr(Installer, "_verify", lambda *_: None)  # other tests ask Hermes


def owners(world):
    return Config.read(world.hermes).settings().owners


def test_a_terminal_is_asked_until_the_answer_makes_sense(world, monkeypatch):
    answers = iter(["3", "2"])
    monkeypatch.setattr(Progress, "is_interactive", True)
    monkeypatch.setattr("builtins.input", lambda _: next(answers))
    assert "2. telegram:22\nGive numbers from 1 to 2." in world.run(*INSTALL, code=0).text
    assert owners(world) == ("telegram:22",)
    assert "accounts" not in world.run(*INSTALL, code=0).text


def test_a_script_is_told_the_flag_which_adds_to_the_owners(world):
    assert "Hermes knows telegram:11, telegram:22." in world.run(*INSTALL, code=0).text
    assert owners(world) == ()
    world.run(*INSTALL, "--owner", "Telegram:11", code=0)
    world.run(*INSTALL, "--owner", "matrix:@ann:example.org", "--owner", "telegram:11", code=0)
    assert owners(world) == ("telegram:11", "matrix:@ann:example.org")
