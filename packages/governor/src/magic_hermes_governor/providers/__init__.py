"""Read a provider request into messages, and write messages back into it.

A message that we did not change goes back as the very objects that the host built, so signed
thinking, images, cache markers and fields that we have never heard of all survive.
"""

from . import limits
from .chat import CHAT
from .common import ParseCache, Payload, RequestFormat
from .formats import FORMATS
from .limits import Budget, Mode, reply_room
from .prices import BILL_PARTS, PRICE_LISTS, Bill, Prices, usual_prices
from .refusals import Refusal, read_refusal
from .remedies import SentRequest
from .route import Route, RouteState
from .rules import portable_schema, unused_id

__all__ = [
    "BILL_PARTS",
    "CHAT",
    "FORMATS",
    "PRICE_LISTS",
    "Bill",
    "Budget",
    "Mode",
    "ParseCache",
    "Payload",
    "Prices",
    "Refusal",
    "RequestFormat",
    "Route",
    "RouteState",
    "SentRequest",
    "limits",
    "portable_schema",
    "read_refusal",
    "reply_room",
    "unused_id",
    "usual_prices",
]
