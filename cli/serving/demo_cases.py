"""The demo's data: three weeks of an office's work, really run on a clock set back."""

import logging
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial
from importlib.resources import files
from itertools import count

from amends.client import handlers_in
from amends.engine.access.principals import Account, Role, of_account
from amends.engine.door import Door
from amends.engine.operations import accounts, versions
from amends.engine.testing import Actor, Kit
from amends.engine.views.terms import File
from amends.models.db.database import Database
from amends.samples.claim import services as claim_services
from amends.samples.trip import services as trip_services

HANDLERS = handlers_in(claim_services, trip_services)
ACCOUNTS = {
    "lead": (Role.LEAD, ["leads"]),
    "lead-2": (Role.LEAD, ["leads"]),
    "clerk-1": (Role.STAFF, ["clerks"]),
    "clerk-2": (Role.STAFF, ["clerks"]),
    "travel-agent": (Role.STAFF, ["travel"]),
    "modeler": (Role.MODELER, []),
    "auditor": (Role.AUDITOR, []),
    "admin": (Role.ADMIN, []),
}
_PLACES = ("Harbour", "Mill Lane", "Linden", "Old Town", "Riverside", "Hilltop", "Station Road")
_TRADES = (
    "Bakery",
    "Pharmacy",
    "Bookshop",
    "Dental Practice",
    "Joinery",
    "Café",
    "Print Shop",
    "Inn",
)
_DAMAGES = (
    "A pipe burst under the sink.",
    "The dishwasher's hose came loose overnight.",
    "Rain came through the flat roof.",
    "The boiler leaked into the cellar.",
    "A drain backed up into the storeroom.",
)

_Story = Iterator[tuple[float, Callable[[], object]]]
"""What is done, and how many days ago."""


def populate(database: Database, now: datetime) -> list[Account]:
    logging.disable(logging.WARNING)  # The bank that does not answer is part of the story.
    try:
        with Kit(database=database, clock=now - timedelta(days=22), worker="back-office") as kit:
            people = {
                name: accounts.create(kit.door, name, [role], groups)
                for name, (role, groups) in ACCOUNTS.items()
            }
            modeler = Door(kit.engine, of_account(people["modeler"]))
            for sample in ("claim", "trip"):
                model = files("amends.samples") / sample / f"{sample}.bpmn"
                versions.deploy(modeler, [File(model.name, model.read_bytes())])
            kit.use(HANDLERS)
            events = [event for story in _stories(kit) for event in story]
            for days_ago, do in sorted(events, key=lambda event: -event[0]):
                kit.advance(now - timedelta(days=days_ago) - kit.clock.now())
                do()
    finally:
        logging.disable(logging.NOTSET)
    return list(people.values())


def _stories(kit: Kit) -> Iterator[_Story]:
    numbers = count(4001)

    def claim(
        age: float, damage: int = 0, *decisions: str, payee: str = "", policy: str = "P"
    ) -> _Story:
        return _claim(kit, next(numbers), age, damage, decisions, payee, policy)

    yield claim(21.2, 1840, "approve")
    yield claim(19.6, 14600, "approve", "approve")
    yield claim(17.1, 3275, "reject")
    yield claim(15.4, 960, "approve")
    yield claim(13.3, policy="X")
    yield claim(11.8, 5120, "approve")
    yield claim(6.3, 2890, "approve", payee=claim_services.PAYEE_WHOSE_BANK_IS_SILENT)
    yield claim(6.1, 18400, "approve")
    for age, damage in ((5.9, 2310), (5.6, 12750), (5.2, 780)):
        yield claim(age, damage)
    for age in (9.5, 9.1, 8.8, 8.5, 8.2):
        yield claim(age)
    for place in range(32):
        yield claim(7.2 - place * 0.225)
    yield _trip(kit, "T-101", 12.2, "Funchal", "Harbour Inn", "Grand Palace")
    yield _trip(kit, "T-102", 4.4, "Ponta Delgada", "Grand Palace", "Grand View", cancels=True)
    yield _trip(kit, "T-103", 0.7, "Faro", "Grand Marina", "Grand Dunes")


def _claim(
    kit: Kit,
    number: int,
    age: float,
    damage: int,
    decisions: tuple[str, ...],
    payee: str,
    policy: str,
) -> _Story:
    key = str(number)
    reported = {
        "claimNumber": key,
        "policyNumber": f"{policy}-{number * 7919 % 90000 + 10000}",
        "payee": payee or _business(number),
        "estimate": Decimal(round(damage, -2) or number * 37 % 80 * 100 + 600),
        "damageDate": (kit.clock.now() + timedelta(days=20 - age)).date(),
        "description": _DAMAGES[number % len(_DAMAGES)],
    }
    yield age, partial(kit.start, "claim", key, reported)
    if damage:
        yield age - 5, partial(kit.message, "report", key, {"assessedDamage": Decimal(damage)})
    approvals = (
        (5.9, "approve_claim", "decision", "clerk-1"),
        (6.8, "second_approval", "secondDecision", "clerk-2"),
    )
    for (days, task, field, clerk), decision in zip(approvals, decisions, strict=False):
        answer, where = {field: decision}, {"claimNumber": key}
        yield age - days, partial(kit.complete, task, answer, _actor(clerk), where)


def _trip(
    kit: Kit, key: str, age: float, to: str, hotel: str, other: str, *, cancels: bool = False
) -> _Story:
    requested = {
        "tripReference": key,
        "customer": _business(int(key[2:])),
        "origin": "Berlin",
        "stopover": "Lisbon",
        "destination": to,
        "nights": 4,
        "firstHotel": hotel,
        "otherHotel": other,
    }
    yield age, partial(kit.start, "trip", key, requested)
    if cancels:
        answer, agent = {"decision": "cancel"}, _actor("travel-agent")
        yield age - 1, partial(kit.complete, "record_decision", answer, agent)


def _business(number: int) -> str:
    return f"{_PLACES[number % len(_PLACES)]} {_TRADES[number % len(_TRADES)]}"


def _actor(name: str) -> Actor:
    return Actor(name, frozenset(ACCOUNTS[name][1]))
