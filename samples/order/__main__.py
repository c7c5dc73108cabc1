"""Starts the three services: python -m amends.samples.order"""

import threading
import time
from pathlib import Path

import click
import httpx
from werkzeug.serving import make_server

from amends.samples.order import payment, shipping, stock

_CALLBACK_SECONDS = 0.2


@click.command()
@click.option("--data", type=click.Path(file_okay=False, path_type=Path), default="order-data")
@click.option("--ports", type=int, nargs=3, default=(8101, 8102, 8103), show_default=True)
@click.option("--token", envvar="ORDER_TOKEN", required=True, show_envvar=True)
def main(data: Path, ports: tuple[int, int, int], token: str) -> None:
    """Serve stock, payment and shipping on 127.0.0.1, with their databases in one folder."""
    data.mkdir(parents=True, exist_ok=True)
    services = [module.create(data, token) for module in (stock, payment, shipping)]
    for service, port in zip(services, ports, strict=True):
        server = make_server("127.0.0.1", port, service.app, threaded=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        click.echo(f"{service.app.name}: http://127.0.0.1:{server.port}")
    with httpx.Client(trust_env=False) as client:
        while True:
            shipping.call_back(services[-1], client)
            time.sleep(_CALLBACK_SECONDS)


if __name__ == "__main__":
    main()
