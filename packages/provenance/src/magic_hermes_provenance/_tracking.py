"""Which branches track something that they should not, and what they should track.

All worktrees share the config, so every branch is judged, whichever one is checked out.
"""

from ._checkout import Checkout


def stray_remotes(checkout: Checkout, pin: str) -> dict[str, str]:
    """Map each drifted `branch.*.remote` to its right value."""
    strays = (branch for branch in checkout.tracking_branches if _strays(checkout, branch, pin))
    return {f"branch.{branch}.remote": "origin" for branch in strays}


def stray_merges(checkout: Checkout) -> dict[str, str]:
    """Map each drifted `branch.*.merge` to its right value. A topic branch may track any."""
    strays = {}
    for branch in checkout.tracking_branches:
        key, itself = f"branch.{branch}.merge", f"refs/heads/{branch}"
        # A `master` may follow an origin that has renamed its default branch.
        allowed = ({itself}, {f"refs/heads/{checkout.origin_head or branch}"})
        if branch in checkout.default_branches and set(checkout.values(key)) not in allowed:
            strays[key] = itself
    return strays


def _strays(checkout: Checkout, branch: str, pin: str) -> bool:
    remote = checkout.value(f"branch.{branch}.remote") or ""
    if branch in checkout.default_branches:
        return remote != "origin"
    if remote in ("origin", "."):  # "." is a topic branch that tracks a local one
        return False
    if branch == checkout.branch:
        return True
    # An idle branch may be someone's pull request, by the name or the URL of their fork.
    is_url = ":" in remote or "/" in remote
    is_fork = is_url and not checkout.same_repository(checkout.fetched(remote), pin)
    return not (is_fork or checkout.values(f"remote.{remote}.url"))
