import pytest

from magic_hermes.profile.settings import Settings


def read(**section):
    return Settings.from_config({"magic_hermes": section})


@pytest.mark.parametrize("typed", [60_000, "60000", "60,000", "60k", " 60K "])
def test_a_token_count_as_people_type_it(typed):
    assert read(target_tokens=typed) == Settings(target_tokens=60_000)


def test_choices_ignore_case_and_the_kind_of_dash():
    settings = read(backend="Magic_Context", budget_mode="fail-closed")
    assert (settings.backend, settings.budget_mode) == ("magic-context", "fail_closed")


@pytest.mark.parametrize("section", [{"target_tokens": -5}, {"budget_mode": "x"}, {"taget": 1}])
def test_a_bad_value_is_named_and_the_rest_still_count(section):
    settings = read(backend="embedded", **section)
    assert settings.backend == "embedded"
    [problem] = settings.problems
    assert f"magic_hermes.{next(iter(section))}" in problem


def test_the_environment_overrides_the_file(monkeypatch):
    monkeypatch.setenv("MAGIC_HERMES_BACKEND", "embedded")
    assert read(backend="auto").backend == "embedded"


@pytest.mark.parametrize(("typed", "meant"), [(True, True), ("on", True), ("No", False)])
def test_a_switch_is_read_as_either_yaml_reads_it(typed, meant):
    settings = Settings.from_config({"magic_hermes": {"redact": typed, "hints": typed}})
    assert (settings.redact, settings.hints, settings.problems) == (meant, meant, ())


@pytest.mark.parametrize(
    "typed",
    [
        ["telegram:1", "matrix:@ann:example.org"],
        "Telegram: 1, matrix:@ann:example.org",
        [{"telegram": 1}, {"matrix": "@ann:example.org"}],
    ],
)
def test_owners_are_read_however_they_were_listed(typed):
    settings = Settings.from_config({"magic_hermes": {"owners": typed}})
    assert (settings.owners, settings.problems) == (("telegram:1", "matrix:@ann:example.org"), ())


def test_an_owner_without_a_platform_is_named_and_nobody_is_admitted():
    settings = Settings.from_config({"magic_hermes": {"owners": [12345]}})
    assert settings.owners == () and "PLATFORM:ID" in settings.problems[0]
