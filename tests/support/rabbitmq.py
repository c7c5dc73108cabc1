"""A throw-away RabbitMQ. Its ports, Erlang's among them, are all on loopback."""

import os
import secrets
import signal
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pika

from tests.support.certificates import Authority
from tests.support.ports import free_port
from tests.support.programs import NO_RABBITMQ, find_rabbitmq
from tests.support.waiting import wait_until

PASSWORD_ENV = "TEST_BROKER_PASSWORD"


class RabbitMQ:
    def __init__(self, home, schedulers):
        self.home, self.password = home, secrets.token_hex(16)
        self.port, self.tls_port, self.epmd_port = free_port(), free_port(), free_port()
        self.url = f"amqp://amends@127.0.0.1:{self.port}"
        self.authority = Authority(home)
        (home / "enabled_plugins").write_text("[].")
        (home / "rabbitmq.conf").write_text(
            f"listeners.tcp.1 = 127.0.0.1:{self.port}\n"
            f"listeners.ssl.1 = 127.0.0.1:{self.tls_port}\n"
            f"ssl_options.certfile = {home / 'server.pem'}\n"
            f"ssl_options.keyfile = {home / 'server.pem'}\n"
            f"default_user = amends\ndefault_pass = {self.password}\n"
        )
        calm = f"+sbwt none +sbwtdcpu none +sbwtdio none +S {schedulers}"
        self._environment = os.environ | {
            "HOME": str(home),
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": str(self.epmd_port),
            "ERL_FLAGS": f"{calm} -start_epmd false -kernel inet_dist_use_interface {{127,0,0,1}}",
            "RABBITMQ_NODENAME": "rabbit@localhost",
            "RABBITMQ_DIST_PORT": str(free_port()),
            "RABBITMQ_CONF_ENV_FILE": str(home / "none"),
            "RABBITMQ_CONFIG_FILE": str(home / "rabbitmq.conf"),
            "RABBITMQ_ADVANCED_CONFIG_FILE": str(home / "none.config"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(home / "enabled_plugins"),
            "RABBITMQ_MNESIA_BASE": str(home / "data"),
            "RABBITMQ_LOG_BASE": str(home / "log"),
        }

    def start(self):
        log = self.home / "output.log"
        with log.open("w") as output:
            self.process = subprocess.Popen(
                [find_rabbitmq()],
                env=self._environment,
                cwd=self.home,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

        def is_up():
            assert self.process.poll() is None, log.read_text()
            return "Starting broker... completed" in log.read_text()

        wait_until(is_up, timeout=180)

    def kill(self):
        """The script and Erlang under it, at once."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def parameters(self):
        credentials = pika.PlainCredentials("amends", self.password)
        return pika.ConnectionParameters("127.0.0.1", self.port, credentials=credentials)

    @contextmanager
    def channel(self):
        with pika.Connection(self.parameters()) as connection:
            yield connection.channel()
        connection._connection.ioloop.close()  # Pika leaves its sockets to the garbage collector.


@contextmanager
def temporary_rabbitmq(schedulers=1):
    if find_rabbitmq() is None:
        raise RuntimeError(NO_RABBITMQ)
    with ExitStack() as stack:
        home = stack.enter_context(tempfile.TemporaryDirectory(prefix="amends-rabbitmq-"))
        broker = RabbitMQ(Path(home), schedulers)
        epmd = subprocess.Popen(["epmd", "-address", "127.0.0.1", "-port", str(broker.epmd_port)])
        stack.callback(epmd.wait)
        stack.callback(epmd.kill)
        try:
            broker.start()
            yield broker
        finally:
            broker.kill()
