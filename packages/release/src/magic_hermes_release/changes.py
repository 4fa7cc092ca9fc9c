"""Which uncommitted changes may ride along in a release commit?

Only those that a release or an upstream sync makes. The test is on content: a new dependency
in a pyproject.toml is unreviewed code, even though a release edits that file too.
"""

from .errors import ReleaseError, listing
from .files import read_text
from .git import Git
from .pin import NPM_LOCK, PIN_FILES, read_pin, without_pin
from .workspace import Workspace


def release_files(workspace: Workspace) -> list[str]:
    return [*workspace.version_files, *PIN_FILES]


def require_clean(git: Git, why: str) -> None:
    if changed := git.changed_files():
        raise ReleaseError(listing(f"{why}, so commit or set aside these changes", changed))


def require_only_release_changes(git: Git, workspace: Workspace, base: str) -> None:
    """Compare the working tree with `base`, the commit that the remote already has."""
    committed = git.run("diff", "--name-only", "-z", "--no-renames", base, "HEAD").split("\0")
    changed = sorted({*git.changed_files(), *committed} - {""})
    if others := [name for name in changed if not _is_release_change(git, workspace, base, name)]:
        heading = "these changes are neither release metadata nor an upstream sync"
        raise ReleaseError(listing(f"{heading}; commit and push them, or set them aside", others))


def _is_release_change(git: Git, workspace: Workspace, base: str, name: str) -> bool:
    if name not in release_files(workspace):
        return False
    if name == NPM_LOCK:
        return True
    if git.ask("cat-file", "-e", f"{base}:{name}") is None:
        return False
    before = git.run("cat-file", "blob", f"{base}:{name}").removeprefix("\ufeff")
    after = read_text(git.root / name)
    return _remainder(workspace, name, before) == _remainder(workspace, name, after)


def _remainder(workspace: Workspace, name: str, text: str) -> object:
    """Return a file's content without the parts that a release may change."""
    if name in PIN_FILES:
        return without_pin(name, text, read_pin(workspace.root).package)
    return workspace.with_version(name, text, workspace.version)
