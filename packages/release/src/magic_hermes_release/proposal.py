"""The evidence for adopting a new series, and the pull request text that carries it."""

import re
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from packaging.version import Version

from . import npm
from .gate import dev_command
from .github import UPSTREAM
from .pin import Pin
from .programs import WITHOUT_TOKENS, attempt, transcript
from .versions import series_of

_LONGEST_LOG = 20_000  # GitHub refuses a body over 65,536 characters
_BODY = """\
Moves Magic Context from {old} to [{new}]({releases}/tag/v{new}), and accepts series {series}.
Merging publishes nothing: release it afterwards with `magic-hermes-release publish X.Y.Z`.

## Certify

{verdict}

{log}

## Schema fence

{fence}

## Before merging

- [ ] Upstream's migration notes are reviewed, for [every release]({releases}) after v{old} up to \
v{new}. Merge only on this condition.
- [ ] The store guard is reconsidered. Does {new} still record a historian's early return as a \
failure with no reason? If not, set `RETIRES_AT_UPSTREAM` in the store package.
- [ ] CI has passed. If it has not started, close and reopen this pull request.

## Rollback

1. Before merging: close this pull request. It will not be opened again for v{new}.
2. After merging: revert it and publish a new version, which pins {old} again.
3. A store that {new} has migrated stays migrated, and {old} will refuse it. Stop every harness \
and restore the backup made before the migration; whatever was stored since is lost.

{marker}
"""


@dataclass(frozen=True)
class Evidence:
    certified: bool
    log: str
    old_fence: int | None
    new_fence: int | None


def gather_evidence(root: Path, old: Pin, new: Version) -> Evidence:
    """Certify the copy installed under `root`. A failure is a finding, not an error."""
    with TemporaryDirectory() as data:
        # Certify records a pass, which must not unlock the series for the operator's own Hermes.
        env = {**WITHOUT_TOKENS, "XDG_DATA_HOME": data}
        certify = ("magic-hermes", "certify", "--package-root", old.installed_copy(root))
        command = (*dev_command(root), *certify)
        outcome = attempt(*command, cwd=root, env=env, timeout=1800)
    certified = outcome.returncode == 0
    return Evidence(
        certified=certified,
        log=outcome.stdout.strip() if certified else transcript(outcome),
        old_fence=npm.schema_fence(root, old.package, old.version),
        new_fence=npm.schema_fence(root, old.package, new),
    )


def marker(commit: str) -> str:
    """Record in the body which commit its evidence is for."""
    return f"<!-- magic-hermes-release v1: evidence for {commit} -->"


def proposal_body(old: Version, new: Version, evidence: Evidence, commit: str) -> str:
    verdict = "**Passed**" if evidence.certified else "**FAILED. Do not merge.** It ran"
    return _BODY.format(
        old=old,
        new=new,
        series=series_of(new),
        releases=f"https://github.com/{UPSTREAM}/releases",
        verdict=f"{verdict} on {commit}.",
        log=_code_block(evidence.log[-_LONGEST_LOG:]),
        fence=_describe_fence(old, new, evidence),
        marker=marker(commit),
    )


def _describe_fence(old: Version, new: Version, evidence: Evidence) -> str:
    before, after = evidence.old_fence, evidence.new_fence
    if before is None or after is None:
        unread = old if before is None else new
        return f"**Unknown**: {unread} shows no `LATEST_SUPPORTED_VERSION`. Assume that it moves."
    if before == after:
        return f"Unchanged at {before}."
    return (
        f"**Moves from {before} to {after}.** The first start of {new} migrates the shared store, "
        "which locks out every older copy, Pi's and OpenCode's included."
    )


def _code_block(text: str) -> str:
    """Fence the text with more backticks than it holds, so that it cannot become markup."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"
