"""amends init, CSV, and amends test --failures."""

import shutil
from decimal import Decimal
from pathlib import Path

import pytest
from lxml import etree

from tests.support.office import TRIP


@pytest.fixture
def project(amends, monkeypatch):
    amends("init", "expenses")
    monkeypatch.chdir("expenses")


def test_init_overwrites_nothing_and_refuses_a_name_that_would_not_deploy(amends, project):
    Path("README.md").write_text("Mine")
    assert "exists" in amends("init", ".", exit_code=1)
    assert Path("README.md").read_text() == "Mine"
    assert "begins with a letter" in amends("init", "my project", exit_code=1)
    assert "another name" in amends("init", "pay", exit_code=1)


def test_csv_is_typed_by_the_start_form(amends, project):
    amends("deploy", ".")
    german = "Spesen;;\r\n\r\nKey;Payee;Amount;\r\n007;0815 Müller;1.234,50\r\n;;\r\n"
    start = "case", "start-many", "expenses", "-"
    assert "--encoding" in amends(*start, stdin=german.encode("cp1252"), exit_code=1)
    amends(*start, "--encoding", "cp1252", stdin=german.encode("cp1252"))
    variables = amends("case", "show", "007", "--json")["variables"]
    assert variables == {"payee": "0815 Müller", "amount": Decimal("1234.50")}

    for row, cause in [("b,Bo,1.234", "two ways"), ("b,,5", "Fill this in"), ("b,Bo,1,5", "name")]:
        refusal = amends(*start, stdin=f"key,payee,amount\na,Ada,5\n{row}", exit_code=1)
        assert "Nothing was started. Line 3" in refusal
        assert cause in refusal
    assert "totals" in amends(*start, stdin="payee,amount\nAda,5\nTotal,5", exit_code=1)
    assert "no field 'amont'" in amends(*start, stdin="payee,amont\nAda,5", exit_code=1)
    amends(*start, "--decimal", ",", stdin="key\tpayee\tamount\nb\tBo\t1.234".encode("utf-16"))
    assert amends("case", "show", "b", "--json")["variables"]["amount"] == 1234
    assert len(amends("case", "list", "--json")) == 2


def test_failures_find_the_undo_step_that_was_removed_from_the_trip(amends):
    shutil.copytree(TRIP.parent / "scenarios" / "another-hotel", "scenarios/a")
    scenario = Path("scenarios/a/scenario.yaml")
    trip = etree.parse(TRIP)
    gone = ("book_second_flight_undo", "cancel_second_flight")
    for each in trip.xpath("//*[@id=$a or @id=$b or @targetRef=$b]", a=gone[0], b=gone[1]):
        each.getparent().remove(each)
    trip.write("trip.bpmn")
    report = amends("test", scenario, "--failures", exit_code=1)
    assert "HOLE trip: book_second_flight: “Book the second flight” is left standing" in report
    assert " 1 hole found\n1 passed" in report
