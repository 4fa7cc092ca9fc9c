"""What we ask of GitHub, through `gh`."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any

from packaging.version import Version

from .errors import ReleaseError
from .git import REMOTE, Git
from .programs import Outcome, attempt, output_of, transcript
from .versions import version_of_tag

HOME = "codeo1io/magic-hermes"
UPSTREAM = "cortexkit/magic-context"
_HOSTED = re.compile(r"(?:\w+://[^/]+/|[^/:]+:)([\w.-]+/[\w.-]+?)(?:\.git)?/?")


class ReleaseState(Enum):
    MISSING = "missing"
    DRAFT = "draft"
    PUBLISHED = "published"


@dataclass(frozen=True)
class PullRequest:
    number: int
    branch: str
    body: str
    url: str


class GitHub:
    def __init__(self, git: Git) -> None:
        self._root = git.root
        # Named in every call: left alone, gh prefers a remote called `upstream` to ours.
        hosted = _HOSTED.fullmatch(git.ask("config", f"remote.{REMOTE}.url") or "")
        self.repository = hosted[1] if hosted else HOME

    def require_login(self) -> None:
        outcome = self._attempt("auth", "status", "--hostname", "github.com")
        if outcome.returncode:
            raise ReleaseError(f"gh is not logged in: `gh auth login`\n{transcript(outcome)}")

    def upstream_releases(self) -> set[Version]:
        """Return Magic Context's stable core releases."""
        pages = self._attempt("api", "--paginate", f"repos/{UPSTREAM}/releases?per_page=100")
        return {
            version
            for release in _items(output_of(pages))
            if not (release["draft"] or release["prerelease"])
            and (version := version_of_tag(release["tag_name"]))
        }

    def release_state(self, tag: str) -> ReleaseState:
        outcome = self._attempt(
            "release", "view", tag, "--json", "isDraft", "--repo", self.repository
        )
        # Any other failure, such as an outage, says nothing about the release.
        if outcome.returncode and "release not found" in outcome.stderr:
            return ReleaseState.MISSING
        is_draft = json.loads(output_of(outcome))["isDraft"]
        return ReleaseState.DRAFT if is_draft else ReleaseState.PUBLISHED

    def publish_release(self, tag: str, notes: str, files: Sequence[Path]) -> None:
        described = ("--verify-tag", "--title", tag, "--notes-file", "-")
        state = self.release_state(tag)
        if state is ReleaseState.MISSING:
            self._run("release", "create", tag, *files, *described, stdin=notes)
        elif state is ReleaseState.DRAFT:  # gh uploads to a draft, and may have died doing so
            self._run("release", "upload", tag, *files, "--clobber")
            self._run("release", "edit", tag, "--draft=false", *described, stdin=notes)

    def pull_requests(self, *filters: str) -> list[PullRequest]:
        """List the pull requests from this repository's branches, leaving out those of forks."""
        fields = "number,headRefName,body,url,isCrossRepository"
        listed = self._run("pr", "list", *filters, "--limit", "1000", "--json", fields)
        return [
            PullRequest(each["number"], each["headRefName"], each["body"], each["url"])
            for each in _items(listed)
            if not each["isCrossRepository"]
        ]

    def open_pull_request(self, branch: str, base: str, title: str, body: str) -> str:
        described = ("--title", title, "--body-file", "-")
        return self._run("pr", "create", "--head", branch, "--base", base, *described, stdin=body)

    def edit_pull_request(self, number: int, body: str) -> str:
        return self._run("pr", "edit", str(number), "--body-file", "-", stdin=body)

    def close_pull_request(self, number: int, comment: str) -> None:
        self._run("pr", "close", str(number), "--comment", comment)

    def _run(self, *arguments: str | Path, stdin: str = "") -> str:
        return output_of(self._attempt(*arguments, "--repo", self.repository, stdin=stdin)).strip()

    def _attempt(self, *arguments: str | Path, stdin: str = "") -> Outcome:
        plain = {"GH_FORCE_TTY": None, "CLICOLOR_FORCE": None}  # either would colour the JSON
        return attempt("gh", *arguments, cwd=self._root, env=plain, stdin=stdin)


def _items(pages: str) -> Iterator[Any]:
    """Read JSON arrays printed back to back. Some versions of gh merge them into one."""
    while pages := pages.strip():
        try:
            page, end = json.JSONDecoder().raw_decode(pages)
        except json.JSONDecodeError:
            page = None
        if not isinstance(page, list):
            raise ReleaseError(f"gh printed something other than a JSON list: {pages[:200]}")
        yield from page
        pages = pages[end:]
