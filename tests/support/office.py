"""An app with the two samples and one account for each role, as the page tests use it."""

from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from importlib.resources import files

from flask import Flask

from amends.client import handlers_in
from amends.engine.background import Background
from amends.engine.clock import VirtualClock
from amends.engine.commands import CompleteTask, SendMessage, StartCase
from amends.engine.deployment.files import File
from amends.engine.engine import Engine
from amends.migrations import prepare
from amends.models.cases import case_lists
from amends.models.db.database import Database
from amends.models.work import steps
from amends.samples.claim import services as claim_services
from amends.samples.trip import services as trip_services
from amends.webapp import Demo, create_app
from tests.support.admin import create_user
from tests.support.waiting import wait_until

CLAIM = files("amends.samples") / "claim" / "claim.bpmn"
TRIP = files("amends.samples") / "trip" / "trip.bpmn"
PEOPLE = {
    "admin": ("admin", []),
    "modeler": ("modeler", []),
    "lead": ("lead", ["leads"]),
    "clerk": ("staff", ["clerks"]),
    "colleague": ("staff", ["clerks"]),
    "agent": ("staff", ["travel"]),
    "auditor": ("auditor", []),
    "service": ("service", []),
}
TRIP_DATA = {
    "customer": "Ada Example",
    "origin": "Berlin",
    "stopover": "Lisbon",
    "destination": "Funchal",
    "nights": 4,
    "firstHotel": "Harbour Inn",
    "otherHotel": "Grand Palace",
}


@dataclass
class Office:
    engine: Engine
    clock: VirtualClock
    app: Flask

    def deploy_samples(self):
        self.engine.deploy([File(path.name, path.read_bytes()) for path in (CLAIM, TRIP)])

    def start(self, process, key=None, **variables):
        return self.engine.execute(StartCase(process, key, variables)).case_id

    def step_at(self, case_id, element, *, failed=False):
        def found():
            with self.engine.reading() as reader:
                rows = steps.of_case(reader.connection, case_id)
            return [row for row in rows if row.element == element and (row.incident or not failed)]

        return wait_until(found)[0]

    def state_of(self, case_id):
        with self.engine.reading() as reader:
            return case_lists.head(reader.connection, case_id).state

    def waiting_claim(self, key, payee="Ada Example"):
        case_id = self.start("claim", key, policyNumber="P-1", payee=payee, estimate=Decimal(900))
        return self.step_at(case_id, "wait_for_report")

    def claim_to_approve(self, key, damage=1000, payee="Ada Example"):
        case_id = self.waiting_claim(key, payee).case_id
        self.engine.execute(SendMessage("report", key, {"assessedDamage": Decimal(damage)}))
        return self.step_at(case_id, "approve_claim")

    def unanswered_payment(self, key):
        task = self.claim_to_approve(key, payee=claim_services.PAYEE_WHOSE_BANK_IS_SILENT)
        self.engine.execute(CompleteTask(task.case_id, task.step, {"decision": "approve"}))
        return self.step_at(task.case_id, "pay_claim", failed=True)


@contextmanager
def open_office(database_url, *, demo, settings=None):
    claim_services.ledger.clear()
    trip_services.ledger.clear()
    database, clock = Database(database_url), VirtualClock(datetime(2030, 3, 4, 9, tzinfo=UTC))
    prepare(database)
    with (
        Engine(database, clock=clock, settings=settings) as engine,
        Background(engine, handlers_in(claim_services, trip_services)),
    ):
        people = [
            create_user(engine, name, [role], groups=groups)
            for name, (role, groups) in PEOPLE.items()
        ]
        app = create_app(engine, demo=Demo(clock.advance, people) if demo else None)
        yield Office(engine, clock, app)
