"""Judge a checkout against the pin, one facet at a time."""

import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ._checkout import PUSH_URL, URL, Checkout, read_checkout
from ._git import DEFAULT_TIMEOUT, ProvenanceError
from ._report import Facet, Report, Status, Tier
from ._tracking import stray_merges, stray_remotes
from ._urls import displayable, matches_pin

EXPECTED_ORIGIN = "git@github.com:codeo1io/magic-hermes.git"
PROGRAM = "magic-hermes-provenance"


def check(
    path: str | os.PathLike[str] = ".",
    *,
    expect: str = EXPECTED_ORIGIN,
    timeout: float = DEFAULT_TIMEOUT,
) -> Report:
    """Check the repository that holds `path`. It writes nothing, and reports rather than raises.

    `timeout` bounds each call to git, in seconds; the first to exceed it ends the check.
    """
    try:
        return Inspection(read_checkout(Path(path), timeout), expect.strip()).report()
    except ProvenanceError as error:
        facet = _facet("repo_readable", "drift", str(error))
        repo = Path(os.path.realpath(path))
        return Report(repo, displayable(expect), (facet,), error=facet.message)


@dataclass(frozen=True)
class Inspection:
    checkout: Checkout
    pin: str

    def report(self) -> Report:
        origin = self.checkout.origin
        facets = (
            _facet("repo_readable", "ok", str(self.checkout.root)),
            self.origin_match(),
            self.pushurl_same_repo(),
            self.push_destination(),
            *self.tracking(),
        )
        same = origin is not None and not self.is_foreign(origin)
        return Report(self.checkout.root, displayable(self.pin), facets, same_repository=same)

    def is_foreign(self, url: str) -> bool:
        return not self.checkout.same_repository(url, self.pin)

    def origin_match(self) -> Facet:
        origin = self.checkout.origin
        if origin is None:
            fix = shlex.join(["git", "remote", "add", "origin", self.pin])
            return _facet("origin_match", "drift", "there is no origin", fix)
        if matches_pin(origin, self.pin):
            return _facet("origin_match", "ok", f"origin is {origin}")
        message = f"origin is {origin}, not {self.pin}"
        return _facet("origin_match", "drift", message, self._origin_fix(origin))

    def pushurl_same_repo(self) -> Facet:
        if not self.checkout.values(PUSH_URL):
            return _facet("pushurl_same_repo", "ok", "no push URL is set")
        urls = self.checkout.push_urls("origin")
        if foreign := [url for url in urls if self.is_foreign(url)]:
            message = f"a push URL names a different repository: {' and '.join(foreign)}"
            return _facet("pushurl_same_repo", "drift", message, _unset(PUSH_URL))
        return _facet("pushurl_same_repo", "ok", f"pushes go to {' and '.join(urls)}")

    def push_destination(self) -> Facet:
        detours = [detour for detour in self._push_routes() if self.is_foreign(detour[1])]
        if not detours:
            return _facet("push_destination", "ok", "nothing else redirects a push")
        message = " and ".join(f"{cause} sends pushes to {url}" for cause, url, _ in detours)
        fixes = dict.fromkeys(fix for _, _, fix in detours)
        return _facet("push_destination", "drift", message, "; ".join(fixes))

    def tracking(self) -> tuple[Facet, Facet]:
        remotes, merges = stray_remotes(self.checkout, self.pin), stray_merges(self.checkout)
        return (
            self._tracking("branch_tracking", "strict", "remote", remotes),
            self._tracking("branch_merge_tracking", "advisory", "merge", merges),
        )

    def _tracking(self, id: str, tier: Tier, name: str, strays: dict[str, str]) -> Facet:
        branch = self.checkout.branch
        if strays:
            message = "; ".join(f"{self._state(key)}, not {right}" for key, right in strays.items())
            return _facet(id, "drift", message, self._repair_command(), tier)
        if branch in self.checkout.tracking_branches:
            return _facet(id, "ok", self._state(f"branch.{branch}.{name}"), tier=tier)
        note = "HEAD is detached" if branch is None else f"{branch} tracks nothing yet"
        return _facet(id, "info", note, tier=tier)

    def _state(self, key: str) -> str:
        return f"{key} is {' and '.join(self.checkout.values(key)) or 'unset'}"

    def _push_routes(self) -> Iterator[tuple[str, str, str]]:
        """Yield the cause, URL and fix of each push route that no other facet covers."""
        checkout = self.checkout
        urls = checkout.values(URL)
        # Maestro's comparison accepts some URLs of other repositories, such as `repo.git.git`.
        if checkout.origin is not None and matches_pin(checkout.origin, self.pin):
            yield URL, checkout.origin, self._set_url_command()
        for url in urls[1:]:
            fix = shlex.join(["git", "config", "--replace-all", URL, self.pin])
            yield f"a second {URL}", checkout.fetched(url), fix
        for url in () if checkout.values(PUSH_URL) else urls:
            if checkout.pushed(url) != checkout.fetched(url):
                yield "pushInsteadOf", checkout.pushed(url), _remove_rule("pushInsteadOf")
        branches = sorted(filter(None, {checkout.branch, *checkout.default_branches}))
        branch_keys = [f"branch.{branch}.pushRemote" for branch in branches]
        for key in [*branch_keys, "remote.pushDefault"]:
            section, _, name = key.rpartition(".")
            remote = checkout.value(f"{section}.{name.lower()}")
            if remote and remote != "origin":
                yield from ((key, url, _unset(key)) for url in checkout.push_urls(remote))

    def _origin_fix(self, origin: str) -> str:
        if not matches_pin(self.checkout.fetched(self.pin), self.pin):
            return _remove_rule("insteadOf")
        return self._set_url_command() if self.is_foreign(origin) else self._repair_command()

    def _set_url_command(self) -> str:
        return shlex.join(["git", "remote", "set-url", "origin", self.pin])

    def _repair_command(self) -> str:
        expect = [] if self.pin == EXPECTED_ORIGIN else ["--expect", self.pin]
        return shlex.join([PROGRAM, "--repair", "--path", str(self.checkout.root), *expect])


def _facet(
    id: str, status: Status, message: str, fix: str | None = None, tier: Tier = "strict"
) -> Facet:
    return Facet(id, tier, status, displayable(message), fix and displayable(fix))


def _unset(key: str) -> str:
    return shlex.join(["git", "config", "--unset-all", key])


def _remove_rule(kind: str) -> str:
    return f"remove the url.*.{kind} rule (git config --show-origin --get-regexp '^url')"
