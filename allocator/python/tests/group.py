"""Services in child processes. Clients and members reach them only through relays."""

import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil
import trustme
import urllib3

from offerwheel import Client
from relay import Network, Relay

ROOT = Path(__file__).resolve().parents[3]
BINARY = os.environ.get("OFFERWHEEL_BINARY", ROOT / "target/debug/offerwheel")

TOKENS = {
    "members": "Zq7vXk2Jw9PbN4tYh6RcM3sLd8GfA5uE",
    "operator": "Hn3Ty8WcQ5xKb2VmR7jDs4LgP9zFe6Ua",
    "team": "Bw6Mr2YdK9pXs5NcJ8hVt3QfZ7gLa4Ek",
    "reader": "Cx4Pg9SjW2nFy7TbL5kHv8DqM3rZe6Ub",
}

# Each test ends well before this. It is here so that a fault cannot hang one.
PATIENCE = 120


def eventually(probe):
    deadline = time.monotonic() + PATIENCE
    while not (found := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


class Group:
    """Its members are counted from 0. One of size 1 has no data directory."""

    def __init__(self, folder, size, tls=True):
        self.folder = folder
        self.tls = tls
        self.running = {}
        self.network = Network(self._has_port)
        self.relays = [Relay(self.network, member) for member in range(size)]
        scheme = "https" if tls else "http"
        self.urls = [f"{scheme}://127.0.0.1:{relay.port}" for relay in self.relays]
        self.ca = folder / "ca.pem" if tls else None
        self._write_secrets()
        self.http = urllib3.PoolManager(ca_certs=self.ca, retries=False, timeout=2)

    def __enter__(self):
        try:
            for member in range(len(self.relays)):
                self.start(member)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        for member in list(self.running):
            self.kill(member)
        for relay in self.relays:
            relay.close()
        # pytest shows this if the test has failed.
        for log in sorted(self.folder.glob("*.log")):
            print(f"--- {log.name}\n{log.read_text()[-4000:]}")

    def client(self, name="operator", **options):
        return Client(self.urls, **{"token": TOKENS[name], "ca": self.ca, **options})

    def start(self, member):
        command = [BINARY, "serve", "--listen", "127.0.0.1:0"]
        command += ["--token-file", "token", "--tokens", "tokens.toml"]
        if self.tls:
            command += ["--tls-cert", "cert.pem", "--tls-key", "key.pem", "--tls-ca", "ca.pem"]
        if len(self.relays) > 1:
            peers = ",".join(f"{it.member + 1}=127.0.0.1:{it.port}" for it in self.relays)
            command += ["--data-dir", f"node-{member}", "--node", str(member + 1), "--peers", peers]
        with (self.folder / f"node-{member}.log").open("a") as log:
            process = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.PIPE, stderr=log)
        self.running[member] = process
        line = process.stdout.readline()
        assert line.startswith(b"listening on "), "it did not start"
        self.relays[member].target = int(line.rpartition(b":")[2])

    def kill(self, member):
        self.relays[member].target = None
        with self.running.pop(member) as process:
            process.kill()

    def get(self, member, path):
        """The body of a 200, or else `None`."""
        headers = {"Authorization": f"Bearer {TOKENS['operator']}"}
        with suppress(urllib3.exceptions.HTTPError):
            response = self.http.request("GET", self.urls[member] + path, headers=headers)
            return response.data if response.status == 200 else None

    def leader(self):
        def leaders():
            health = {member: self.get(member, "/health") or b"" for member in self.running}
            return [member for member, body in health.items() if b'"role":"leader"' in body]

        return eventually(leaders)[0]

    def await_votes(self):
        """Waits until the group can lose a member."""

        def is_whole():
            members = self.get(self.leader(), "/v1/members") or b""
            return members.count(b'"votes":true') == len(self.relays)

        eventually(is_whole)

    def _write_secrets(self):
        authority = trustme.CA()
        certificate = authority.issue_cert("127.0.0.1")
        authority.cert_pem.write_to_path(self.folder / "ca.pem")
        certificate.cert_chain_pems[0].write_to_path(self.folder / "cert.pem")
        certificate.private_key_pem.write_to_path(self.folder / "key.pem")
        (self.folder / "token").write_text(TOKENS["members"])
        (self.folder / "tokens.toml").write_text(
            f'[operator]\ntoken = "{TOKENS["operator"]}"\nscope = "admin"\n'
            f'[reader]\ntoken = "{TOKENS["reader"]}"\nscope = "read"\n'
            f'[team]\ntoken = "{TOKENS["team"]}"\nscope = "team"\nroles = ["team"]\n'
        )

    def _has_port(self, member, port):
        # Under TLS only the system can tell who opened a connection.
        connections = psutil.Process(self.running[member].pid).net_connections("tcp4")
        return any(connection.laddr.port == port for connection in connections)
