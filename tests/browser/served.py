"""`offerwheel serve` as a child process on loopback."""

import json
import socket
import subprocess
import urllib.request
from contextlib import ExitStack
from typing import Any, Self

Json = dict[str, Any]


class Served:
    """It is killed when its `with` block ends."""

    def __init__(self, binary: str, *flags: str, token: str = "") -> None:
        listen = [] if "--listen" in flags else ["--listen", "127.0.0.1:0"]
        self.token = token
        self.process = subprocess.Popen(
            [binary, "serve", *listen, *flags],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        assert self.process.stdout is not None
        self.url: str = self.process.stdout.readline().split()[-1]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.communicate()

    def call(self, *calls: Json) -> None:
        """Makes calls that must all succeed."""
        body = "".join(json.dumps(call) + "\n" for call in calls).encode()
        replies = self._ask("/v1/calls", body).splitlines()
        assert [it for it in replies if it.startswith(b'{"error"')] == []

    def get(self, path: str) -> Any:
        return json.loads(self._ask(path, None))

    def _ask(self, path: str, body: bytes | None) -> bytes:
        headers = {
            "Content-Type": "application/x-ndjson",
            "Authorization": f"Bearer {self.token}",
        }
        request = urllib.request.Request(self.url + path, body, headers)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(request) as response:
            return bytes(response.read())


def free_addresses(count: int) -> list[str]:
    """For the members of a group, which must know one another's before they start."""
    with ExitStack() as stack:
        servers = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
        ports = [stack.enter_context(it).getsockname()[1] for it in servers]
    return [f"127.0.0.1:{port}" for port in ports]
