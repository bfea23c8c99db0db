"""A small scheduler for `offerwheel serve`, in Python's standard library.

    python3 client.py http://127.0.0.1:7070[,http://...] [TOKEN_FILE]

It registers a machine and a framework, runs six pretend tasks on room for two,
and carries on if the service restarts or its leader changes. It keeps no file:
if it is killed and started again, it asks the service where it was.
"""

import http.client
import json
import os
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
TASKS = 6
TASK_SIZE = "cpus:2;mem:1024"
TASK_SECONDS = float(os.environ.get("TASK_SECONDS", "0.2"))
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

    def state(self, what: str, **scope: str) -> list[Json]:
        """All the tasks, requests and so on in `scope`, page after page."""
        items: list[Json] = []
        while True:
            [page] = self._fetch(
                "GET", f"/v1/state/{what}?{urlencode(scope)}", None, {}
            )
            items += page["list"]
            if "next" not in page:
                return items
            scope["after"] = page["next"]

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
                replies = [json.loads(line) for line in response.read().splitlines()]
                # A long answer can still be refused after its status has been sent.
                if "line" in replies[-1].get("error", {"line": None}):
                    break
        return replies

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


class Scheduler:
    def __init__(self) -> None:
        self.unstarted = TASKS

    def run(self, client: Client) -> None:
        self._resume(client)
        if not self.unstarted:
            return
        for event in client.events(FRAMEWORK):
            if event["event"] == "offer":
                finish(client, self._launch(client, event))
            if not self.unstarted:
                return

    def _resume(self, client: Client) -> None:
        """Registers, which is harmless to repeat, and takes up what the service has."""
        owner = {"framework": FRAMEWORK, "roles": [ROLE], "on_request": True}
        client.call(
            {"call": "add_agent", "agent": "example-1", "resources": "cpus:4;mem:4096"},
            {"call": "add_framework", **owner},
        )
        running = client.state("tasks", framework=FRAMEWORK)
        requests = client.state("requests", framework=FRAMEWORK)
        if running or requests:
            self.unstarted = sum(request["count"] for request in requests)
        else:
            request = {"call": "request", "framework": FRAMEWORK, "role": ROLE}
            wanted = {"resources": TASK_SIZE, "count": self.unstarted}
            client.call({**request, "request": "workers", **wanted})
        for task in running:
            print(f"found {task['task']} on {task['agent']}", file=sys.stderr)
        finish(client, running)

    def _launch(self, client: Client, offer: Json) -> list[Json]:
        first = TASKS - self.unstarted + 1
        count = sum(fill["count"] for fill in offer["fills"])
        names = [f"task-{number}" for number in range(first, first + count)]
        tasks = [{"task": name, "resources": TASK_SIZE} for name in names]
        client.call({"call": "accept", "offer": offer["offer"], "tasks": tasks})
        self.unstarted -= count
        return [{"task": name, "agent": offer["agent"]} for name in names]


def finish(client: Client, running: list[Json]) -> None:
    """Pretends to run the tasks. A real scheduler hears from its machines."""
    if running:
        time.sleep(TASK_SECONDS)
    for task in running:
        print(f"{task['task']} ran on {task['agent']}", flush=True)
    for task in running:
        client.call({"call": "release", "task": task["task"]})


def main(urls: str, token_file: str | None = None) -> int:
    token = Path(token_file).read_text().strip() if token_file else None
    scheduler = Scheduler()
    while True:
        try:
            scheduler.run(Client(urls.split(","), token))
        except (RefusedError, TimeoutError) as error:
            print(error, file=sys.stderr)
            # After these, registering again puts things right.
            if getattr(error, "code", None) not in {"restarted", "unknown_offer"}:
                return 1
        else:
            return 0


if __name__ == "__main__":
    if len(sys.argv) not in {2, 3}:
        sys.exit(__doc__)
    sys.exit(main(*sys.argv[1:]))
