"""Propose a new series of Magic Context in one pull request. Nothing here publishes.

This runs every hour, so it leaves alone what is current, what was declined, and other people's
commits. It works in a scratch checkout, never in the caller's.
"""

from pathlib import Path

from packaging.version import Version

from . import npm
from .changes import require_clean
from .errors import ReleaseError
from .git import REMOTE, Git
from .github import GitHub, PullRequest
from .pin import PIN_FILES, read_pin
from .proposal import gather_evidence, marker, proposal_body
from .steps import Steps, say
from .upstream import require_allowed, sync_upstream
from .versions import version_of_tag

_BRANCH_PREFIX = "sync/magic-context-"


class Adoption:
    """Proposes one version. The constructor checks the preconditions and changes nothing."""

    def __init__(self, root: Path, version: Version, wait: float, steps: Steps) -> None:
        self._version, self._wait, self._steps = version, wait, steps
        self._branch = f"{_BRANCH_PREFIX}v{version}"
        self._title = f"Adopt Magic Context v{version}"
        self._pin = read_pin(root)
        require_allowed(self._pin, version, allow_series_jump=True)
        if not self._pin.is_series_jump(version):
            raise ReleaseError(f"{version} is in the pinned series: use sync-upstream and publish")
        self._git = Git(root)
        self._github = GitHub(self._git)
        self._github.require_login()
        self._remote = self._git.remote()
        self._git.require_in_step(self._remote)
        self._git.require_identity()
        require_clean(self._git, "an adoption starts from the default branch as pushed")

    def propose(self) -> None:
        proposals = self._open_proposals()
        current = proposals.pop(self._version, None)
        if not current and (closed := self._closed_proposals()):
            say(f"{closed[0].url} is closed. Reopen it to take up v{self._version} again.")
            return
        if proposals and (newest := max(proposals)) > self._version:
            raise ReleaseError(f"{proposals[newest].url} proposes v{newest}: close it first")
        verb = f"update #{current.number}" if current else "open a pull request"
        what = f"certify {self._version} on {self._branch}, and {verb}"
        self._steps.run(what, self._refresh, current)
        for older in proposals.values():
            comment = f"Superseded by v{self._version}. The branch is kept."
            what = f"close #{older.number}, which this supersedes"
            self._steps.run(what, self._github.close_pull_request, older.number, comment)

    def _open_proposals(self) -> dict[Version, PullRequest]:
        return {
            version: each
            for each in self._github.pull_requests("--state", "open")
            if each.branch.startswith(_BRANCH_PREFIX)
            and (version := version_of_tag(each.branch.removeprefix(_BRANCH_PREFIX)))
        }

    def _closed_proposals(self) -> list[PullRequest]:
        return self._github.pull_requests("--state", "closed", "--head", self._branch)

    def _refresh(self, current: PullRequest | None) -> None:
        kept = self._commit_to_keep()
        if current and kept and marker(kept) in current.body:
            say(f"{current.url} is up to date.")
            return
        with self._git.scratch_checkout(kept or self._remote.head) as checkout:
            body = self._certify(checkout, is_synced=kept is not None)
        if current:
            say(self._github.edit_pull_request(current.number, body))
        else:
            base = self._remote.default_branch
            say(self._github.open_pull_request(self._branch, base, self._title, body))

    def _commit_to_keep(self) -> str | None:
        """Return the branch's tip, unless it is absent, or only our commit on an outdated base."""
        tip = self._remote.branches.get(self._branch)
        if tip is None:
            return None
        self._git.run("fetch", "--no-tags", REMOTE, f"refs/heads/{self._branch}")
        commits = self._git.run("rev-list", f"{self._remote.head}..{tip}").split()
        files = self._git.run("diff", "--name-only", f"{self._remote.head}...{tip}").splitlines()
        is_only_ours = len(commits) <= 1 and set(files) <= set(PIN_FILES)
        return None if is_only_ours and self._git.commit_of(f"{tip}^") != self._remote.head else tip

    def _certify(self, checkout: Git, is_synced: bool) -> str:
        if not is_synced:
            sync_upstream(checkout.root, self._version, self._wait, self._steps)
            checkout.commit(self._title, list(PIN_FILES))
        if (pinned := read_pin(checkout.root).version) != self._version:
            raise ReleaseError(
                f"{self._branch} pins {pinned}: restore the pin or delete the branch"
            )
        npm.install_pinned(checkout.root)
        evidence = gather_evidence(checkout.root, self._pin, self._version)
        commit = checkout.run("rev-parse", "HEAD").strip()
        if not is_synced:
            # The lease refuses if anyone pushed while we certified.
            ref, seen = f"refs/heads/{self._branch}", self._remote.branches.get(self._branch, "")
            self._git.push(f"--force-with-lease={ref}:{seen}", f"{commit}:{ref}")
        return proposal_body(self._pin.version, self._version, evidence, commit)
