"""A scripted model on loopback: as strict as a real provider, and it measures what it is sent."""

from .exchange import Call, Reply, Request, Seen
from .server import Provider

__all__ = ["Call", "Provider", "Reply", "Request", "Seen"]
