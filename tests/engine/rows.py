"""Reads what a case has stored."""

from amends.client.values import decode
from amends.models.cases import history
from amends.models.work import incidents, steps


def _read(engine, subject, case_id):
    with engine.database.read() as connection:
        return subject.of_case(connection, case_id)


def open_steps(engine, case_id):
    return _read(engine, steps, case_id)


def open_incidents(engine, case_id):
    return [row for row in _read(engine, incidents, case_id) if row.resolved_at is None]


def entries(engine, case_id, kind):
    return [row for row in _read(engine, history, case_id) if row.kind == kind]


def details(row):
    return decode(row.details)
