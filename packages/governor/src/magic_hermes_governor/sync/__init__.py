"""Share a scope's memories with other machines, through a folder that something else carries."""

from .folders import SharedFolder, set_folder, shared_folders, stop_sharing
from .receiving import Receiver
from .sending import locked, send

__all__ = [
    "Receiver",
    "SharedFolder",
    "locked",
    "send",
    "set_folder",
    "shared_folders",
    "stop_sharing",
]
