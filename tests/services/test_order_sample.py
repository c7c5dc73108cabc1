"""The order sample end to end: its own command, its settings, and PostgreSQL."""

import sqlite3
import subprocess
import sys
import tomllib
from contextlib import closing
from dataclasses import dataclass
from decimal import Decimal
from importlib.resources import files
from pathlib import Path

import pytest

from amends.engine.commands import PauseTopic, ResumeTopic
from amends.webapp import create_app
from tests.support.ports import free_port
from tests.support.services import Node, serving
from tests.support.waiting import wait_until

SAMPLE = files("amends.samples.order")
ORDER = {"item": "lamp", "quantity": 2, "amount": Decimal("59.80"), "card": "good", "address": "A"}
TABLES = {"stock": "holds", "payment": "holds", "shipping": "parcels"}


@dataclass
class Shop:
    node: Node
    folder: Path

    def sql(self, service, statement):
        with closing(sqlite3.connect(self.folder / f"{service}.db")) as db, db:
            return [row[0] for row in db.execute(statement)]

    def states(self):
        return [self.sql(name, f"SELECT state FROM {table}") for name, table in TABLES.items()]


@pytest.fixture
def shop(postgres_url, stack, tmp_path, monkeypatch):
    monkeypatch.setenv("ORDER_TOKEN", "token-of-this-test")
    command = [sys.executable, "-m", "amends.samples.order", "--data", tmp_path, "--ports", *"000"]
    log = stack.enter_context((tmp_path / "requests.log").open("w"))
    services = stack.enter_context(
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True)
    )
    stack.callback(services.terminate)
    settings, port = tomllib.loads((SAMPLE / "amends.toml").read_text()), free_port()
    settings["public_url"] = f"http://127.0.0.1:{port}"
    for name in TABLES:
        settings["services"][name]["url"] = services.stdout.readline().split()[1]
    node = stack.enter_context(Node(settings=settings, database_url=postgres_url))
    assert node.deploy(SAMPLE / "order.bpmn").warnings == []
    stack.enter_context(serving(create_app(node.engine), port))
    return Shop(node, tmp_path)


def test_an_order_is_charged_and_shipped(shop):
    shop.node.start("order", "A-1", ORDER)
    shop.node.reaches("completed")
    assert shop.states() == [["taken"], ["charged"], ["shipped"]]
    assert shop.sql("payment", "SELECT amount FROM holds") == ["59.80"]
    (parcel,) = shop.sql("shipping", "SELECT id FROM parcels")
    assert shop.node.variables["tracking"] == f"TRACK-{parcel}"


@pytest.mark.parametrize(
    ("change", "problem", "states"),
    [
        ({"item": "piano"}, "OUT_OF_STOCK", [[], [], []]),
        ({"card": "declined"}, "DECLINED", [["released"], [], []]),
        ({"card": "expiring"}, "HOLD_EXPIRED", [["released"], ["expired"], []]),
        ({"address": "Nowhere"}, "UNDELIVERABLE", [["released"], ["refunded"], []]),
        ({"address": "Island"}, "NOT_SHIPPED", [["released"], ["refunded"], ["cancelled"]]),
    ],
)
def test_each_failure_is_undone(shop, change, problem, states):
    shop.node.start("order", "A-1", ORDER | change)
    shop.node.reaches("completed")
    assert (shop.node.variables["problem"], shop.states()) == (problem, states)


def test_a_hold_on_stock_that_expires_meanwhile_releases_the_card(shop):
    shop.node.execute(PauseTopic("http:payment", "Outage"))
    shop.node.start("order", "A-1", ORDER)
    wait_until(lambda: shop.node.open() == ["hold_payment"])
    shop.sql("stock", "UPDATE holds SET expires = 0")
    shop.node.execute(ResumeTopic("http:payment"))
    shop.node.reaches("completed")
    assert shop.states() == [["expired"], ["released"], []]


def test_a_payment_whose_answer_is_dropped_is_requested_once(shop):
    node = shop.node
    node.start("order", "A-1", ORDER | {"card": "silent"})
    incident = node.incident()
    assert (incident["element"], incident["kind"]) == ("charge_payment", "outcome_unknown")
    node.advance("P7D")
    assert (node.available(), shop.states()) == ([], [["taken"], ["charged"], []])
    node.resolve("charge_payment", "done")
    node.reaches("completed")
    assert shop.states() == [["taken"], ["charged"], ["shipped"]]
    assert (shop.folder / "requests.log").read_text().count("/charge HTTP") == 1
