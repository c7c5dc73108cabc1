"""Kinds of handlers in a worker over HTTP, and the ways to run a node."""

import copy
import sys
import threading
from dataclasses import dataclass
from decimal import Decimal

from amends.client import Job, Worker, handler, handlers_in
from amends.client.shapes import NewCase
from amends.engine.engine import Engine
from amends.engine.views import cases
from amends.models.db.database import Database
from amends.models.db.standby import Standby
from benchmarks.features.site import CLIENT, COMMAND, Site
from benchmarks.soak.load import wait_for_all
from tests.support import diagrams as d
from tests.support.admin import door
from tests.support.ports import free_port
from tests.support.server import Server
from tests.support.waiting import wait_until


@dataclass
class Payment:
    payee: str
    amount: Decimal


@handler("plain")
def plain(job: Job) -> dict[str, Decimal]:
    return {"amount": job.variables["amount"] + 1}


@handler("awaited")
async def awaited(job: Job) -> dict[str, Decimal]:
    return {"amount": job.variables["amount"] + 1}


@handler("typed")
def typed(payment: Payment) -> Payment:
    return Payment(payment.payee, payment.amount + 1)


@handler("limited", concurrency=4, rate=100_000, variables=["amount"])
def limited(job: Job) -> dict[str, Decimal]:
    return {"amount": job.variables["amount"] + 1}


def measure(site: Site, times: int) -> None:
    count, handlers = 100 * times, handlers_in(sys.modules[__name__])
    site.size = f"{count} jobs"
    worker = Worker(site.server.url, handlers, site.server.token)
    thread = threading.Thread(target=worker.run, daemon=True)
    thread.start()
    for topic in handlers:
        site.client.deploy(site.saved(d.model(d.line(d.job("work", topic=topic)), key=topic)))
        new = NewCase(topic, None, {"payee": "Ada", "amount": Decimal("1.50")})
        with site.timing(f"{topic} handler", CLIENT):
            started = site.client.start_cases([new] * count)
            wait_for_all(site.client, topic)
        assert site.client.variables(started[-1].result.id)["amount"] == Decimal("2.50")
    worker.stop()
    thread.join()
    if not site.is_sqlite:
        standby(site, count * len(handlers))
        site.size = ""
        with site.timing("`serve --processes 2`, until it answers", COMMAND):
            server = serve(site, "--processes", "2")
        stop(server)
    reload(site, 20 * times)


def standby(site: Site, count: int) -> None:
    site.size, url = f"{count} cases", site.server.database_url
    with site.postgres.standby() as second:
        site.postgres.configure(synchronous_standby_names="")
        primary, named = Database(url), Database(second.url(url.rpartition("/")[2]))
        with Engine(primary, standby=Standby(named, primary)) as engine:
            site.median(
                "read an export from a standby",
                "view",
                lambda: len(list(cases.every_one(door(engine), (), (), "", None))) == count,
            )


def reload(site: Site, length: int) -> None:
    def save(name: str) -> None:
        tasks = (d.user(f"{name}{n}") for n in range(length))
        (folder / "model.bpmn").write_bytes(d.model(d.line(*tasks), key="reloaded").content)

    site.size, folder = f"{length} elements", site.folder / "watched"
    folder.mkdir()
    save("old")
    server = serve(site, "--reload", "--models", str(folder))
    with site.timing("`serve --reload`, from saving a model", COMMAND):
        save("new")
        wait_until(lambda: "version 2 is deployed" in server.log.read_text())
    stop(server)


def serve(site: Site, *options: str) -> Server:
    """A second server on the site's database."""
    server = copy.copy(site.server)
    server.port, server.log, server.options = free_port(), site.folder / "second.log", options
    server.start()
    return server


def stop(server: Server) -> None:
    server.process.terminate()
    assert server.process.wait() == 0
