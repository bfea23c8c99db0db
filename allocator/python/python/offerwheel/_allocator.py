"""The allocator in this process."""

import json
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from typing import Self

from . import _errors, _events, _native, replies
from ._cluster import Cluster, Json
from ._events import (
    Event,
    InverseOffer,
    InverseRescind,
    Offer,
    Reopened,
    Rescind,
    TaskEvent,
    TaskEventsLost,
    Tick,
    Ticker,
)

Clock = Callable[[], float]

MAX_UNREAD_EVENTS = 16_384

# The least time between cycles, as in the service. Without it, declining an offer with no filter
# would keep a core busy.
_CYCLE_INTERVAL = 0.01

# A stream reads the clock at least this often, since a clock that the caller gave may jump.
_LONGEST_WAIT = 1.0


class Allocator(Cluster):
    """The allocator, embedded. It starts no thread: cycles run inside `events` or `allocate`.

    `clock` gives the time of each call in seconds. The default is Unix time, read once and
    advanced by the monotonic clock.
    """

    def __init__(self, *, clock: Clock | None = None) -> None:
        self._session = _native.Session()
        self._clock = clock or _steady_unix_time()
        self._lock = threading.RLock()
        self._changed = threading.Condition(self._lock)
        self._next_cycle = 0.0
        # The unread events of each framework that has a stream open.
        self._unread: dict[str, deque[Event]] = {}
        # The frameworks whose next stream would lack some of their task events.
        self._missed: set[str] = set()

    @classmethod
    def restore(cls, saved: bytes, *, clock: Clock | None = None) -> Self:
        """The allocator that `save` wrote, or the one in a backup of the service."""
        allocator = cls(clock=clock)
        allocator._session = _native.Session.restore(saved)
        allocator._missed = {each.framework for each in allocator.list("frameworks")}
        return allocator

    def save(self) -> bytes:
        """The whole state."""
        with self._lock:
            return self._session.save()

    def next_wake(self) -> float | None:
        """When `allocate` next has something to do, or `None` if that takes another call."""
        with self._lock:
            return self._session.next_wake()

    def _send(self, line: str, *, is_question: bool) -> Json:
        with self._lock:
            text = self._session.call(line, self._clock())
            if not is_question:
                self._changed.notify_all()
        reply: Json = json.loads(text)
        return reply

    def decline(self, offer: int, refuse_seconds: float | None = None) -> None:
        with self._lock:
            try:
                self._session.decline(offer, refuse_seconds, self._clock())
            except (TypeError, ValueError, OverflowError):
                # The reader of calls says what is wrong, in the words that a client would get.
                super().decline(offer, refuse_seconds)
            if self._unread:
                self._changed.notify_all()

    def remove_framework(self, framework: str) -> None:
        with self._lock:
            super().remove_framework(framework)
            self._missed.discard(framework)

    def allocate(self) -> replies.Cycle:
        with self._lock:
            offers, lines = self._session.allocate(self._clock())
            others = [(framework, _decode(line)) for framework, line in lines]
            self._deliver(others, offers)
        return _cycle(offers, [event for _, event in others])

    def events(self, framework: str, *, tick: float | None = None) -> Generator[Event, None, None]:
        ticker = Ticker(tick)
        unread = self._open(framework)
        try:
            while (event := self._await_event(framework, unread, ticker)) is not None:
                yield event
                if isinstance(event, Tick):
                    ticker.restart()
        finally:
            self._close(framework, unread)

    def _open(self, framework: str) -> deque[Event]:
        with self._lock:
            if framework in self._unread:
                # The new reader cannot know what the old one was offered.
                self.deactivate_framework(framework)
            self.activate_framework(framework)
            unread = self._unread[framework] = deque(self._beginning(framework))
            return unread

    def _close(self, framework: str, unread: deque[Event]) -> None:
        with self._lock:
            if self._unread.get(framework) is not unread:
                return
            del self._unread[framework]
            if self._session.has_framework(framework):
                self.deactivate_framework(framework)

    def _await_event(self, framework: str, unread: deque[Event], ticker: Ticker) -> Event | None:
        """Runs the cycles that fall due until there is an event, or the framework is gone."""
        with self._lock:
            while self._session.has_framework(framework):
                if self._unread.get(framework) is not unread:
                    raise _errors.replaced(framework)
                if not unread and self._until_cycle() <= 0:
                    self.allocate()
                    self._next_cycle = time.monotonic() + _CYCLE_INTERVAL
                if ticker.left() == 0:
                    return Tick()
                if unread:
                    return unread.popleft()
                self._changed.wait(min(self._until_cycle(), ticker.left(), _LONGEST_WAIT))
            return None

    def _until_cycle(self) -> float:
        wake = self._session.next_wake()
        if wake is None:
            return _LONGEST_WAIT
        return max(wake - self._clock(), self._next_cycle - time.monotonic())

    def _deliver(self, others: list[tuple[str | None, Event]], offers: list[Offer]) -> None:
        """Passes a cycle's events to the open streams. A later stream looks its offers up."""
        # Unread events are counted before this cycle's are added, so a cycle may be of any size.
        lagging = [name for name, it in self._unread.items() if len(it) > MAX_UNREAD_EVENTS]
        for framework, event in others:
            if framework is None:
                continue
            if framework in self._unread:
                self._unread[framework].append(event)
            if isinstance(event, TaskEvent):
                self._missed.add(framework)
        if not self._unread:
            return
        for offer in offers:
            if offer.framework in self._unread:
                self._unread[offer.framework].append(offer)
        for framework in lagging:
            self._unread[framework].clear()
            self._unread[framework].extend([Reopened(), *self._beginning(framework)])
        self._changed.notify_all()

    def _beginning(self, framework: str) -> Iterable[Event]:
        """The events with which a new stream begins."""
        if framework in self._missed:
            yield TaskEventsLost(framework)
        yield from map(_decode, self._session.outstanding(framework))


def _cycle(plain: list[Offer], others: list[Event]) -> replies.Cycle:
    """Sorts a cycle's events into the lists of the reply to `allocate`."""
    filled = [event for event in others if isinstance(event, Offer)]
    return replies.Cycle(
        offers=sorted(plain + filled, key=lambda offer: offer.offer) if filled else plain,
        inverse_offers=[event for event in others if isinstance(event, InverseOffer)],
        rescinded=[event.offer for event in others if isinstance(event, Rescind)],
        inverse_rescinded=[event for event in others if isinstance(event, InverseRescind)],
        task_events=[event for event in others if isinstance(event, TaskEvent)],
    )


def _decode(line: str) -> Event:
    event = _events.decode(line)
    assert isinstance(event, Event), "the package knows every event of its own core"
    return event


def _steady_unix_time() -> Clock:
    origin = time.time() - time.monotonic()
    return lambda: origin + time.monotonic()
