"""A figure leads to exactly what it counts, and a search finds what a list shows."""

import csv
import io
import random
import re
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from itertools import product
from types import SimpleNamespace

import pytest

from amends.engine.errors import Rejected
from amends.engine.operations import incidents, jobs, steering
from amends.engine.testing import Kit
from amends.engine.views import cases, topics
from amends.engine.views.terms import Action
from amends.models.cases import case_lists, searching
from amends.models.db.paging import Cursor
from amends.webapp.app import create_app
from tests.support import diagrams as d
from tests.support.admin import create_user
from tests.support.office import CLAIM
from tests.support.visitor import Visitor, tree_of

SAGA = d.model(
    d.line(d.job("book", undo="unbook"), d.user("ask"), d.job("pay", "never", undo="refund")),
    [d.boundary("late", "ask", d.timer("P3D")), d.end()],
)


@pytest.fixture
def kit(database_url):
    with Kit(SAGA, CLAIM, database_url=database_url) as kit:
        create_user(kit.engine, "lead", ["lead"])
        kit.site = SimpleNamespace(app=create_app(kit.engine), engine=kit.engine)
        kit.lead = Visitor(kit.site, "lead")
        yield kit


def answer(kit, element, key, *outcome):
    (kit.fail if outcome else kit.complete)(element, *outcome, where={"key": key})


def play(kit, chance):
    ids = {key: kit.start("p", key, {"key": key}) for key in map(str, range(25))}
    moves = [
        *[lambda key: answer(kit, "book", key)] * 5,
        *[lambda key: answer(kit, "ask", key)] * 3,
        *[lambda key: answer(kit, "pay", key)] * 3,
        *[lambda key: answer(kit, chance.choice(["unbook", "refund"]), key)] * 4,
        lambda key: answer(kit, "pay", key, "unknown"),
        lambda key: chance.choice([steering.cancel, steering.undo])(kit.door, ids[key], "Why"),
        lambda key: chance.choice([steering.suspend, steering.resume])(kit.door, ids[key], "Why"),
    ]
    for turn in range(260):
        with suppress(Rejected, AssertionError):
            chance.choice(moves)(chance.choice(list(ids)))
        if turn % 60 == 59:
            kit.advance("P1D")


def rows_behind(lead, address):
    page = tree_of(lead.get(address))
    assert not page.xpath("//a[@rel='next']")
    if address.startswith(("/incidents", "/topics")):
        return None
    return len(page.xpath("//main//*[contains(@class, 'rows')]/*[contains(@class, 'item')]"))


@pytest.mark.parametrize("seed", range(3))
def test_every_figure_of_the_overview_and_the_trends_opens_that_many_rows(kit, seed):
    play(kit, random.Random(seed))
    followed = set()
    for page in ("/overview", "/trends?process=p"):
        for link in tree_of(kit.lead.get(page)).xpath("//main//a[not(ancestor::ul)]"):
            figure, address = re.match(r"\d+(?= |$)", link.text_content().strip()), link.get("href")
            if figure and (rows := rows_behind(kit.lead, address)) is not None:
                assert rows == int(figure[0]), address
                followed |= {address.partition("?")[0]} if rows else set()
    assert followed >= {"/cases", "/overview/steps", "/trends/started", "/trends/cancelled"}


def test_a_case_is_cancelled_once_and_one_undone_after_its_end_is_explained(kit):
    twice, finished = (kit.start("p", key, {"key": key}) for key in "ab")
    for element in ("book", "ask", "pay"):
        answer(kit, element, "b")
    steering.cancel(kit.door, twice, "Why")
    for case_id in (twice, finished):
        steering.undo(kit.door, case_id, "Why")
    text = kit.lead.read("/trends?process=p")
    assert "Finished 1 1 was undone after finishing Cancelled 1" in text


def start_claim(kit, key, payee, estimate="1590.00"):
    data = {"policyNumber": "P-13919", "payee": payee, "estimate": Decimal(estimate)}
    return kit.start("claim", key, data)


@pytest.mark.parametrize(
    "text", ["13919", "dental practice", "Mueller", "müller", "1,590.00", "1.590,00", "1590"]
)
def test_a_search_finds_what_the_list_shows(kit, text):
    case_id = start_claim(kit, "K-1", "Dr. Müller Dental Practice Ltd")
    kit.complete("check_cover", {"covered": True, "amount": Decimal("1590.00")})
    kit.start("claim", "K-2", {"policyNumber": "P-2", "payee": "Bo", "estimate": 5})
    assert [each.id for each in cases.find(kit.door, 1, text=text).rows] == [case_id]


@pytest.mark.parametrize("few", [1, 1000])
def test_the_label_of_a_choice_finds_only_the_cases_with_that_choice(kit, monkeypatch, few):
    monkeypatch.setattr(searching, "FEW_MATCHES", few)
    values = d.tag("camunda:value", id="1", name="Flood") + d.tag(
        "camunda:value", id="10", name="Fire"
    )
    field = d.tag("camunda:formField", values, id="cause", type="enum")
    ask = d.user("ask", extensions=d.tag("camunda:formData", field))
    kit.deploy(d.model(d.line(ask), key="damage", amends={"search": "cause, floor"}))
    flood = kit.start("damage", "A", {"cause": "1"})
    kit.start("damage", "17", {"cause": "10", "floor": "1"})
    assert [each.id for each in cases.find(kit.door, 1, text="flood").rows] == [flood]


def test_a_filter_sees_all_the_matches_of_a_common_text(kit, monkeypatch):
    monkeypatch.setattr(searching, "FEW_MATCHES", 3)
    monkeypatch.setattr(case_lists, "FIRST_WINDOW", 2)
    ids = [start_claim(kit, f"K-{n}", "Siemens AG") for n in range(8)]
    for case_id in (ids[0], ids[7]):
        steering.suspend(kit.door, case_id, "Why")
    found = cases.find(kit.door, 1, states=["suspended"], text="siemens").rows
    assert {each.id for each in found} == {ids[0], ids[7]}
    assert len(cases.find(kit.door, 1, text="siemens").rows) == 8


@pytest.mark.parametrize(("window", "quickly_sorted"), [(1, 99), (2, 1), (4, 1)])
def test_the_pages_of_a_common_text_are_in_order_behind_newer_cases(
    kit, monkeypatch, window, quickly_sorted
):
    monkeypatch.setattr(searching, "FEW_MATCHES", 6)
    monkeypatch.setattr(case_lists, "FIRST_WINDOW", window)
    monkeypatch.setattr(searching, "QUICKLY_SORTED", quickly_sorted)
    exact = start_claim(kit, "Siemens", "Bo")
    ids = [start_claim(kit, f"K-{n}", f"Siemens {n * 7 % 5}") for n in range(14)]
    for n in range(5):
        start_claim(kit, f"L-{n}", "Bosch")
    found, after = [], ""
    while after is not None:
        page = cases.find(kit.door, Cursor(after, 3), text="siemens")
        found, after = found + [each.id for each in page.rows], page.next
    assert found == [exact, *sorted(ids, reverse=True)]


def test_a_search_in_small_windows_finds_what_one_of_all_matches_finds(kit, monkeypatch):
    dice = random.Random(7)
    for n in range(70):
        payee = dice.choice(["Kay Klein", "Kay", "Bo Klein", "Bo"])
        case_id = start_claim(kit, dice.choice([f"K-{n}", f"B-{n}", f"K{n}"]), payee)
        if dice.random() < 0.3:
            steering.suspend(kit.door, case_id, "Why")

    def pages():
        asked = product([1, 2], ["k", "k-", "klein", "bo", "b-1"], [[], ["suspended"]])
        return [
            [each.id for each in cases.find(kit.door, number, states=states, text=text).rows]
            for number, text, states in asked
        ]

    expected = pages()
    assert any(expected[10:])
    monkeypatch.setattr(searching, "FEW_MATCHES", 2)
    monkeypatch.setattr(searching, "QUICKLY_SORTED", 3)
    monkeypatch.setattr(case_lists, "FIRST_WINDOW", 7)
    assert pages() == expected


@pytest.mark.parametrize(
    ("language", "delimiter", "amount"), [("en", ",", "1590.00"), ("de", ";", "1590,00")]
)
def test_the_export_is_filtered_as_the_list_and_its_amounts_are_numbers(
    kit, language, delimiter, amount
):
    start_claim(kit, "K-1", "1590.00")
    kit.complete("check_cover", {"covered": True, "amount": Decimal("1590.00")})
    start_claim(kit, "K-2", "Bo")
    text = Visitor(kit.site, "lead", language).get("/exports/cases.csv?q=K-1").text
    _header, row = csv.reader(io.StringIO(text), delimiter=delimiter)
    assert {amount, "'1590.00"} <= set(row)


def test_a_skipped_undo_is_shown_and_can_be_made_up_for(kit):
    case_id = kit.start("p", "a")
    kit.complete("book")
    steering.undo(kit.door, case_id, "Why")
    kit.error("unbook", "NO")
    [row] = kit.steps()
    incidents.resolve(kit.door, case_id, row.incident, incidents.Resolution(Action.SKIP, "Later"))
    for page in ("/cases", f"/cases/{case_id}"):
        assert "Undone in part" in kit.lead.read(page)
    assert "Undone in part" in kit.lead.get("/exports/cases.csv").text
    kit.lead.send(f"/cases/{case_id}/leftovers", {"reason": "Now"})
    kit.complete("unbook")
    assert "Undone in part" not in kit.lead.read("/cases")


def test_a_skipped_payment_is_said_to_be_in_doubt_and_is_settled_at_once(kit):
    case_id = kit.start("p", "a")
    kit.complete("book")
    kit.complete("ask")
    kit.fail("pay", "unknown")
    [row] = kit.steps()
    incident = f"/incidents/{case_id}/{row.incident}"
    assert "it stays open whether the step happened" in kit.lead.read(incident)
    assert "Whether “pay” happened is not known" in kit.lead.send(
        incident, {"action": "skip", "reason": "Why"}
    )
    kit.lead.send(f"/cases/{case_id}/steps/{row.step}/settle", {"happened": "no", "reason": "Rang"})
    kit.advance(timedelta(hours=1))
    assert kit.steps() == []


def test_a_case_says_that_a_pause_holds_it_and_the_pause_is_recorded(kit):
    case_id = kit.start("p", "a")
    for _ in range(2):
        jobs.pause_topic(kit.door, "book", "Down")
    assert "a lead has paused its topic" in kit.lead.read(f"/cases/{case_id}")
    kit.lead.send("/topics/resume?topic=book", {"reason": "Up again"})
    recorded = [(each.change, each.reason) for each in topics.changes(kit.door, 1).rows]
    assert recorded == [("resumed", "Up again"), ("paused", "Down")]
    assert "paused" not in kit.lead.read(f"/cases/{case_id}")
