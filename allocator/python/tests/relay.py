"""A bad network on loopback, which keeps every byte that crosses it."""

import random
import socket
import threading
import time
from contextlib import suppress

CLIENT = "client"


class Network:
    """`sender_at` tells from a connection's port which member opened it, or that a client did."""

    def __init__(self, sender_at):
        self.sender_at = sender_at
        self.dice = random.Random(0)
        # The member that no other member can reach, or be reached by.
        self.isolated = None
        # The chance that a client's connection breaks in place of a reply.
        self.loss = 0.0
        self.lost_replies = 0
        # For each direction of each connection, who opened it and what was sent.
        self.traffic = []
        self.is_over = False

    def bytes_from(self, is_wanted):
        return b"\n".join(bytes(sent) for sender, sent in self.traffic if is_wanted(sender))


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
        with near, suppress(OSError):
            if (target := self.target) is None:
                return
            sender = self.network.sender_at(address[1])
            with socket.create_connection(("127.0.0.1", target)) as far:
                for end in (near, far):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                replies = _spawn(self._pump, far, near, sender, sender == CLIENT)
                self._pump(near, far, sender, False)
                replies.join()

    def _pump(self, source, sink, sender, may_lose):
        network = self.network
        sent = bytearray()
        network.traffic.append((sender, sent))
        with suppress(OSError):
            while chunk := source.recv(1 << 16):
                sent += chunk
                # As on a real network, TCP delivers it all once the partition heals.
                while self._is_cut_from(sender) and not network.is_over:
                    time.sleep(0.02)
                if may_lose and network.dice.random() < network.loss:
                    network.lost_replies += 1
                    break
                sink.sendall(chunk)
        for end in (source, sink):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def _is_cut_from(self, sender):
        return sender != CLIENT and self.network.isolated in (sender, self.member)


def _spawn(work, *arguments):
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread
