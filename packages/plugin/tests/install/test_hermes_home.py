"""What install and uninstall do to a Hermes home."""

import stat

import pytest
from ruamel.yaml import YAML

from magic_hermes.install import installer

from .world import write

EMBEDDED = ("install", "--backend", "embedded")
MINE = "# mine\nmodel: {default: big}\nmemory:\n  provider: 'honcho'  # paid for\ncontext: null\n"
RIVAL = """
from agent.context_engine import ContextEngine

class Rival(ContextEngine):
    name = "rival"
    update_from_response = should_compress = compress = print

def register(ctx):
    ctx.register_context_engine(Rival())
"""


def settings(path):
    return YAML(typ="safe").load(path)


def backups(world):
    return sorted(world.hermes.glob("config.yaml.bak-*"))


def test_a_first_install_is_verified_and_a_second_changes_nothing(world, registry):
    world.hermes.rmdir()
    assert "loads our engine and memory provider" in world.run(*EMBEDDED, code=0).text
    assert settings(world.config) == {
        "context": {"engine": "magic-context"},
        "memory": {"provider": "magic_context"},
        "plugins": {"enabled": ["magic-hermes"]},
        "magic_hermes": {"backend": "embedded"},
    }
    assert stat.S_IMODE(world.config.stat().st_mode) == 0o600
    before = world.snapshot()
    world.run(*EMBEDDED, code=0)
    assert world.snapshot() == before
    assert (backups(world), registry.requests) == ([], [])


def test_another_engine_that_loads_first_fails_the_install_and_leaves_no_trace(world):
    write(world.hermes / "plugins/a-rival/__init__.py", RIVAL)
    write(world.hermes / "plugins/a-rival/plugin.yaml", "name: a-rival\n")
    write(world.config, "plugins: {enabled: [a-rival]}\n")
    before = world.snapshot()
    assert "Rival was registered first" in world.run(*EMBEDDED, code=1).text
    assert world.snapshot() == before


def test_safe_mode_is_named_when_hermes_loads_no_engine(world, monkeypatch):
    monkeypatch.setenv("HERMES_SAFE_MODE", "1")
    assert world.run(*EMBEDDED, "--json", code=1).json["error"]["fix"] == "Unset HERMES_SAFE_MODE."
    assert list(world.hermes.iterdir()) == []


def test_an_interpreter_without_hermes_is_refused(world, monkeypatch):
    monkeypatch.setattr(installer, "find_spec", lambda _: None)
    assert "Run `tools/install`" in world.run("install", code=1).text


@pytest.mark.usefixtures("quick_hermes")
class TestTheConfig:
    def test_a_link_and_its_mode_survive_and_the_backup_is_private(self, world):
        target = write(world.home / "dotfiles/hermes.yaml", MINE, 0o640)
        world.config.symlink_to(target)
        world.run(*EMBEDDED, code=0)
        (backup,) = backups(world)
        assert world.config.readlink() == target
        assert [stat.S_IMODE(p.stat().st_mode) for p in (target, backup)] == [0o640, 0o600]
        assert backup.read_text() == MINE
        assert settings(target)["context"] == {"engine": "magic-context"}

    def test_a_syntax_error_is_refused_before_anything_else(self, world, registry):
        write(world.config, "a: 1\n b: 2\n")
        before = world.snapshot()
        assert "config.yaml, line 2" in world.run("install", code=1).text
        assert (world.snapshot(), registry.requests) == (before, [])

    def test_another_provider_is_kept_unless_its_slot_is_asked_for(self, world):
        write(world.config, MINE)
        assert "memory.provider stays honcho" in world.run(*EMBEDDED, code=0).text
        assert settings(world.config)["memory"] == {"provider": "honcho"}
        world.run(*EMBEDDED, "--replace-memory-provider", code=0)
        assert "provider: magic_context  # paid for" in world.config.read_text()
        world.run("uninstall", code=0)
        assert world.config.read_text() == MINE

    def test_skip_config_shows_the_lines_and_writes_the_shim(self, world):
        write(world.config, MINE)
        assert "+  engine: magic-context" in world.run(*EMBEDDED, "--skip-config", code=0).text
        assert (world.config.read_text(), backups(world)) == (MINE, [])
        assert world.shim.exists()

    def test_a_dry_run_shows_the_diff_and_no_neighbouring_secret(self, world):
        write(world.config, "api_key: sk-secret\n")
        before = world.snapshot()
        shown = world.run(*EMBEDDED, "--dry-run", code=0).text
        assert "+    - magic-hermes" in shown
        assert "sk-secret" not in shown
        assert world.snapshot() == before

    def test_someone_elses_folder_is_not_taken_for_the_shim(self, world):
        write(world.shim, "# another MemoryProvider\n")
        assert "holds another plugin" in world.run(*EMBEDDED, code=1).text
        world.run("uninstall", code=0)
        assert world.shim.exists()

    def test_a_write_that_fails_late_takes_the_config_back(self, world):
        write(world.config, MINE)
        write(world.hermes / "magic-hermes", "a file where our folder goes")
        before = world.contents()
        assert "magic-hermes: File exists" in world.run(*EMBEDDED, code=1).text
        assert world.contents() == before


@pytest.mark.usefixtures("quick_hermes")
class TestUninstall:
    def test_it_restores_what_was_replaced_and_keeps_later_edits_and_data(self, world):
        write(world.config, "context:\n  engine: lcm\nmemory:\n  provider: remnic\n")
        world.run(*EMBEDDED, "--replace-memory-provider", code=0)
        world.run("install", "--backend", "auto", code=0)
        edited = world.config.read_text().replace("- magic-hermes", "- magic-hermes\n    - weather")
        write(world.config, f"# later\n{edited}")
        journal = write(world.hermes / "magic-hermes/journal.db", "history")
        before = world.snapshot()
        assert "+  engine: lcm" in world.run("uninstall", "--dry-run", code=0).text
        assert world.snapshot() == before

        world.run("uninstall", code=0)

        assert world.config.read_text() == (
            "# later\ncontext:\n  engine: lcm\nmemory:\n  provider: remnic\n"
            "plugins:\n  enabled:\n    - weather\n"
        )
        assert not world.shim.parent.exists()
        assert journal.read_text() == "history"
        before = world.snapshot()
        world.run("uninstall", code=0)
        assert world.snapshot() == before

    def test_a_provider_chosen_since_stays(self, world):
        world.run(*EMBEDDED, code=0)
        write(world.config, world.config.read_text().replace("magic_context", "honcho"))
        world.run("uninstall", code=0)
        assert settings(world.config) == {"memory": {"provider": "honcho"}}

    def test_a_config_wired_by_hand_is_unwired(self, world):
        write(
            world.config,
            "a: 1\ncontext: {engine: magic-context}\nplugins:\n  enabled: [magic-hermes]\n",
        )
        world.run("uninstall", code=0)
        assert world.config.read_text() == "a: 1\n"

    def test_a_receipt_of_a_later_release_is_not_guessed_at(self, world):
        write(world.hermes / "magic-hermes/install.json", '{"format": 2}')
        assert "format 2" in world.run("uninstall", code=1).text


@pytest.mark.usefixtures("quick_hermes")
@pytest.mark.parametrize(
    ("variable", "active", "flag", "chosen"),
    [
        ("", "", "Work", ".hermes/profiles/work"),
        ("", "work\n", "", ".hermes/profiles/work"),
        ("", "work", "default", ".hermes"),
        ("data", "", "", "data"),
        ("data", "work", "", "data/profiles/work"),
        ("data/profiles/play", "work", "", "data/profiles/play"),
        ("data/profiles/play", "", "work", "data/profiles/work"),
    ],
)
def test_the_home_is_the_one_that_hermes_would_use(
    world, monkeypatch, variable, active, flag, chosen
):
    for root in (world.hermes, world.home / "data"):
        write(root / "active_profile", active)
        for name in ("work", "play"):
            (root / "profiles" / name).mkdir(parents=True)
    if variable:
        monkeypatch.setenv("HERMES_HOME", str(world.home / variable))
    world.run(*EMBEDDED, *(["--profile", flag] if flag else []), code=0)
    assert list(world.home.rglob("config.yaml")) == [world.home / chosen / "config.yaml"]
    assert (world.home / chosen / "plugins/magic_context").is_dir()


@pytest.mark.parametrize(("name", "said"), [("typo", "profile create typo"), ("../x", "cannot be")])
def test_an_unknown_profile_is_not_created(world, name, said):
    assert said in world.run(*EMBEDDED, "--profile", name, code=1).text
    assert list(world.hermes.iterdir()) == []
