"""Share a GPU cluster fairly, with the allocator in this process or behind a service.

>>> from offerwheel import Allocator
>>> cluster = Allocator()
>>> cluster.add_agent("node-1", "gpus:8")
>>> cluster.add_framework("trainer", ["research"])
>>> [offer.resources for offer in cluster.allocate().offers]
['gpus:8']

`Client` has the same methods. The manual's `python.md` has a whole scheduler.
"""

from . import arguments, replies
from ._allocator import Allocator
from ._client import Client
from ._cluster import Cluster
from ._errors import (
    DuplicateError,
    Error,
    ForbiddenError,
    InvalidError,
    NoRoomError,
    ReplacedError,
    RestartedError,
    StaleError,
    UnavailableError,
)
from ._events import (
    Event,
    Fill,
    FreeDevice,
    InverseOffer,
    InverseRescind,
    Offer,
    Reopened,
    Rescind,
    TaskEnded,
    TaskEnding,
    TaskEventsLost,
    Tick,
)
from ._native import amount

__all__ = [
    "Allocator",
    "Client",
    "Cluster",
    "DuplicateError",
    "Error",
    "Event",
    "Fill",
    "ForbiddenError",
    "FreeDevice",
    "InvalidError",
    "InverseOffer",
    "InverseRescind",
    "NoRoomError",
    "Offer",
    "Reopened",
    "ReplacedError",
    "Rescind",
    "RestartedError",
    "StaleError",
    "TaskEnded",
    "TaskEnding",
    "TaskEventsLost",
    "Tick",
    "UnavailableError",
    "amount",
    "arguments",
    "replies",
]
