"""Sets the cluster up, drives the cases through it between faults, and checks the outcome."""

import os
import subprocess
import threading
import time
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa

from amends.client import Client, Worker
from amends.engine.background.runner import JobRunner
from amends.engine.engine import Engine
from amends.migrations import prepare
from amends.models.db.database import Database
from amends.models.work.steps import steps
from tests.chaos import checker
from tests.chaos.calls import calling
from tests.chaos.customers import STORIES, Customers, hurried_sample, plans_for
from tests.chaos.faults import Faults
from tests.chaos.figures import figures_of
from tests.chaos.nodes import Network, Node
from tests.chaos.order import Sender
from tests.chaos.restore import check_restore
from tests.chaos.services import BACK_ENDS, running_services
from tests.support.admin import create_token
from tests.support.postgres import temporary_postgres
from tests.support.proxy import running_proxy
from tests.support.server import AMENDS

_REMOTE_ONLY = {"cancel-hotel", "compute-amount"}
_SHARED = {"pay-claim", "cancel-flight"}
"""With the remote worker. The first node has no handler for these."""
_LONGEST_STALL_SECONDS = 180


@dataclass(frozen=True)
class Form:
    cases: int
    rounds: int
    """Each kills a node, freezes one, and cuts the connections to the database."""
    lease_seconds: float
    longest_seconds: float
    fsync: bool
    seed: int = 1
    guard_off: bool = False


FULL = Form(10_000, 6, JobRunner.lease.total_seconds(), 1800, fsync=True)
SHORT = Form(400, 1, 8, 900, fsync=False)


def run(form, folder):
    """Gives the findings, of which there should be none, and the figures."""
    with ExitStack() as stack:
        enter = stack.enter_context
        primary = enter(temporary_postgres(fsync=form.fsync))
        standby = enter(primary.standby())
        proxies = [enter(running_proxy(server.port)) for server in (primary, standby)]
        url = primary.url("postgres", primary.port, standby.port)
        database = enter(closing(Database(url)))
        prepare(database)
        with Engine(Database(url)) as engine:
            token = create_token(engine, "chaos", "admin")
        services = enter(running_services(form.seed))
        proxied_url = primary.url("postgres", *(proxy.port for proxy in proxies))
        nodes = _start_nodes(stack, form, folder, proxied_url, services.port)

        network = Network(nodes, form.seed)
        options = {"transport": network, "timeout": 8, "trust_env": False}
        client = enter(
            Client("http://127.0.0.1", token, retry_seconds=form.longest_seconds, **options)
        )
        client.deploy(*(hurried_sample(name, folder) for name in STORIES))
        _start_worker(stack, form, token, services.port, options)
        customers = enter(Customers(client, plans_for(form.cases, form.seed)))
        faults, began = Faults(form, nodes, primary, standby, proxies), time.monotonic()
        sender = Sender(client, folder, form.seed, seconds=form.cases / 30)
        findings = []
        try:
            _drive(customers, sender, faults, database, began + form.longest_seconds)
        except TimeoutError as error:
            findings.append(str(error))
        seconds = time.monotonic() - began
        for node in nodes:
            node.thaw()
            node.wait_until_ready()
        customers.read_to_the_end()

        with database.read() as connection:
            stored = checker.read_cases(connection)
            findings += checker.check(
                connection, stored, customers, services.requests, network.completed_jobs
            )
        findings += [*sender.check(), *_doctor(url)]
        figures = figures_of(stored, customers, services, network, faults, proxies)
        figures["messages and signals sent in order"] = sender.count
        if faults.promoted_at is not None:

            def start_node(url):
                node = _start_node(
                    stack, form, folder / "restored.log", url, services.port, BACK_ENDS
                )
                node.wait_until_ready()
                return node

            findings += check_restore(client, standby, start_node, token, services.requests)
            figures["restores"] = 1
        return findings, {"seconds": round(seconds)} | figures


def _start_nodes(stack, form, folder, url, services_port):
    nodes = []
    for number in range(3):
        topics = BACK_ENDS.keys() - _REMOTE_ONLY - (set() if number else _SHARED)
        nodes.append(
            _start_node(stack, form, folder / f"node-{number}.log", url, services_port, topics)
        )
    for node in nodes:
        node.wait_until_ready()
    return nodes


def _start_node(stack, form, log, url, services_port, topics):
    environment = {
        "AMENDS_DATABASE_URL": url,
        "CHAOS_TOPICS": " ".join(topics),
        "CHAOS_SERVICES_PORT": str(services_port),
        "CHAOS_LEASE_SECONDS": str(form.lease_seconds),
        "CHAOS_GUARD_OFF": "yes" * form.guard_off,
    }
    node = Node(log, environment)
    node.start()
    stack.callback(node.kill)
    return node


def _start_worker(stack, form, token, services_port, options):
    handlers = dict.fromkeys(_REMOTE_ONLY | _SHARED, calling(services_port))
    lease, drain = timedelta(seconds=max(form.lease_seconds, 20)), timedelta(0)
    worker = Worker("http://127.0.0.1", handlers, token, lease=lease, drain=drain, **options)

    def work():
        with suppress(TimeoutError):  # It need not hear its last poll out.
            worker.run()

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    stack.callback(thread.join)
    stack.callback(worker.stop)


def _drive(customers, sender, faults, database, deadline):
    """The cases come in equal shares, and each fault strikes while a share is under way."""

    def wait_for(condition):
        progress, moved_at = None, time.monotonic()
        while not condition():
            if progress != (progress := len(customers.feed)):
                moved_at = time.monotonic()
            if time.monotonic() > min(deadline, moved_at + _LONGEST_STALL_SECONDS):
                raise TimeoutError("The cases have not come to rest in time.")
            time.sleep(0.05)

    def at_rest():
        return len(customers.ended | customers.troubled)

    plans, schedule = list(customers.plans.values()), faults.schedule()
    share = -(-len(plans) // (len(schedule) + 1))
    for number, fault in enumerate(schedule):
        faults.prepare(fault)
        customers.start(batch := plans[number * share : (number + 1) * share])
        wait_for(lambda batch=batch: sum(bool(each.case_id) for each in batch) >= share // 3)
        fault()
        wait_for(lambda number=number: at_rest() >= (number + 0.5) * share)
    customers.start(plans[len(schedule) * share :])
    faults.wait_for_thaw()
    sender.stop()
    wait_for(lambda: at_rest() == len(plans) and customers.is_idle and _is_quiet(database))


def _is_quiet(database):
    """No step is open, but those at an incident."""
    with database.read() as connection:
        return not connection.scalar(sa.select(sa.exists().where(steps.c.incident.is_(None))))


def _doctor(url):
    environment = os.environ | {"AMENDS_DATABASE_URL": url}
    result = subprocess.run(
        [*AMENDS, "doctor"], env=environment, capture_output=True, text=True, check=False
    )
    return [f"amends doctor: {result.stdout}{result.stderr}"] if result.returncode else []
