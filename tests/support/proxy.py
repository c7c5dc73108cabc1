"""A TCP proxy on loopback, in front of PostgreSQL, that breaks connections when it is told to."""

import select
import socket
import socketserver
import threading
from collections import Counter, deque
from contextlib import contextmanager, suppress

_READY, _SYNC = b"Z\0\0\0\5", b"S\0\0\0\4"


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, target_port):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.port, self.target_port = self.server_address[1], target_port
        self.clients = set()
        self.losses = deque()
        """What becomes of the next commits that save cases: "request" is lost, or "answer".

        A "late" one reaches the server only after its client has lost the connection.
        """
        self.lets_late_one_pass = threading.Event()
        self.lost = Counter()
        self.after_loss = lambda: None
        """Runs before the client hears of it."""

    def cut(self):
        for client in self.clients.copy():
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        proxy, client = self.server, self.request
        proxy.clients.add(client)
        with suppress(OSError), socket.create_connection(("127.0.0.1", proxy.target_port)) as far:
            for end in (client, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._relay(proxy, client, far)
        proxy.clients.discard(client)

    def _relay(self, proxy, client, server):
        saves_cases, is_in_transaction = False, False
        while True:
            for source in select.select([client, server], [], [])[0]:
                if not (data := source.recv(1 << 16)):
                    return
                if source is server:
                    if data[-6:-1] == _READY:
                        is_in_transaction = not data.endswith(b"I")
                        saves_cases = saves_cases and is_in_transaction
                else:
                    # Only a save's JSON has the first.
                    saves_cases |= b'"workflow":' in data or b"INSERT INTO signals" in data
                    commits = data.endswith(b"COMMIT\0" if is_in_transaction else _SYNC)
                    if saves_cases and commits and self._lose(data, client, server):
                        return
                (server if source is client else client).sendall(data)

    def _lose(self, commit, client, server):
        proxy = self.server
        try:
            what = proxy.losses.popleft()
        except IndexError:
            return False
        if what == "late":
            client.shutdown(socket.SHUT_RDWR)
            proxy.lets_late_one_pass.wait(60)
        if what != "request":
            server.sendall(commit)
            server.recv(1 << 16)
        proxy.lost[what] += 1
        proxy.after_loss()
        return True


@contextmanager
def running_proxy(target_port):
    with Proxy(target_port) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
            proxy.cut()
