"""Trips over RabbitMQ, while the broker, a node and the consumers are killed."""

import os
import random
import sqlite3
import subprocess
import sys
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, closing, suppress
from importlib.resources import files
from itertools import cycle, islice

from amends.client.values import decode
from amends.engine.commands import CompleteTask, StartCase
from amends.engine.deployment.files import File
from amends.engine.engine import Engine
from amends.engine.errors import Conflict, NotFound
from amends.engine.operations import incidents
from amends.engine.settings import read_settings
from amends.engine.views.terms import Action
from amends.migrations import prepare
from amends.models.cases import whole_database
from amends.models.db.database import Database
from amends.models.feed import broker_letters
from amends.models.work import incidents as incident_rows
from tests.chaos import checker
from tests.chaos.customers import RETRY, Plan
from tests.chaos.nodes import Node
from tests.support.admin import door
from tests.support.waiting import wait_until

PROCESS, CONSUMERS = "trip_rabbitmq", ("airline", "hotel")
FULL = {"trips": 3000, "nodes": 2, "kills": ("node", "broker", "consumer") * 5}
SHORT = {"trips": 30, "nodes": 1, "kills": ("broker",)}
_PASSWORD = "TRIP_BROKER_PASSWORD"
_LONGEST_SECONDS = 300


class Consumer:
    def __init__(self, name, broker, folder):
        self.name, self._broker, self._folder = name, broker, folder

    def start(self):
        options = "--broker", self._broker.url, "--data", self._folder, "--only", self.name
        with (self._folder / f"{self.name}.log").open("a") as output:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "amends.samples.trip_rabbitmq", *options],
                stdout=output,
                stderr=output,
                env=os.environ | {_PASSWORD: self._broker.password},
            )

    def kill(self):
        self.process.kill()
        self.process.wait()


def in_books(folder, consumer, statement):
    with closing(sqlite3.connect(folder / f"{consumer}.db", isolation_level=None)) as books:
        return books.execute(statement).fetchall()


class Staff:
    """Cancels each trip that finds no hotel, and confirms a second attempt at each doubt."""

    def __init__(self, engine):
        self._engine, self.confirmed = engine, Counter()

    def work(self):
        """True if nothing is open."""
        with self._engine.reading() as reader:
            steps = whole_database.open_steps(reader.connection)
            stops = [
                incident_rows.find(reader.connection, step.case_id, step.incident)
                for step in steps
                if step.incident
            ]
        deciding = [step for step in steps if step.element == "record_decision"]
        self._engine.execute_all(
            [CompleteTask(step.case_id, step.step, {"decision": "cancel"}) for step in deciding]
        )
        for stop in stops:
            assert stop.kind == "outcome_unknown", stop
            retry = incidents.Resolution(Action.RETRY, "The hotel keeps its keys.", confirmed=True)
            with suppress(Conflict, NotFound):  # Its reply has come meanwhile.
                incidents.resolve(door(self._engine), stop.case_id, stop.number, retry)
                self.confirmed[decode(stop.details)["idempotency_key"]] += 1
        return not steps


def plans_for(trips):
    stories = islice(cycle(["booked", "other hotel", "failed"]), trips)
    return [Plan(f"trip-{number}", "trip", story) for number, story in enumerate(stories)]


def run(broker, url, folder, *, trips, nodes, kills, seed=1, guard_off=False):
    """Gives the findings, of which there should be none, and the figures."""
    chance, plans = random.Random(seed), plans_for(trips)
    chance.shuffle(plans)
    with ExitStack() as stack:
        engine = stack.enter_context(_engine(broker, url, folder))
        consumers = [Consumer(name, broker, folder) for name in CONSUMERS]
        environment = {
            "AMENDS_DATABASE_URL": url,
            "AMENDS_SETTINGS": str(folder / "amends.toml"),
            _PASSWORD: broker.password,
            "CHAOS_TOPICS": "unused",
            "CHAOS_SERVICES_PORT": "0",
            "CHAOS_LEASE_SECONDS": "4",
            "CHAOS_GUARD_OFF": "yes" * guard_off,
        }
        servers = [Node(folder / f"node-{number}.log", environment) for number in range(nodes)]
        for each in (*consumers, *servers):
            each.start()
            stack.callback(each.kill)
        staff, killed, began = Staff(engine), Counter(), time.monotonic()
        kinds = {"node": servers, "broker": [broker], "consumer": consumers}
        victims = [chance.choice(kinds[kind]) for kind in kills]
        for number, victim in enumerate(victims):
            for server in servers:
                server.wait_until_ready()
            share = plans[number :: len(victims)]
            starts = [StartCase(PROCESS, plan.key, plan.variables()) for plan in share]
            cases = {each.case_id for each in engine.execute_all(starts)}
            # The hotel's bookings are the `never` steps, so the kill comes while they go out.
            wait_until(
                lambda cases=cases: _hotel_is_being_booked(engine, cases) or staff.work(),
                timeout=_LONGEST_SECONDS,
            )
            victim.kill()
            killed[f"{type(victim).__name__} killed"] += 1
            victim.start()
        wait_until(lambda: time.sleep(0.2) or staff.work(), timeout=_LONGEST_SECONDS)
        with engine.database.read() as connection:
            stored = checker.read_cases(connection)
        deliveries = [
            row for name in CONSUMERS for row in in_books(folder, name, "SELECT * FROM deliveries")
        ]
        return list(check(engine, folder, plans, staff.confirmed)), {
            "seconds": round(time.monotonic() - began),
            "trips": trips,
            **killed,
            "commands delivered": len(deliveries),
            "of these, delivered again by the broker": len(deliveries) - len(set(deliveries)),
            "attempts that failed": sum(len(c.of_kind("attempt_failed")) for c in stored.values()),
            "second attempts that a lead confirmed": staff.confirmed.total(),
        }


def _engine(broker, url, folder):
    service = f'url = "{broker.url}"\npassword_env = "{_PASSWORD}"\n'
    settings = folder / "amends.toml"
    settings.write_text("".join(f"[services.{name}]\n{service}" for name in CONSUMERS))
    prepare(database := Database(url))
    engine = Engine(database, settings=read_settings(settings))
    text = files("amends.samples").joinpath(PROCESS, f"{PROCESS}.bpmn").read_text()
    hurried = text.replace("<camunda:properties>", f"<camunda:properties>{RETRY}", 1)
    engine.deploy([File("trip.bpmn", hurried.encode())])
    return engine


def _hotel_is_being_booked(engine, cases):
    with engine.database.read() as connection:
        steps = whole_database.open_steps(connection)
    return any(s.case_id in cases and s.element == "book_hotel" and s.worker for s in steps)


def check(engine, folder, plans, confirmed):
    """`confirmed` counts, by idempotency key, the second attempts that a lead has allowed."""
    with engine.database.read() as connection:
        stored = checker.read_cases(connection).values()
        letters = broker_letters.counts(connection)
    yield from (f"{count} dead letters from {name}." for name, count in letters.items())
    states, books = {case.key: case.state for case in stored}, defaultdict(list)
    for name in CONSUMERS:
        for trip, item, refund in in_books(folder, name, "SELECT trip, item, refund FROM bookings"):
            books[trip].append((item, refund is not None))
    flights = ["Oslo to Bern", "Bern to Rome", "Rome to Oslo"]
    for plan in plans:
        has_failed = plan.story == "failed"
        expected = [(item, has_failed) for item in flights + ["Inn"] * (not has_failed)]
        if states.get(plan.key) != "completed":
            yield f"{plan.key} is {states.get(plan.key, 'lost')}."
        if books[plan.key] != expected:
            yield f"{plan.key} ({plan.story}) has (item, is cancelled): {books[plan.key]}"
    yield from _repeats_of_never_steps(folder, stored, confirmed)


def _repeats_of_never_steps(folder, stored, confirmed):
    """By the attempt's number, since an earlier command may have been lost with the broker."""
    not_done = Counter(
        f"{case.id}.{entry.step}"
        for case in stored
        for entry in case.of_kind("attempt_failed")
        if decode(entry.details)["outcome"] == "not-done"
    )
    bookings = "SELECT DISTINCT key, attempt FROM deliveries WHERE key NOT LIKE '%.undo'"
    for key, correlation_id in in_books(folder, "hotel", bookings):
        number = int(correlation_id.removeprefix(f"{key}.").partition(":")[0])
        if number > 1 + not_done[key] + confirmed[key]:
            yield f"{key}: attempt {number} was published, and a lead confirmed {confirmed[key]}."
