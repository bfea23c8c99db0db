"""One connection's worth of events."""

import queue
import threading
from contextlib import suppress

from urllib3 import BaseHTTPResponse
from urllib3.exceptions import HTTPError

# The thread reads no further ahead than this, so that the service notices a scheduler that hangs.
_READ_AHEAD_LINES = 256


class Stream:
    """Reads lines on a thread, since a read that times out would cost the connection."""

    def __init__(self, response: BaseHTTPResponse) -> None:
        self._response = response
        self._lines: queue.Queue[bytes] = queue.Queue(_READ_AHEAD_LINES)
        self._is_closed = False
        threading.Thread(target=self._read, name="offerwheel-events", daemon=True).start()

    def next_line(self, timeout: float) -> bytes | None:
        """The next line, an empty one at the end, or `None` if none comes in time."""
        try:
            return self._lines.get(timeout=timeout)
        except queue.Empty:
            return None

    def close(self) -> None:
        self._is_closed = True
        # The reader waits either for the socket, which may be gone, or for room in the queue.
        with suppress(OSError, RuntimeError, ValueError):
            self._response.shutdown()
        with suppress(queue.Empty):
            while True:
                self._lines.get_nowait()

    def _read(self) -> None:
        try:
            with suppress(HTTPError, OSError):
                for line in self._response:
                    # A line without its end was cut off.
                    if self._is_closed or not line.endswith(b"\n"):
                        break
                    self._lines.put(line)
        finally:
            self._response.close()
            self._response.release_conn()
            self._lines.put(b"")
