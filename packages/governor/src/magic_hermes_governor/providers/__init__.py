"""Read a provider request into messages, and write messages back into it.

A message that we did not change goes back as the very objects that the host built, so signed
thinking, images, cache markers and fields that we have never heard of all survive.
"""

from . import limits
from .call_ids import unused_id
from .chat import CHAT
from .common import ParseCache, Payload, RequestFormat
from .formats import FORMATS
from .limits import reply_room
from .refusals import Refusal, read_refusal
from .schemas import portable_schema

__all__ = [
    "CHAT",
    "FORMATS",
    "ParseCache",
    "Payload",
    "Refusal",
    "RequestFormat",
    "limits",
    "portable_schema",
    "read_refusal",
    "reply_room",
    "unused_id",
]
