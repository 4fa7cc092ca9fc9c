"""Find Node and Magic Context, and run it in a sidecar.

Hermes imports this at every start, so each name is loaded when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._certify import Certificate, Check, certify, certify_in_background
    from ._cli import configure_certify
    from ._copies import Copy, find_copies, peer_variables, read_copy, store_path
    from ._dry_run import filler_summary, throwaway_home
    from ._errors import (
        Blocker,
        BridgeError,
        FrameTooLarge,
        HistoryRewound,
        Interrupted,
        NodeMissing,
        SessionLeased,
        SidecarError,
        SidecarTimeout,
        StoreChanged,
        StoreRefused,
        StoreUnusable,
        Unavailable,
        UnsupportedVersion,
        UpstreamDisabled,
        UpstreamError,
        UpstreamMissing,
    )
    from ._handshake import list_commands, open_store, tool_schemas
    from ._host import Host
    from ._manifest import Manifest, manifest
    from ._node import MINIMUM_NODE, Node, fetch_node, find_node
    from ._paths import data_root, node_prefix, npm_prefix, peers_prefix, user_config_path
    from ._peer import interruptible
    from ._pool import Pool, shared_pool
    from ._project import project_directory
    from ._record import (
        InstallRecord,
        install_record_path,
        read_install_record,
        write_install_record,
    )
    from ._runtime import (
        Runtime,
        failed_check,
        find_copy,
        find_runtime,
        is_certified,
        sidecar_package_root,
    )
    from ._session import Session
    from ._store import current_lane, probe_wal, require_wal
    from ._types import (
        ChildRequest,
        ChildResult,
        ChildToolCall,
        Command,
        CommandResult,
        Compaction,
        Entry,
        Handshake,
        Model,
        Notice,
        PiUsage,
        Render,
        RenderedMessage,
        SessionInfo,
        ToolResult,
        ToolSchema,
    )

__all__ = [
    "MINIMUM_NODE",
    "Blocker",
    "BridgeError",
    "Certificate",
    "Check",
    "ChildRequest",
    "ChildResult",
    "ChildToolCall",
    "Command",
    "CommandResult",
    "Compaction",
    "Copy",
    "Entry",
    "FrameTooLarge",
    "Handshake",
    "HistoryRewound",
    "Host",
    "InstallRecord",
    "Interrupted",
    "Manifest",
    "Model",
    "Node",
    "NodeMissing",
    "Notice",
    "PiUsage",
    "Pool",
    "Render",
    "RenderedMessage",
    "Runtime",
    "Session",
    "SessionInfo",
    "SessionLeased",
    "SidecarError",
    "SidecarTimeout",
    "StoreChanged",
    "StoreRefused",
    "StoreUnusable",
    "ToolResult",
    "ToolSchema",
    "Unavailable",
    "UnsupportedVersion",
    "UpstreamDisabled",
    "UpstreamError",
    "UpstreamMissing",
    "certify",
    "certify_in_background",
    "configure_certify",
    "current_lane",
    "data_root",
    "failed_check",
    "fetch_node",
    "filler_summary",
    "find_copies",
    "find_copy",
    "find_node",
    "find_runtime",
    "install_record_path",
    "interruptible",
    "is_certified",
    "list_commands",
    "manifest",
    "node_prefix",
    "npm_prefix",
    "open_store",
    "peer_variables",
    "peers_prefix",
    "probe_wal",
    "project_directory",
    "read_copy",
    "read_install_record",
    "require_wal",
    "shared_pool",
    "sidecar_package_root",
    "store_path",
    "throwaway_home",
    "tool_schemas",
    "user_config_path",
    "write_install_record",
]

# Cheapest first: a name is looked for in each module in turn.
_MODULES = (
    "_errors",
    "_paths",
    "_manifest",
    "_record",
    "_copies",
    "_node",
    "_store",
    "_runtime",
    "_cli",
    "_project",
    "_types",
    "_host",
    "_peer",
    "_handshake",
    "_pool",
    "_dry_run",
    "_session",
    "_certify",
)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        modules = (import_module(f".{module}", __name__) for module in _MODULES)
        value = next(getattr(module, name) for module in modules if hasattr(module, name))
        globals()[name] = value
        return value
