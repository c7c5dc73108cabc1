"""A scripted HTTP service on loopback, and an engine whose HTTP steps call it."""

import logging
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import msgspec
from werkzeug.serving import make_server

from amends.client.values import decode, encode
from amends.engine.background import Background
from amends.engine.settings import Settings
from amends.engine.testing import Kit
from amends.engine.views.export import export_case
from tests.support.diagrams import job
from tests.support.waiting import wait_until


@dataclass
class Seen:
    method: str
    path: str
    headers: Message
    body: bytes
    client_port: int

    @property
    def json(self):
        return decode(self.body)


def reply(status=200, body=b"", **headers):
    content = body if isinstance(body, bytes) else encode(body)

    def send(connection):
        connection.send_response(status)
        for name, value in ({"Content_Length": len(content)} | headers).items():
            connection.send_header(name.replace("_", "-"), str(value))
        connection.end_headers()
        connection.wfile.write(content)

    return send


def drop(connection):
    connection.close_connection = True


def trickle(beginning):
    def send(connection):
        connection.wfile.write(beginning)
        while not connection.server.closing.wait(0.02):
            connection.wfile.write(b"1")

    return send


class _Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.seen = Seen(self.command, self.path, self.headers, body, self.client_address[1])
        script = self.server.script
        act = script.pop(0) if len(script) > 1 else script[0]
        self.server.seen.append(self.seen)
        with suppress(ConnectionError):
            act(self)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_CONNECT = serve  # noqa: N815

    def log_message(self, *_arguments):
        pass


class ScriptedService(ThreadingHTTPServer):
    """Each request gets the next entry of `script`, and the last entry stays."""

    def __init__(self, *script):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script, self.seen = list(script or [reply()]), []
        self.closing = threading.Event()

    def wait_for(self, count):
        wait_until(lambda: len(self.seen) >= count)
        return self.seen[count - 1]


@contextmanager
def running(server):
    thread = threading.Thread(target=server.serve_forever, args=(0.01,))
    thread.start()
    try:
        yield server
    finally:
        server.shutdown()
        thread.join()
        server.server_close()


def serving(app, port=0):
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    return running(make_server("127.0.0.1", port, app, threaded=True))


def http(element_id, request="POST /pay", repeat="never", service="bank", amends=None, **keywords):
    properties = {"service": service, "request": request, **(amends or {})}
    return job(element_id, repeat, properties, **keywords)


class Node(Kit):
    """A kit that really does its HTTP steps."""

    def __init__(self, *files, settings, **keywords):
        super().__init__(*files, settings=msgspec.convert(settings, Settings), **keywords)
        self.background = Background(self.engine).start()

    def close(self):
        self.background.stop()
        super().close()

    def skip_to(self, moment):
        self.clock.set(moment)
        self.engine.settle()
        self.engine.wake()

    def record(self):
        return export_case(self.door, self.first_case)

    def entries(self, kind):
        return [each.get("details") for each in self.record()["history"] if each["kind"] == kind]

    def failure(self, number=1):
        wait_until(lambda: len(self.entries("attempt_failed")) >= number)
        return self.entries("attempt_failed")[number - 1]

    def incident(self):
        wait_until(self.incidents)
        return self.record()["incidents"][-1]

    def reaches(self, state):
        try:
            wait_until(lambda: self.state == state)
        except AssertionError as error:
            error.add_note(f"Steps: {self.steps()}\nFailures: {self.entries('attempt_failed')}")
            raise
