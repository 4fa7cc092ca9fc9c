"""config.yaml as people save it. PyYAML, with which Hermes reads it, is the judge."""

import json
from difflib import ndiff
from pathlib import Path

import pytest
import yaml

from magic_hermes.install import required_settings
from magic_hermes.profile.config import Config
from magic_hermes.profile.config_file import read_config
from magic_hermes.profile.errors import SetupError

PATH = Path("config.yaml")
TYPICAL = """\
# My Hermes
model:
    default: "big"   # the good one
    api_key: ${KEY}
memory:  # remember things
    # which one
    provider: ''  # none yet
    limit: 0x10
plugins:
  enabled:
  - weather   # handy
  # - broken

context:
 engine: compressor
greeting: 'héllo 世界 😀'
"""
WIRED = (
    TYPICAL.replace("provider: ''", "provider: magic_context")
    .replace("handy\n", "handy\n  - magic-hermes\n")
    .replace("compressor", "magic-context")
)
# Each with the number of its lines that may change.
FORMS = {
    "empty": ("", 0),
    "comments only": ("# nothing yet", 0),
    "null document": ("---\nnull\n", 1),
    "document markers": ("%YAML 1.1\n---\nmodel: a\n...\n", 0),
    "markers only": ("---\n...\n", 0),
    "no last newline": ("model: a", 0),
    "bare sections": ("context:\nmemory:  # later\n\nplugins:", 0),
    "null sections": ("context: null\nmemory: ~  # later\nplugins: {}\n", 3),
    "null values": ("context:\n  engine:\nmemory:\n  provider: null\nplugins:\n  enabled:\n", 2),
    "flow": ("context: {engine: compressor}\nmemory: {a: 1,}\nplugins: {enabled: [x, 'y']}\n", 3),
    "flow over lines": ("plugins:\n  enabled: [\n    x,  # one\n  ]\n", 1),
    "flow with gaps": ("{context: , memory: {a: }, plugins: {enabled: []}}", 1),
    "indented": ("  model: a\n  memory:\n      a: 1\n", 0),
    "quoted keys": ('"context":\n  \'engine\': "lcm"\n', 1),
    "merge": ("base: &b\n  provider: ''\n  a: 1\nmemory:\n  <<: *b\n", 0),
    "aliased section": ("base: &b {a: 1}\nmemory: *b\n", 1),
    "aliased list": ("mine: &l [x]\nplugins:\n  enabled: *l\n", 1),
    "merged list": ("base: &b {enabled: [x]}\nplugins:\n  <<: *b\n", 0),
    "unused anchors": ("memory: &m\n  a: 1\nplugins:\n  enabled: &l\n    - x\n", 0),
    "repeated section": ("memory:\n  a: 1\nmemory:\n  b: 2\n", 0),
    "text at the end": ("model: a\nprompt: |\n  context:\n    engine: no", 0),
    "kept blank lines": ("agent:\n  prompt: |+\n    text\n\n", 0),
    "folded value": ("context:\n  engine: >-\n    compressor\nmodel: a\n", 2),
    "same names deeper": ("a:\n  context:\n    engine: x\n  memory: {provider: y}\n", 0),
    "disabled": ("plugins:\n  disabled:\n    - x\n    - magic-hermes\n", 1),
    "only disabled": ("plugins:\n  disabled:\n  - magic-hermes\n", 2),
    "disabled in flow": ("plugins: {disabled: [x, magic-hermes]}\n", 1),
}


def wire(text):
    return required_settings.wired(Config(PATH, text))


def meaning(text):
    """Without the difference between an empty setting and none."""
    sections = {
        name: {k: v for k, v in value.items() if v} if isinstance(value, dict) else value
        for name, value in (yaml.safe_load(text) or {}).items()
    }
    return {name: value for name, value in sections.items() if value}


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_only_our_lines_change(start, newline):
    assert wire(start + TYPICAL.replace("\n", newline)).text == start + WIRED.replace("\n", newline)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(("text", "changed"), FORMS.values(), ids=FORMS)
def test_every_form_is_wired_once_and_can_be_unwired(text, changed, newline):
    text = text.replace("\n", newline)
    expected = meaning(text)
    plugins = expected.get("plugins", {})
    plugins = {**plugins, "enabled": [*plugins.get("enabled", []), "magic-hermes"]}
    if others := [name for name in plugins.pop("disabled", []) if name != "magic-hermes"]:
        plugins["disabled"] = others
    expected["plugins"] = plugins
    expected["context"] = {"engine": "magic-context"}
    expected["memory"] = {**expected.get("memory", {}), "provider": "magic_context"}

    wired = wire(text)

    assert meaning(wired.text) == expected
    lines = ndiff(text.splitlines(), wired.text.splitlines())
    assert sum(line.startswith("- ") for line in lines) == changed
    assert "\r" not in text or "\n" not in wired.text.replace("\r\n", "")
    assert wire(wired.text).text == wired.text
    restored = required_settings.unwired(
        wired, required_settings.replaced(Config(PATH, text), wired)
    )
    assert meaning(restored.text) == meaning(text)


def test_json_stays_json():
    wired = json.loads(wire('{"memory": {"a": 1}, "plugins": {"enabled": ["x"]}}').text)
    assert wired["plugins"] == {"enabled": ["x", "magic-hermes"]}
    assert wired["context"] == {"engine": "magic-context"}


def test_a_section_that_aliases_ours_follows_it():
    wired = wire("memory: &m\n  a: 1\nspare: *m\n").text
    assert wired.startswith("memory: &m\n  provider: magic_context\n  a: 1\nspare: *m\n")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a: 1\nkey: [sk-secret\nb: 2\n", "line 3, column 2: .* from line 2"),
        ("a:\n\tb: 1\n", "line 2, column 1"),
        ("a:\n  b:\xa0x\n  c: 1\n", "line 3, column 4"),
        ("```yaml\na: 1\n```\n", "line 1, column 1"),
        ("magic_hermes:\n  scope: a\nmagic_hermes: {}\n", "on line 1 and again on line 3"),
        ("a: 1\nb: \x00\n", "line 2"),
        ("a: 1\n---\nb: 2\n", "line 2"),
        ("? [{a: 1}]\n: 2\n", "config.yaml"),
        ("# a list\n- a\n", "holds no settings"),
        ("a: 1\ncontext: compressor\n", "line 2: context must hold settings"),
        ("plugins:\n  enabled: weather\n", "line 2: plugins.enabled is not a list"),
        ("plugins:\n  enabled: &l [x]\ntoolsets: *l\n", "line 2: .* other settings"),
        ("context:\n  engine: &e lcm\nname: *e\n", "line 2: .* other settings"),
    ],
)
def test_what_cannot_be_edited_safely_is_refused_with_its_line(text, said):
    with pytest.raises(SetupError, match=said) as refusal:
        wire(text)
    assert "sk-secret" not in str(refusal.value)


@pytest.mark.parametrize(("encoding", "said"), [("utf-16", "is not UTF-8"), ("latin-1", "line 2")])
def test_an_encoding_that_hermes_cannot_read_is_named(tmp_path, encoding, said):
    (tmp_path / "config.yaml").write_text("a: 1\n# café\n", encoding)
    with pytest.raises(SetupError, match=said):
        Config.read(tmp_path)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("${TEAM}", "a team"), ("${env:SHELL_ONLY}", "b"), ("$TEAM", "$TEAM"), ("${NONE}", "${NONE}")],
)
def test_a_variable_means_the_same_to_every_reader(tmp_path, monkeypatch, typed, meant):
    monkeypatch.setenv("TEAM", "overridden")
    monkeypatch.setenv("SHELL_ONLY", "b")
    (tmp_path / ".env").write_text('# keys\nexport TEAM="a team" # ours\n')
    (tmp_path / "config.yaml").write_text(f"magic_hermes:\n  scope: {typed}\n")
    assert Config.read(tmp_path).settings().scope == meant
    assert read_config(tmp_path)["magic_hermes"]["scope"] == meant
