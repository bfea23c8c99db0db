"""What only the client has: TLS, tokens, redirects and retries."""

import json
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import trustme

import offerwheel
from group import TOKENS, Group
from offerwheel import Client


@contextmanager
def mock(answers, certificate=None):
    """A server that gives these answers in turn. It yields its address and the headers that it got."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            requests.append(self.headers)
            status, headers, body = answers.pop(0)
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body.encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            certificate.configure_cert(context)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


def refusal(code):
    return json.dumps({"error": {"code": code, "message": code}})


OK = (200, {}, '{"ok":true}')


@pytest.fixture
def authority(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "mock-ca.pem")
    return authority, tmp_path / "mock-ca.pem"


def test_a_retry_has_the_same_key_and_the_next_call_another():
    failures = [
        (503, {}, refusal("busy")),
        (200, {}, '{"ok":tr'),
        (200, {}, refusal("interrupted")),
    ]
    with mock([*failures, OK, OK]) as (url, requests):
        client = Client(url)
        client.release("t")
        client.release("t")
    *tries, later = [request["Idempotency-Key"] for request in requests]
    assert len(tries) == 4
    assert set(tries) == {tries[0]} != {later}


def test_a_call_whose_reply_is_lost_is_made_once(service):
    client = service.client()
    client.add_agent("a", "cpus:100")
    service.network.loss = 0.3
    for number in range(30):
        client.add_task("a", task=str(number), framework="f", role="r", resources="cpus:1")
    assert service.network.lost_replies > 0
    assert client.stats().tasks == 30


def test_the_token_follows_a_redirect_to_the_leader(group):
    follower = (group.leader() + 1) % 3
    client = Client(group.urls[follower], token=TOKENS["operator"], ca=group.ca)
    client.add_agent("a", "cpus:1")
    assert client.stats().agents == 1


def test_a_redirect_out_of_tls_is_not_followed(authority):
    issuer, ca = authority
    with mock([OK]) as (plain, requests):
        redirect = (307, {"Location": f"{plain}/v1/calls"}, refusal("not_leader"))
        with (
            mock([redirect], issuer.issue_cert("127.0.0.1")) as (url, _),
            pytest.raises(offerwheel.Error, match="bad_redirect"),
        ):
            Client(url, token="secret", ca=ca, plaintext=True).release("t")
    assert requests == []


@pytest.mark.parametrize("flaw", ["another authority", "another name", "no authority given"])
def test_a_certificate_that_is_not_trusted_gets_no_request(authority, flaw):
    issuer, ca = authority
    issuer = trustme.CA() if flaw == "another authority" else issuer
    certificate = issuer.issue_cert("other.test" if flaw == "another name" else "127.0.0.1")
    ca = None if flaw == "no authority given" else ca
    with (
        mock([OK], certificate) as (url, requests),
        pytest.raises(offerwheel.Error, match="untrusted"),
    ):
        Client(url, token="secret", ca=ca).release("t")
    assert requests == []


# Making a client connects to nothing.
@pytest.mark.parametrize(
    ("urls", "options", "complaint"),
    [
        ("http://service.test:7070", {"token": "secret"}, "in the clear"),
        ("http://localhost.test:7070", {"token": "secret"}, "in the clear"),
        (["https://127.0.0.1:1", "http://127.0.0.1:2"], {}, "not https"),
        ("http://127.0.0.1:1", {"ca": "ca.pem"}, "not https"),
        ("https://127.0.0.1:1", {"ca": __file__}, "test_client.py: expected certificates"),
        ("https://me:secret@127.0.0.1:1", {}, "password"),
        ("127.0.0.1:7070", {}, "expected an address"),
        ([], {}, "at least one"),
        ("http://127.0.0.1:1", {"token": "secret\nsecret"}, "one line"),
        ("http://127.0.0.1:1", {"token": "\n"}, "not empty"),
        ("http://127.0.0.1:1", {"timeout": 301}, "at most 300"),
    ],
)
def test_unsafe_or_malformed_arguments_are_refused(urls, options, complaint):
    with pytest.raises(ValueError, match=complaint) as raised:
        Client(urls, **options)
    assert "secret" not in str(raised.value)


def test_a_token_may_go_in_the_clear_on_loopback_or_when_told_to():
    Client("http://localhost:1,http://127.0.0.2:1,http://[::1]:1", token="secret")
    Client("http://service.test:7070", token="secret", plaintext=True)
    Client("http://service.test:7070")


def test_a_token_and_an_authority_are_read_as_editors_save_them(service):
    ca = service.folder / "edited.pem"
    ca.write_text("\ufeff# Zürich\n" + service.ca.read_text(), newline="\r\n")
    assert service.client(token=f"\ufeff{TOKENS['operator']} \r\n", ca=ca).stats().agents == 0


def test_a_token_is_held_to_its_scope(service):
    service.client().add_framework("theirs", ["other"])
    team = service.client("team")
    team.add_framework("ours", ["team/a"])
    for attempt in (
        lambda: service.client(token="wrong").stats(),
        lambda: team.add_agent("a", "cpus:1"),
        lambda: next(team.events("theirs", tick=0.01)),
    ):
        with pytest.raises(offerwheel.ForbiddenError):
            attempt()


def test_a_client_refuses_a_service_that_has_lost_its_state(service):
    client = service.client()
    client.add_framework("f", ["eng"])
    events = client.events("f", tick=0.01)
    next(events)
    service.kill(0)
    service.start(0)
    for attempt in (client.stats, lambda: list(events), client.stats):
        with pytest.raises(offerwheel.RestartedError):
            attempt()
    assert service.client().stats().frameworks == 0


def test_a_client_gives_up_and_names_whom_it_tried(tmp_path):
    with Group(tmp_path, 1) as service:
        service.kill(0)
        with pytest.raises(offerwheel.UnavailableError, match=service.urls[0]):
            service.client(timeout=0.2).stats()
