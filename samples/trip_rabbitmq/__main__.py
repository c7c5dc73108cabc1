"""Starts the airline, the hotel and Amends: python -m amends.samples.trip_rabbitmq"""

import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import quote

import click
import pika

from amends.samples.trip_rabbitmq.consumers import CONSUMERS

_PASSWORD = "TRIP_BROKER_PASSWORD"
_AMENDS = sys.executable, "-m", "amends.cli"


@click.command()
@click.option("--broker", default="amqp://guest@127.0.0.1:5672", show_default=True)
@click.option("--data", type=click.Path(file_okay=False, path_type=Path), default="trip-data")
@click.option("--port", default=8000, show_default=True, help="Of Amends' pages.")
@click.option("--only", type=click.Choice(list(CONSUMERS)), help="Run one consumer, and no more.")
def main(broker: str, data: Path, port: int, only: str | None) -> None:
    """Run three processes, each with a database in one folder.

    The broker's password is in TRIP_BROKER_PASSWORD, or else is "guest".
    """
    data.mkdir(parents=True, exist_ok=True)
    password = os.environ.setdefault(_PASSWORD, "guest")
    if only:
        url = broker.replace("@", f":{quote(password, safe='')}@", 1)
        with suppress(KeyboardInterrupt):
            CONSUMERS[only].run(pika.URLParameters(url), data)
        return
    service = f'url = {json.dumps(broker)}\npassword_env = "{_PASSWORD}"\n'
    settings = data / "amends.toml"
    settings.write_text("\n".join(f"[services.{name}]\n{service}" for name in CONSUMERS))
    os.environ["AMENDS_SETTINGS"] = str(settings)
    os.environ["AMENDS_DATABASE_URL"] = f"sqlite:///{data / 'amends.db'}"
    if subprocess.call([*_AMENDS, "deploy", Path(__file__).with_name("trip_rabbitmq.bpmn")]):
        raise SystemExit(1)
    itself = sys.executable, "-m", "amends.samples.trip_rabbitmq", "--broker", broker
    commands = [[*itself, "--data", str(data), "--only", name] for name in CONSUMERS]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as running:
        for command in (*commands, [*_AMENDS, "serve", "--port", str(port)]):
            process = running.enter_context(subprocess.Popen(command))
            running.callback(process.terminate)
        raise SystemExit(process.wait())


if __name__ == "__main__":
    main()
