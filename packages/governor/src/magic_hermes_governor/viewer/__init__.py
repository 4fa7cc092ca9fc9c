"""Say who is reading a conversation, and which scopes they may read and write."""

from .checkout import BindingError, binding_path, find_work_tree, read_binding, write_binding
from .keys import PROFILE, TERMINAL, Origin, Reader, RemoteFolder, ScopeKey, Speaker
from .projects import Projects
from .resolve import resolve_viewer, viewer_of_scope
from .viewer import Scope, Viewer

__all__ = [
    "PROFILE",
    "TERMINAL",
    "BindingError",
    "Origin",
    "Projects",
    "Reader",
    "RemoteFolder",
    "Scope",
    "ScopeKey",
    "Speaker",
    "Viewer",
    "binding_path",
    "find_work_tree",
    "read_binding",
    "resolve_viewer",
    "viewer_of_scope",
    "write_binding",
]
