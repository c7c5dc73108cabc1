"""A web server and a mail server on loopback, which keep what they are sent."""

import email
import email.policy
import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from tests.support.ports import free_port


@dataclass
class Request:
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.requests.append(Request(self.path, dict(self.headers), body))
        self.server.answering.wait()
        self.send_response(self.server.status)
        for name, value in {**self.server.headers, "content-length": "2"}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"ok")

    def log_message(self, *_):
        pass


class WebReceiver(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.status, self.headers = [], 200, {}
        self.answering = threading.Event()
        self.answering.set()

    def handle_error(self, *_):
        """A caller that has timed out is gone when the answer comes."""


@contextmanager
def web_receiver():
    with WebReceiver() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.answering.set()
            server.shutdown()


class Mailbox:
    def __init__(self, port):
        self.url = f"mailto://127.0.0.1:{port}?from=amends@example.org&to=team@example.org"
        self.mails, self.refusing = [], False

    async def handle_DATA(self, _server, _session, envelope):  # noqa: N802
        if self.refusing:
            return "451 Try again later"
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        mail.sent_to, mail.text = envelope.rcpt_tos, mail.get_content().replace("\r\n", "\n")
        self.mails.append(mail)
        return "250 OK"


@contextmanager
def mail_receiver():
    port = free_port()
    controller = Controller(Mailbox(port), "127.0.0.1", port, server_hostname="localhost")
    controller.start()
    try:
        yield controller.handler
    finally:
        controller.stop()
