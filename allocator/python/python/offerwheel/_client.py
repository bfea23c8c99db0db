"""The allocator in a service or a group."""

import json
import uuid
from collections.abc import Generator, Sequence
from contextlib import closing
from os import PathLike
from typing import Self
from urllib.parse import urlencode

from urllib3 import BaseHTTPResponse

from . import _errors, _events
from ._cluster import Cluster, Json
from ._events import End, Event, Reopened, Tick, Ticker
from ._stream import Stream
from ._transport import RetryError, Transport

# A stream that is silent for this long is opened again. That is longer than the 15 s between
# heartbeats, and shorter than the 30 s for which a new leader waits for it.
_LONGEST_SILENCE = 20.0

# How soon a stream notices that the calls have found another leader.
_LEADER_CHECK_INTERVAL = 0.5


class Client(Cluster):
    """A client of `offerwheel serve`. It connects at the first call.

    Args:
        urls: The address of the service, or those of a group's members.
        token: The bearer token.
        ca: A PEM file with the authorities to trust, in place of the system's.
        plaintext: Lets the token go over `http://` beyond loopback.
        timeout: Seconds for which a call, or the opening of a stream, is retried.
    """

    def __init__(
        self,
        urls: str | Sequence[str],
        *,
        token: str | None = None,
        ca: str | PathLike[str] | None = None,
        plaintext: bool = False,
        timeout: float = 60.0,
    ) -> None:
        urls = urls.split(",") if isinstance(urls, str) else urls
        self._transport = Transport(urls, token, ca, plaintext, timeout)

    def close(self) -> None:
        """Lets go of the idle connections."""
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _send(self, line: str, *, is_question: bool) -> Json:
        headers = {"Content-Type": "application/x-ndjson"}
        # A question is safe to repeat, and the service need not keep its reply.
        if not is_question:
            headers["Idempotency-Key"] = str(uuid.uuid4())
        _, reply = self._transport.request(
            "POST", "/v1/calls", _read_reply, body=line, headers=headers
        )
        if error := reply.get("error"):
            raise _errors.from_code(error["code"], error["message"])
        return reply

    def events(self, framework: str, *, tick: float | None = None) -> Generator[Event, None, None]:
        ticker = Ticker(tick)
        member, stream = self._open(framework)
        with closing(stream):
            reason = yield from self._read(member, stream, ticker)
        while reason != "removed":
            if reason == "replaced":
                raise _errors.replaced(framework)
            try:
                member, stream = self._open(framework)
            except _errors.StaleError:
                # It was removed while it had no stream.
                return
            with closing(stream):
                yield Reopened()
                reason = yield from self._read(member, stream, ticker)

    def _open(self, framework: str) -> tuple[str, Stream]:
        path = "/v1/events?" + urlencode({"framework": framework})
        return self._transport.request("GET", path, Stream, silence=_LONGEST_SILENCE)

    def _read(
        self, member: str, stream: Stream, ticker: Ticker
    ) -> Generator[Event, None, str | None]:
        """Yields one connection's events, and returns the service's reason for ending it, if any."""
        # A leader that hangs ends no stream, so it is left as soon as another serves the calls.
        while member == self._transport.leader:
            if ticker.left() == 0:
                yield Tick()
                ticker.restart()
            line = stream.next_line(min(ticker.left(), _LEADER_CHECK_INTERVAL))
            if line == b"":
                break
            event = None if line is None else _events.decode(line)
            if isinstance(event, End):
                return event.reason
            if event is not None:
                yield event
        return None


def _read_reply(response: BaseHTTPResponse) -> Json:
    body = response.read()
    try:
        reply: Json = json.loads(body)
    except ValueError:
        raise RetryError(f"expected one line of JSON, found {body[:200]!r}") from None
    # An error without a line number is about the whole request, and came after the status was sent.
    if "error" in reply and "line" not in reply["error"]:
        raise RetryError(reply["error"]["message"])
    return reply
