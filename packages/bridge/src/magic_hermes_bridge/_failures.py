"""Turn the sidecar's failures into exceptions that say what to do."""

from __future__ import annotations

from ._errors import (
    Blocker,
    BridgeError,
    HistoryRewound,
    SessionLeased,
    SidecarError,
    StoreChanged,
    StoreRefused,
    UpstreamDisabled,
    UpstreamError,
    UpstreamMissing,
)
from ._files import Json

# The exit codes of host/store.mjs.
_STORE_CHANGES = {
    76: (
        "Magic Context's store was deleted or replaced while in use, and is opened afresh.",
        "What only the old one held is gone, unless `magic-hermes db restore` has a backup.",
    ),
    77: ("Another copy of Magic Context migrated the store while it was in use.", ""),
}


def error_at_exit(code: int | None, ending: str) -> SidecarError:
    if code in _STORE_CHANGES:
        return StoreChanged(*_STORE_CHANGES[code])
    return SidecarError(f"The Magic Context sidecar ended ({ending}).")


def error_from(failure: Json) -> BridgeError:
    message = failure["message"]
    match failure.get("code"):
        case "refused":
            return _refusal(failure["reason"])
        case "rewound":
            return HistoryRewound(message, "Continue it in a fork of the session.")
        case "leased":
            return SessionLeased(message, "Continue in a fork of the session.")
        case "disabled":
            return UpstreamDisabled(message, "Look for `enabled: false` in magic-context.jsonc.")
        case "unloadable":
            reason = f"Magic Context does not load: {message.rstrip('.')}."
            return UpstreamMissing(reason, "Run `magic-hermes install`.")
        case _:
            return UpstreamError(f"Magic Context failed: {message.rstrip('.')}.")


def _refusal(reason: Json) -> StoreRefused:
    kind = reason["kind"]
    store, package = reason.get("persistedVersion"), reason.get("supportedVersion")
    blockers = [Blocker(each["pid"], each["kind"]) for each in reason.get("blockingProcesses", ())]
    if kind == "schema_fence":
        said = f"The shared store is at lane {store}; this Magic Context supports lane {package}."
        fix = "Run `magic-hermes install`, which fetches a version that can open it."
    elif kind == "migration_guard":
        names = ", ".join(f"{blocker.kind} (PID {blocker.pid})" for blocker in blockers)
        said = f"The shared store cannot move from lane {store} to lane {package} under {names}."
        fix = "Stop them, or run `magic-hermes db migrate --kill-blockers`."
    elif kind == "locked":
        said = "Another program keeps Magic Context's store locked."
        fix = "`magic-hermes db blockers` shows which."
    else:
        said = f"Magic Context cannot open its store: {str(reason.get('cause', kind)).rstrip('.')}."
        fix = "Run `magic-hermes db status`."
    return StoreRefused(
        said, fix, kind=kind, store_lane=store, package_lane=package, blockers=blockers
    )
