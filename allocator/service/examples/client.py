"""A small scheduler for `offerwheel serve`, in Python's standard library.

    python3 client.py http://127.0.0.1:7070[,http://...] [TOKEN_FILE]

It registers a machine and a framework, runs six pretend tasks on room for two,
and carries on if the service restarts or its leader changes.
"""

import http.client
import json
import sys
import time
import uuid
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

Json = dict[str, Any]

FRAMEWORK = "example"
ROLE = "examples/python"
TASK_SIZE = "cpus:2;mem:1024"
# The service sends a heartbeat every 15 seconds, so a longer silence is a failure.
TIMEOUT_SECONDS = 45
# A retry is safe only while the service keeps the first reply, so give up well before.
RETRY_SECONDS = 60
PAUSE_SECONDS = 0.2
BROKEN = (OSError, http.client.HTTPException)


class RefusedError(Exception):
    """The service refused a request or a call."""

    def __init__(self, error: Json) -> None:
        super().__init__(error["message"])
        self.code: str = error["code"]


class Client:
    """Talks to one run of the service. Once that ends, requests fail as `restarted`."""

    def __init__(self, urls: list[str], token: str | None) -> None:
        self._members = deque(urlsplit(url).netloc for url in urls)
        self._leader = self._members[0]
        self._headers = {"Content-Type": "application/x-ndjson"}
        if token:
            self._headers["Authorization"] = f"Bearer {token}"

    def call(self, *calls: Json) -> list[Json]:
        """Makes the calls once, in order, and raises the first error in the replies."""
        body = "".join(json.dumps(call) + "\n" for call in calls)
        key = {"Idempotency-Key": str(uuid.uuid4())}
        replies = self._fetch("POST", "/v1/calls", body, key)
        for reply in replies:
            if "error" in reply:
                raise RefusedError(reply["error"])
        return replies

    def events(self, framework: str) -> Iterator[Json]:
        """The framework's events, from one stream after another.

        A new stream begins with the offers that still stand. So a scheduler that
        keeps offers for later forgets them when it sees `reopened`.
        """
        path = "/v1/events?" + urlencode({"framework": framework})
        while True:
            for _ in self._attempts():
                with suppress(*BROKEN):
                    response = self._open("GET", path, None, {})
                    break
            with response, suppress(*BROKEN):
                # A line without its end was cut off by a crash.
                yield from (json.loads(line) for line in response if line[-1:] == b"\n")
            yield {"event": "reopened"}

    def _fetch(
        self, method: str, path: str, body: str | None, headers: dict[str, str]
    ) -> list[Json]:
        for _ in self._attempts():
            with suppress(*BROKEN), self._open(method, path, body, headers) as response:
                lines = response.read().splitlines()
                break
        return [json.loads(line) for line in lines]

    def _attempts(self) -> Iterator[None]:
        """Yields once for the leader, and then for each member in turn."""
        deadline = time.monotonic() + RETRY_SECONDS
        while time.monotonic() < deadline:
            yield
            time.sleep(PAUSE_SECONDS)
            self._members.rotate()
            self._leader = self._members[0]
        raise TimeoutError(f"no member of {', '.join(self._members)} serves")

    def _open(
        self, method: str, path: str, body: str | None, headers: dict[str, str]
    ) -> http.client.HTTPResponse:
        connection = http.client.HTTPConnection(self._leader, timeout=TIMEOUT_SECONDS)
        connection.request(
            method, path, body, {**self._headers, **headers, "Connection": "close"}
        )
        response = connection.getresponse()
        if response.status == HTTPStatus.OK:
            self._headers["Offerwheel-Run"] = response.headers["Offerwheel-Run"]
            return response
        with response:
            error = json.load(response)["error"]
        if response.status == HTTPStatus.TEMPORARY_REDIRECT:
            self._leader = urlsplit(response.headers["Location"]).netloc
            return self._open(method, path, body, headers)
        if response.status == HTTPStatus.SERVICE_UNAVAILABLE:
            raise ConnectionError(error["message"])
        raise RefusedError(error)


def register(client: Client, wanted: int) -> None:
    """Tells the service all it must know. Repeating this does no harm."""
    client.call(
        {"call": "add_agent", "agent": "example-1", "resources": "cpus:4;mem:4096"},
        {
            "call": "add_framework",
            "framework": FRAMEWORK,
            "roles": [ROLE],
            "on_request": True,
        },
        {
            "call": "request",
            "framework": FRAMEWORK,
            "role": ROLE,
            "request": "workers",
            "resources": TASK_SIZE,
            "count": wanted,
        },
    )


def run_tasks(client: Client, offer: Json, pending: list[str]) -> None:
    """Launches what the offer has room for. A real scheduler releases tasks later."""
    names = pending[: sum(fill["count"] for fill in offer["fills"])]
    tasks = [{"task": name, "resources": TASK_SIZE} for name in names]
    accept = {"call": "accept", "offer": offer["offer"], "tasks": tasks}
    client.call(accept, *({"call": "release", "task": name} for name in names))
    for name in names:
        print(f"{name} ran on {offer['agent']}", flush=True)
        pending.remove(name)


def schedule(client: Client, pending: list[str]) -> None:
    register(client, len(pending))
    for event in client.events(FRAMEWORK):
        if event["event"] == "offer":
            run_tasks(client, event, pending)
        if not pending:
            return


def main(urls: str, token_file: str | None = None) -> int:
    token = Path(token_file).read_text().strip() if token_file else None
    pending = [f"task-{number}" for number in range(1, 7)]
    while pending:
        try:
            schedule(Client(urls.split(","), token), pending)
        except (RefusedError, TimeoutError) as error:
            print(error, file=sys.stderr)
            # After these, registering again puts things right.
            if getattr(error, "code", None) not in {"restarted", "unknown_offer"}:
                return 1
    return 0


if __name__ == "__main__":
    if len(sys.argv) not in {2, 3}:
        sys.exit(__doc__)
    sys.exit(main(*sys.argv[1:]))
