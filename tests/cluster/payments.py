"""A process with one step that must never run twice, and a bank that notes each request."""

from contextlib import suppress

from amends.engine.commands import StartCase
from amends.engine.errors import Unavailable
from amends.models.cases import whole_database
from amends.models.work import incidents
from tests.support.diagrams import job, line, model
from tests.support.waiting import wait_until

PAYMENT = model(line(job("pay", "never", amends={"retry": "R9/PT0.1S"})))


class Bank:
    def __init__(self):
        self.paid = []
        self.handlers = {"pay": lambda job: self.paid.append(job.case_id)}


def states(engine):
    with engine.database.read() as connection:
        return {row.id: row.state for row in whole_database.case_states(connection)}


def incidents_of(engine, case_id):
    with engine.database.read() as connection:
        return incidents.of_case(connection, case_id)


def start(engine, **variables):
    return engine.execute(StartCase("p", variables=variables)).case_id


def start_when_back(engine):
    def attempt():
        with suppress(Unavailable):
            return start(engine)

    return wait_until(attempt, timeout=120)


def wait_for_completion(engine, *case_ids):
    completed = {(each, "completed") for each in case_ids}
    wait_until(lambda: completed <= states(engine).items(), timeout=120)
