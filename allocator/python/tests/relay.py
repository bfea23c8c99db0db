"""A bad network on loopback, which keeps every byte that crosses it."""

import random
import socket
import threading
from contextlib import contextmanager, suppress
from functools import cache, partial

# Clients connect from this loopback address, and members from the usual one.
CLIENT_HOST = "127.0.0.2"


class Network:
    """`has_port(member, port)` says whether that member opened the connection from that port."""

    def __init__(self, has_port):
        self.has_port = has_port
        self.dice = random.Random(0)
        # The chance that a client's connection breaks in place of a reply.
        self.loss = 0.0
        self.lost_replies = 0
        # What was sent in each direction of each connection.
        self.of_clients = []
        self.of_members = []
        self._partition = None

    @contextmanager
    def isolating(self, member):
        """No other member can reach this one meanwhile, or be reached by it. Clients can."""
        healed = threading.Event()
        self._partition = (member, healed)
        try:
            yield
        finally:
            self._partition = None
            healed.set()

    def await_passage(self, receiver, is_sender):
        """As on a real network, what a partition has held up is delivered once it heals."""
        if partition := self._partition:
            isolated, healed = partition
            if isolated == receiver or is_sender(isolated):
                healed.wait()


class Relay:
    """Stands in front of one member, whose own port is `target` while it runs."""

    def __init__(self, network, member):
        self.network = network
        self.member = member
        self.target = None
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        _spawn(self._accept)

    def close(self):
        with suppress(OSError):
            self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                _spawn(self._connect, *self.listener.accept())

    def _connect(self, near, address):
        network = self.network
        host, port = address
        is_sender = cache(partial(network.has_port, port=port))

        def passes(is_reply):
            if host != CLIENT_HOST:
                network.await_passage(self.member, is_sender)
            elif is_reply and network.dice.random() < network.loss:
                network.lost_replies += 1
                return False
            return True

        traffic = network.of_clients if host == CLIENT_HOST else network.of_members
        with near, suppress(OSError):
            if (target := self.target) is None:
                return
            with socket.create_connection(("127.0.0.1", target)) as far:
                for end in (near, far):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                replies = _spawn(_pump, far, near, traffic, partial(passes, is_reply=True))
                _pump(near, far, traffic, partial(passes, is_reply=False))
                replies.join()


def _pump(source, sink, traffic, passes):
    sent = bytearray()
    traffic.append(sent)
    with suppress(OSError):
        while chunk := source.recv(1 << 16):
            sent += chunk
            if not passes():
                break
            sink.sendall(chunk)
    for end in (source, sink):
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)


def _spawn(work, *arguments):
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread
