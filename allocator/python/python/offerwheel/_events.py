"""What a framework is told."""

import math
import time

import msgspec
from msgspec import Struct, field


class FreeDevice(Struct, frozen=True, gc=False):
    """How much of one device a plain offer has."""

    id: str
    free: float


class Fill(Struct, frozen=True):
    """The tasks of one request that an offer has room for."""

    request: str
    count: int
    part: str | None = None
    alternative: int | None = None
    gang_size: int | None = None
    devices: list[dict[str, list[str]]] = field(default_factory=list)


# The native module gives the fields up to `devices` by position. An offer is in no reference
# cycle, so the garbage collector need not visit the thousands that a cycle makes.
class Offer(Struct, frozen=True, gc=False):
    """Resources on one agent. Calls name it by `offer`, its number."""

    offer: int
    agent: str
    framework: str
    role: str
    resources: str
    devices: dict[str, list[FreeDevice]] = field(default_factory=dict)
    fills: tuple[Fill, ...] = ()


class Rescind(Struct, frozen=True):
    """The offer can no longer be accepted."""

    offer: int


class InverseOffer(Struct, frozen=True):
    """The framework is asked to leave an agent before its maintenance."""

    agent: str
    framework: str
    start: float
    duration: float | None = None


class InverseRescind(Struct, frozen=True):
    """An inverse offer is withdrawn."""

    agent: str
    framework: str


class TaskEnding(Struct, frozen=True, tag_field="event", tag="task_ending"):
    """The task is a victim. Stop it, and then `release` it."""

    framework: str
    task: str
    reason: str


class TaskEnded(Struct, frozen=True, tag_field="event", tag="task_ended"):
    """The task has ended, and its resources are free."""

    framework: str
    task: str
    reason: str


class TaskEventsLost(Struct, frozen=True, tag_field="event", tag="task_events_lost"):
    """Some task events were not kept, so `list` the tasks."""

    framework: str


TaskEvent = TaskEnding | TaskEnded | TaskEventsLost


class Reopened(Struct, frozen=True):
    """The stream broke and goes on. Forget the offers that you had: those that stand come again."""


class Tick(Struct, frozen=True):
    """Another `tick` seconds have passed."""


Event = Offer | Rescind | InverseOffer | InverseRescind | TaskEvent | Reopened | Tick


class End(Struct):
    """The service's last line on a stream."""

    reason: str


class _Named(Struct):
    event: str


_KINDS: dict[str, type[Event | End]] = {
    "offer": Offer,
    "rescind": Rescind,
    "inverse_offer": InverseOffer,
    "inverse_rescind": InverseRescind,
    "task_ending": TaskEnding,
    "task_ended": TaskEnded,
    "task_events_lost": TaskEventsLost,
    "end": End,
}


def decode(line: bytes | str) -> Event | End | None:
    """The event on a line. A heartbeat gives `None`, and so does an event of a later release."""
    kind = _KINDS.get(msgspec.json.decode(line, type=_Named).event)
    return None if kind is None else msgspec.json.decode(line, type=kind)


class Ticker:
    """Says when a stream's next `Tick` is due."""

    def __init__(self, seconds: float | None) -> None:
        if seconds is not None and not seconds > 0:
            raise ValueError(f"tick must be above 0 seconds, and is {seconds}")
        self._seconds = math.inf if seconds is None else seconds
        self.restart()

    def restart(self) -> None:
        self._due = time.monotonic() + self._seconds

    def left(self) -> float:
        return max(0.0, self._due - time.monotonic())
