"""Decide what a repair writes, or why it must write nothing."""

from ._check import Inspection
from ._checkout import PUSH_URL, URL, Checkout
from ._git import ProvenanceError
from ._report import Write
from ._tracking import stray_merges, stray_remotes
from ._urls import is_https, matches_pin

_Values = dict[str, tuple[str, ...]]


def plan(inspection: Inspection, push_url: str | None) -> list[Write]:
    checkout = inspection.checkout
    _require_same_repository(inspection, push_url)
    wanted = _origin_values(inspection) | _branch_values(inspection)
    if push_url is not None:
        wanted[PUSH_URL] = (push_url,)
    _require_no_rewrite(inspection, wanted)
    writes = [Write(key, checkout.values(key), values) for key, values in wanted.items()]
    writes = [write for write in writes if write.before != write.after]
    for write in writes:
        _require_shared(checkout, write.key)
    return writes


def _origin_values(inspection: Inspection) -> _Values:
    checkout, pin = inspection.checkout, inspection.pin
    if inspection.origin_match().status == "ok":
        return {}
    drifted, *others = checkout.values(URL)
    values: _Values = {URL: (pin, *(url for url in others if url != pin))}
    # The configured spelling is carried, so a token that `insteadOf` adds is not copied here.
    if is_https(checkout.fetched(drifted)) and not checkout.values(PUSH_URL):
        values[PUSH_URL] = (drifted,)
    return values


def _branch_values(inspection: Inspection) -> _Values:
    checkout = inspection.checkout
    strays = stray_remotes(checkout, inspection.pin) | stray_merges(checkout)
    return {key: (right,) for key, right in strays.items()}


def _require_same_repository(inspection: Inspection, push_url: str | None) -> None:
    checkout = inspection.checkout
    if checkout.origin is None or not checkout.values(URL):
        raise ProvenanceError("there is no origin")
    if inspection.is_foreign(checkout.origin):
        raise ProvenanceError(f"origin names a different repository: {checkout.origin}")
    for facet in (inspection.pushurl_same_repo(), inspection.push_destination()):
        if facet.status == "drift":
            raise ProvenanceError(facet.message)
    if push_url is not None and inspection.is_foreign(checkout.fetched(push_url)):
        raise ProvenanceError(f"the new push URL names a different repository: {push_url}")


def _require_no_rewrite(inspection: Inspection, wanted: _Values) -> None:
    """Refuse if a URL rewrite rule matches the pin, since it would undo the repair."""
    checkout, pin = inspection.checkout, inspection.pin
    if URL not in wanted:
        return
    if not matches_pin(checkout.fetched(pin), pin):
        raise ProvenanceError(f"an insteadOf rule rewrites {pin} to {checkout.fetched(pin)}")
    has_push_url = PUSH_URL in wanted or checkout.values(PUSH_URL)
    if not has_push_url and inspection.is_foreign(checkout.pushed(pin)):
        raise ProvenanceError(f"a pushInsteadOf rule would send pushes to {checkout.pushed(pin)}")


def _require_shared(checkout: Checkout, key: str) -> None:
    """Refuse if another file sets `key`, since only the shared config is edited."""
    last_value_wins = key.endswith(".remote")
    for setting in checkout.settings:
        overridden = last_value_wins and setting.scope in ("system", "global")
        if setting.key == key and not overridden and not checkout.is_shared(setting):
            source = setting.source.removeprefix("file:").rstrip(":")
            raise ProvenanceError(f"{key} is set outside the repository's own config: {source}")
