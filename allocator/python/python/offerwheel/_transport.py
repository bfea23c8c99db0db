"""Getting one request to the leader: addresses, TLS, the token, redirects and retries."""

import ipaddress
import json
import ssl
import time
from collections.abc import Callable, Sequence
from http import HTTPStatus
from os import PathLike
from typing import TypeVar

import urllib3
from urllib3 import BaseHTTPResponse
from urllib3.util import Url, parse_url

from ._errors import Error, UnavailableError, from_code

T = TypeVar("T")

# The service keeps a reply for ten minutes. A retry after that would make its call again.
MAX_TIMEOUT = 300.0

# The first attempt waits this long for an answer. The wait doubles with each attempt, so that a
# slow answer gets through in the end.
_FIRST_WAIT = 3.0
_FIRST_PAUSE = 0.02
_LONGEST_PAUSE = 0.5
_IDLE_CONNECTIONS = 16
_RUN_HEADER = "Offerwheel-Run"


class RetryError(Exception):
    """This attempt failed, and another may not."""


class _RedirectError(RetryError):
    def __init__(self, leader: str) -> None:
        super().__init__(f"it follows {leader}")
        self.leader = leader


class Transport:
    """Talks to one run of a service or a group. Threads may share it."""

    def __init__(
        self,
        urls: Sequence[str],
        token: str | None,
        ca: str | PathLike[str] | None,
        plaintext: bool,
        timeout: float,
    ) -> None:
        if not urls:
            raise ValueError("give the address of at least one member")
        if not 0 < timeout <= MAX_TIMEOUT:
            raise ValueError(f"timeout must be above 0 and at most {MAX_TIMEOUT:g} seconds")
        addresses = [_parse(url) for url in urls]
        self._needs_tls = ca is not None or any(url.scheme == "https" for url in addresses)
        self._guards_token = token is not None and not plaintext
        for address in addresses:
            self._check_safe(address)
        self._members = [address.url.rstrip("/") for address in addresses]
        self._headers = {} if token is None else {"Authorization": f"Bearer {_clean(token)}"}
        self._timeout = timeout
        self._run: str | None = None
        self._pools = urllib3.PoolManager(
            maxsize=_IDLE_CONNECTIONS,
            retries=False,
            ssl_context=_trusting(ca) if self._needs_tls else None,
        )
        self.leader = self._members[0]
        """The member that last served a request."""

    def close(self) -> None:
        self._pools.clear()

    def request(
        self,
        method: str,
        path: str,
        read: Callable[[BaseHTTPResponse], T],
        *,
        body: str | None = None,
        headers: dict[str, str] | None = None,
        silence: float | None = None,
    ) -> tuple[str, T]:
        """Tries until a member serves it, and gives that member and what `read` makes of the response.

        `silence` is how long a read may wait, where that is not part of the time for retries.
        """
        deadline = time.monotonic() + self._timeout
        member = self.leader
        turn = self._members.index(member) if member in self._members else -1
        wait = _FIRST_WAIT
        pause = _FIRST_PAUSE
        was_redirected = False
        untrusted: set[str] = set()
        problems: dict[str, Exception] = {}
        while (left := deadline - time.monotonic()) > 0:
            timeout = urllib3.Timeout(connect=min(wait, left), read=silence or min(wait, left))
            try:
                result = read(self._attempt(member, method, path, body, headers or {}, timeout))
            except (RetryError, urllib3.exceptions.HTTPError) as error:
                problems[member] = problem = error
            else:
                self.leader = member
                return member, result

            # Two redirects in a row mean an election, which a tight loop would not speed up.
            if isinstance(problem, _RedirectError) and not was_redirected:
                member = problem.leader
                was_redirected = True
                continue
            was_redirected = False
            if _has_timed_out(problem):
                wait *= 2
            if any(isinstance(cause, ssl.SSLCertVerificationError) for cause in problem.args):
                untrusted.add(member)
                if untrusted.issuperset(self._members):
                    raise Error("untrusted", f"no certificate is trusted: {_list(problems)}")
            time.sleep(min(pause, left))
            pause = min(2 * pause, _LONGEST_PAUSE)
            turn = (turn + 1) % len(self._members)
            member = self._members[turn]
        message = f"no member served within {self._timeout:g} s: {_list(problems)}"
        raise UnavailableError("unavailable", message)

    def _attempt(
        self,
        member: str,
        method: str,
        path: str,
        body: str | None,
        headers: dict[str, str],
        timeout: urllib3.Timeout,
    ) -> BaseHTTPResponse:
        run = {} if self._run is None else {_RUN_HEADER: self._run}
        response = self._pools.request(
            method,
            member + path,
            body=body,
            headers=self._headers | run | headers,
            timeout=timeout,
            redirect=False,
            preload_content=False,
        )
        if response.status == HTTPStatus.OK:
            self._run = self._run or response.headers.get(_RUN_HEADER)
            return response
        error = _refusal(response)
        if response.status == HTTPStatus.TEMPORARY_REDIRECT:
            raise _RedirectError(self._leader_at(response.headers.get("Location", "")))
        if response.status in _PASSING:
            raise RetryError(error)
        raise error

    def _leader_at(self, location: str) -> str:
        try:
            url = _parse(location.partition("?")[0])
            self._check_safe(url)
        except ValueError as error:
            raise Error("bad_redirect", f"a redirect was not followed: {error}") from None
        return f"{url.scheme}://{url.netloc}"

    def _check_safe(self, url: Url) -> None:
        if url.scheme == "https":
            return
        if self._needs_tls:
            raise ValueError(f"{url} is not https://, though `ca` or another address asks for TLS")
        if self._guards_token and not _is_loopback(url.host or ""):
            raise ValueError(
                f"the token would go to {url} in the clear: use https://, or pass plaintext=True"
            )


# The statuses that are worth another attempt. Those about gateways come from a proxy.
_PASSING = {
    HTTPStatus.REQUEST_TIMEOUT,
    HTTPStatus.BAD_GATEWAY,
    HTTPStatus.SERVICE_UNAVAILABLE,
    HTTPStatus.GATEWAY_TIMEOUT,
}


def _parse(text: str) -> Url:
    # This goes first, since the other messages would repeat a password.
    if "@" in text:
        raise ValueError("an address cannot hold a user or a password: pass token=")
    url = parse_url(text.strip())
    if url.scheme not in ("http", "https") or not url.host or url.query or url.fragment:
        raise ValueError(f"expected an address such as https://host:7070, found {text!r}")
    return url


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def _clean(token: str) -> str:
    """The token without what an editor puts around it in a file."""
    token = token.removeprefix("\ufeff").strip()
    if not (token and token.isascii() and token.isprintable()):
        raise ValueError("the token must be one line of ASCII, and not empty")
    return token


def _trusting(ca: str | PathLike[str] | None) -> ssl.SSLContext:
    if ca is None:
        return ssl.create_default_context()
    with open(ca, encoding="utf-8-sig", errors="replace") as file:
        # Only the certificates must be ASCII, not the comments between them.
        text = file.read().encode("ascii", "ignore").decode()
    # This kind of context checks names and chains, and trusts nobody to begin with.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        context.load_verify_locations(cadata=text)
    except (ssl.SSLError, ValueError):
        raise ValueError(f"{ca}: expected certificates in PEM") from None
    return context


def _refusal(response: BaseHTTPResponse) -> Error:
    body = response.read()
    try:
        error = json.loads(body)["error"]
        return from_code(str(error["code"]), str(error["message"]))
    except (ValueError, LookupError, TypeError):
        return Error("bad_response", f"status {response.status} with {body[:200]!r}")


def _has_timed_out(error: Exception) -> bool:
    # urllib3 counts a refused connection among its timeouts.
    is_refused = isinstance(error, urllib3.exceptions.NewConnectionError)
    return isinstance(error, urllib3.exceptions.TimeoutError) and not is_refused


def _list(problems: dict[str, Exception]) -> str:
    return "; ".join(f"{member}: {problem}" for member, problem in problems.items())
