"""Read, once, everything about a checkout that decides where it fetches and pushes."""

import re
from dataclasses import dataclass
from pathlib import Path

from ._git import GitRunner
from ._urls import identity

URL = "remote.origin.url"
PUSH_URL = "remote.origin.pushurl"
_TRACKING = re.compile(r"branch\.(.+)\.(?:remote|merge)")


@dataclass(frozen=True)
class Setting:
    key: str
    value: str
    scope: str
    source: str


@dataclass(frozen=True)
class Checkout:
    git: GitRunner
    config_file: Path
    settings: tuple[Setting, ...]
    branch: str | None
    origin: str | None
    """What `git remote get-url origin` prints, so with `insteadOf` applied."""
    origin_head: str | None
    """Origin's default branch, if the clone recorded it."""

    @property
    def default_branches(self) -> set[str]:
        return {"main", "master", self.origin_head or "main"}

    @property
    def tracking_branches(self) -> list[str]:
        found = (_TRACKING.fullmatch(setting.key) for setting in self.settings)
        return list(dict.fromkeys(match[1] for match in found if match))

    @property
    def root(self) -> Path:
        return self.git.directory

    def values(self, key: str) -> tuple[str, ...]:
        return tuple(setting.value for setting in self.settings if setting.key == key)

    def value(self, key: str) -> str | None:
        return next(reversed(self.values(key)), None)

    def same_repository(self, url: str, other: str) -> bool:
        return identity(url, self.root) == identity(other, self.root)

    def is_shared(self, setting: Setting) -> bool:
        """Tell whether `setting` is in the config file that all worktrees share."""
        return (self.root / setting.source.removeprefix("file:")).resolve() == self.config_file

    def push_urls(self, remote: str) -> list[str]:
        """List the URLs that `git push REMOTE` goes to. Git takes an unknown name for a URL."""
        urls = _get_url(self.git, "--push", "--all", "--", remote)
        return [self.pushed(remote)] if urls is None else urls.split("\n")

    def fetched(self, url: str) -> str:
        return self._rewritten(url, "insteadof") or url

    def pushed(self, url: str) -> str:
        return self._rewritten(url, "pushinsteadof") or self.fetched(url)

    def _rewritten(self, url: str, kind: str) -> str | None:
        rules = [
            (setting.value, setting.key[len("url.") : -len(kind) - 1])
            for setting in self.settings
            if setting.key.startswith("url.")
            and setting.key.endswith(f".{kind}")
            and url.startswith(setting.value)
        ]
        if not rules:
            return None
        prefix, base = max(rules, key=lambda rule: len(rule[0]))
        return base + url.removeprefix(prefix)


def read_checkout(path: Path, timeout: float) -> Checkout:
    git = GitRunner(_root(GitRunner(path, timeout)), timeout)
    head = git.lookup("symbolic-ref", "HEAD", absent="not a symbolic ref")
    default = git.lookup("symbolic-ref", "refs/remotes/origin/HEAD", absent="not a symbolic ref")
    return Checkout(
        git=git,
        config_file=(git.directory / git.run("rev-parse", "--git-common-dir") / "config").resolve(),
        settings=_settings(git),
        branch=head and head.removeprefix("refs/heads/"),
        origin=_get_url(git, "origin"),
        origin_head=default and default.removeprefix("refs/remotes/origin/"),
    )


def _root(git: GitRunner) -> Path:
    work_tree = git.lookup("rev-parse", "--show-toplevel", absent="must be run in a work tree")
    return Path(work_tree or git.run("rev-parse", "--absolute-git-dir"))


def _get_url(git: GitRunner, *args: str) -> str | None:
    return git.lookup("remote", "get-url", *args, absent="No such remote")


def _settings(git: GitRunner) -> tuple[Setting, ...]:
    fields = git.run("config", "--list", "--null", "--show-scope", "--show-origin").split("\0")
    settings = []
    for scope, source, entry in zip(fields[0::3], fields[1::3], fields[2::3], strict=False):
        key, _, value = entry.partition("\n")
        settings.append(Setting(key, value, scope, source))
    return tuple(settings)
