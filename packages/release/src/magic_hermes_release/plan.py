"""Which version is being released, how far did an earlier run get, and may this one go on?

There is no state file. Progress is read from git and GitHub, so any clone can resume.
"""

from dataclasses import dataclass
from enum import IntEnum, auto

from packaging.version import Version

from .changes import require_clean, require_only_release_changes
from .errors import ReleaseError
from .git import REMOTE, Git, Remote
from .github import GitHub, ReleaseState
from .versions import next_patch
from .workspace import Workspace


class Stage(IntEnum):
    NEW = auto()
    COMMITTED = auto()
    PUSHED = auto()
    PUBLISHED = auto()


@dataclass(frozen=True)
class Plan:
    version: Version
    stage: Stage
    remote: Remote

    @property
    def tag(self) -> str:
        return f"v{self.version}"


def commit_subject(version: Version) -> str:
    return f"release: v{version}"


def plan_release(git: Git, github: GitHub, workspace: Workspace, wanted: Version | None) -> Plan:
    """Plan `wanted`, or the next patch if it is None."""
    github.require_login()
    remote = git.remote()
    version = wanted or _next_patch(git, github, remote, workspace.version)
    if version in remote.tags:
        return Plan(version, _stage_once_pushed(git, github, remote, workspace, version), remote)
    return Plan(version, _stage_before_push(git, remote, workspace, version), remote)


def is_unfinished(git: Git, github: GitHub, remote: Remote, version: Version) -> bool:
    """Tell whether HEAD is a version whose tag is out but whose GitHub release is not."""
    is_head = remote.tags.get(version) == git.commit_of("HEAD")
    return is_head and github.release_state(f"v{version}") is not ReleaseState.PUBLISHED


def _next_patch(git: Git, github: GitHub, remote: Remote, current: Version) -> Version:
    if current not in remote.tags or is_unfinished(git, github, remote, current):
        return current
    # With nothing new since the tag, this is a rerun and must not make a second release.
    is_rerun = remote.tags[current] == git.commit_of("HEAD") and not git.changed_files()
    if is_rerun:
        git.require_in_step(remote)  # or a stale clone would report that there is nothing new
    return current if is_rerun else next_patch(current)


def _stage_once_pushed(
    git: Git, github: GitHub, remote: Remote, workspace: Workspace, version: Version
) -> Stage:
    # Nothing more will be pushed, so the branch is immaterial: only the tag's own tree matters.
    tag = f"v{version}"
    if remote.tags[version] != git.commit_of("HEAD"):
        _require_forwards(version, workspace.version)
        raise ReleaseError(
            f"{tag} is on {REMOTE} and does not point at HEAD: "
            "choose a higher version, or check the tag out to finish or redeploy it"
        )
    require_clean(git, f"{tag} is already tagged")
    if version != workspace.version:
        raise ReleaseError(f"{tag} points at packages whose version is {workspace.version}")
    is_published = github.release_state(tag) is ReleaseState.PUBLISHED
    return Stage.PUBLISHED if is_published else Stage.PUSHED


def _stage_before_push(git: Git, remote: Remote, workspace: Workspace, version: Version) -> Stage:
    tag, head = f"v{version}", git.commit_of("HEAD")
    _require_forwards(version, max([workspace.version, *remote.tags]))
    is_committed = git.subject() == commit_subject(version) and version == workspace.version
    git.require_in_step(remote, "HEAD^" if is_committed and head != remote.head else "HEAD")
    git.require_identity()
    if git.commit_of(f"refs/tags/{tag}") not in {None, head}:
        raise ReleaseError(f"a local tag {tag} points at another commit: `git tag -d {tag}`")
    require_only_release_changes(git, workspace, remote.head)
    if not is_committed:
        return Stage.NEW
    require_clean(git, f"{tag} is already committed")
    return Stage.COMMITTED


def _require_forwards(version: Version, latest: Version) -> None:
    if version < latest:
        raise ReleaseError(f"{version} goes backwards from {latest}")
