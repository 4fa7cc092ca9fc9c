"""Our few settings: `magic_hermes:` in Hermes' config.yaml."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:  # reading the settings must not load the engine
    from magic_hermes_governor.providers import Mode

SECTION = "magic_hermes"
BackendChoice = Literal["auto", "magic-context", "embedded"]
OWNERS_NEEDED = (
    "several people use the gateway and magic_hermes.owners is not set, so no chat is sent USER.md;"
    " `magic-hermes install` asks which accounts are yours"
)


@dataclass(frozen=True)
class Settings:
    backend: BackendChoice = "auto"
    target_tokens: int | None = None
    budget_mode: Mode = "hard_cascade"
    scope: str | None = None
    hints: bool = True
    redact: bool = False
    owners: tuple[str, ...] = ()
    auto_reduce: bool = True
    checkpoints: bool = True
    learn: bool = False
    embedding_model: str | None = None
    child_steps: int = 150
    child_tokens: int = 2_000_000
    problems: tuple[str, ...] = ()
    """Values that were ignored, each with the reason. A typo must not end a conversation."""

    def are_several_people(self, gateway_users: Iterable[str]) -> bool:
        """Count these with the owner. Until `owners` is set, a sole user may well be the owner."""
        people = (user for user in gateway_users if not user.startswith("webhook:"))
        return sum(user not in self.owners for user in people) + bool(self.owners) > 1

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Settings:
        section = config.get(SECTION) or {}
        if not isinstance(section, Mapping):
            return cls(problems=(f"{SECTION} in config.yaml must hold settings; it is ignored",))
        given = [(f"{SECTION}.{name}", name, value) for name, value in section.items()]
        given += [(variable, name, os.environ.get(variable) or None) for variable, name in _ENV]
        values, problems = {}, []
        for label, name, value in given:
            if name not in _READERS:
                problems.append(f"{label} is not a setting; there are {', '.join(_READERS)}")
            elif value is not None:
                try:
                    values[name] = _READERS[name](value)
                except ValueError as error:
                    problems.append(f"{label} is {value!r} and is ignored: {error}")
        return cls(**values, problems=tuple(problems))


def read_setting(name: str, value: object) -> Any:
    """Convert a value that was typed for a setting, or raise `ValueError` with what to type."""
    try:
        return _READERS[name](value)
    except ValueError as error:
        raise ValueError(f"{name} cannot be {value!r}: {error}") from None


def _one_of(*choices: str) -> Callable[[object], str]:
    def read(value: object) -> str:
        typed = str(value).strip().lower().replace("_", "-")
        for choice in choices:
            if choice.replace("_", "-") == typed:
                return choice
        raise ValueError(f"use one of {', '.join(choices)}")

    return read


def _token_count(value: object) -> int:
    digits = str(value).strip().lower().replace(",", "").replace("_", "")
    digits = digits[:-1] + "000" if digits.endswith("k") else digits
    if not digits.isdecimal() or int(digits) < 1_000:
        raise ValueError("use a whole number of tokens, 1000 or more")
    return int(digits)


def _step_count(value: object) -> int:
    if not str(value).strip().isdecimal() or int(str(value)) < 2:
        raise ValueError("use a whole number of steps, 2 or more")
    return int(str(value))


def _name(value: object) -> str:
    name = str(value).strip()
    if isinstance(value, (Mapping, list)) or not name or not name.isprintable():
        raise ValueError("use a name")
    return name


def _people(value: object) -> tuple[str, ...]:
    listed = [value] if isinstance(value, Mapping) else value
    pairs: list[tuple[object, object]] = []
    for each in listed if isinstance(listed, list) else filter(str.strip, str(listed).split(",")):
        # YAML reads `- telegram: 12345` as a mapping.
        pairs += each.items() if isinstance(each, Mapping) else [str(each).partition(":")[::2]]
    if not all(isinstance(who, (str, int)) and str(who).strip() for _, who in pairs):
        raise ValueError("use a list of PLATFORM:ID, such as [telegram:12345]")
    return tuple(f"{str(platform).strip().lower()}:{str(who).strip()}" for platform, who in pairs)


def _switch(value: object) -> bool:
    """Read a boolean. Hermes takes `on` and `yes` as true, which YAML 1.2 leaves as words."""
    typed = str(value).strip().lower()
    if typed not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ValueError("use true or false")
    return typed in ("true", "yes", "on", "1")


_READERS: dict[str, Callable[[object], Any]] = {
    "backend": _one_of("auto", "magic-context", "embedded"),
    "target_tokens": _token_count,
    "budget_mode": _one_of("hard_cascade", "soft_warn", "fail_closed"),
    "scope": _name,
    "hints": _switch,
    "redact": _switch,
    "owners": _people,
    "auto_reduce": _switch,
    "checkpoints": _switch,
    "learn": _switch,
    "embedding_model": _name,
    "child_steps": _step_count,
    "child_tokens": _token_count,
}
_ENV = (("MAGIC_HERMES_BACKEND", "backend"), ("MAGIC_HERMES_SCOPE", "scope"))
