"""What we ask of git. Questions write nothing, not even remote-tracking refs or the index."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from packaging.version import Version

from .errors import ReleaseError
from .programs import Outcome, attempt, output_of
from .versions import version_of_tag

REMOTE = "origin"


@dataclass(frozen=True)
class Remote:
    """The remote as it answered just now. Branches and tags map to their commits."""

    default_branch: str
    branches: dict[str, str]
    tags: dict[Version, str]

    @property
    def head(self) -> str:
        return self.branches[self.default_branch]


@dataclass(frozen=True)
class Git:
    root: Path

    def run(self, *arguments: str | Path) -> str:
        return output_of(self._attempt(*arguments))

    def ask(self, *arguments: str) -> str | None:
        """Return the answer, or None where git has none."""
        outcome = self._attempt(*arguments)
        return None if outcome.returncode else outcome.stdout.rstrip("\n")

    def commit_of(self, revision: str) -> str | None:
        return self.ask("rev-parse", "--quiet", "--verify", f"{revision}^{{commit}}")

    def subject(self, revision: str = "HEAD") -> str:
        return self.run("log", "-1", "--no-show-signature", "--format=%s", revision, "--").strip()

    def changed_files(self) -> list[str]:
        """List what differs from HEAD, staged or not, and whatever else a build would pack."""
        status = self.run("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
        # The build honours .gitignore, but not a user's own exclude files as `status` does.
        packed = self.run(
            "ls-files", "-z", "--others", "--exclude-per-directory=.gitignore", "packages/*/*"
        )
        return sorted({*(entry[3:] for entry in status.split("\0")), *packed.split("\0")} - {""})

    def remote(self) -> Remote:
        rows = [line.split("\t") for line in self.run("ls-remote", "--symref", REMOTE).splitlines()]
        heads = [value for value, ref in rows if ref == "HEAD" and value.startswith("ref: ")]
        if not heads:
            raise ReleaseError(f"{REMOTE} names no default branch")
        # An annotated tag's commit comes in a second row, `^{}`, which replaces the first.
        refs = {ref.removesuffix("^{}"): value for value, ref in rows}
        tags = _under("refs/tags/", refs).items()
        return Remote(
            default_branch=heads[0].removeprefix("ref: refs/heads/"),
            branches=_under("refs/heads/", refs),
            tags={version: commit for tag, commit in tags if (version := version_of_tag(tag))},
        )

    def require_in_step(self, remote: Remote, revision: str = "HEAD") -> None:
        branch, default = self.run("branch", "--show-current").strip(), remote.default_branch
        if branch != default:
            raise ReleaseError(
                f"this needs the default branch, {default}, not {branch or 'a detached HEAD'}"
            )
        if self.commit_of(revision) == remote.head:
            return
        if self.ask("merge-base", "--is-ancestor", remote.head, "HEAD") is None:
            raise ReleaseError(f"{REMOTE} has commits that {default} lacks: `git pull --rebase`")
        raise ReleaseError(f"{default} has commits that {REMOTE} lacks: push them first")

    def require_identity(self) -> None:
        if not (self.ask("var", "GIT_AUTHOR_IDENT") and self.ask("var", "GIT_COMMITTER_IDENT")):
            raise ReleaseError("git cannot commit here: set user.name and user.email")

    def commit(self, subject: str, paths: list[str]) -> None:
        self.run("add", "--", *(path for path in paths if self._is_addable(path)))
        self.run("commit", "--allow-empty", "--message", subject)

    def push(self, *arguments: str) -> None:
        self.run("push", "--atomic", "--no-follow-tags", REMOTE, *arguments)

    @contextmanager
    def scratch_checkout(self, commit: str) -> Iterator["Git"]:
        with TemporaryDirectory(prefix="magic-hermes-release-") as scratch:
            folder = Path(scratch).resolve() / "checkout"
            self.run("worktree", "add", "--detach", folder, commit)
            try:
                yield Git(folder)
            finally:
                self.run("worktree", "remove", "--force", folder)

    def _is_addable(self, path: str) -> bool:
        # The lock file may be absent, or ignored.
        return bool(self.run("ls-files", "--cached", "--others", "--exclude-standard", "--", path))

    def _attempt(self, *arguments: str | Path) -> Outcome:
        return attempt("git", *arguments, cwd=self.root, env={"GIT_OPTIONAL_LOCKS": "0"})


def _under(prefix: str, refs: dict[str, str]) -> dict[str, str]:
    return {ref.removeprefix(prefix): refs[ref] for ref in refs if ref.startswith(prefix)}
