"""Timers in running cases. The clock is the kit's, and stands years from today."""

from datetime import datetime, timedelta

import msgspec
import pytest

from amends.engine.settings import Settings
from tests.support import diagrams as d

SETTINGS = """
[calendars.office]
hours = ["09:00-17:00"]
country = "DE"
"""
BERLIN = {"timezone": "Europe/Berlin"}


@pytest.mark.parametrize(
    ("start", "trigger", "properties", "due"),
    [
        ("01-07T09:00", d.timer("PT1H"), {}, "01-07T10:00"),
        ("01-07T09:00", d.timer('"PT1H"'), {}, "01-07T10:00"),
        ("01-07T09:00", d.timer("PT${hours}H"), {}, "01-07T11:00"),
        ("01-07T09:00", d.timer('f"PT{hours}H"'), {}, "01-07T11:00"),
        ("01-31T09:00", d.timer("P1M"), {}, "02-28T09:00"),
        ("01-07T09:00", d.timer(date="2030-02-01T12:00:00"), BERLIN, "02-01T11:00"),
        ("01-07T09:00", d.timer(cycle="0 8 * * FRI"), BERLIN, "01-11T07:00"),
        ("03-30T09:00", d.timer("P1D"), BERLIN, "03-31T08:00"),
        ("03-30T09:00", d.timer("PT24H"), BERLIN, "03-31T09:00"),
        ("04-18T09:00", d.timer("P1D"), BERLIN | {"calendar": "office"}, "04-23T09:00"),  # Easter
    ],
)
def test_a_timer_fires_when_it_is_due(deployed, start, trigger, properties, due):
    start, due = (datetime.fromisoformat(f"2030-{text}Z") for text in (start, due))
    kit = deployed(
        d.model(d.line(d.sub("s", d.line(d.catch("t", trigger)))), amends=properties),
        clock=start,
        settings=msgspec.toml.decode(SETTINGS, type=Settings),
    )
    kit.start("p", variables={"hours": 2})
    kit.advance(due - start - timedelta(seconds=1))
    assert not kit.ended
    kit.advance("PT1S")
    assert kit.ended


def test_a_cycle_fires_once_for_an_outage_and_stops_at_its_count(started):
    reminder = d.boundary("b", "a", d.timer(cycle="R4/PT1H"), interrupting=False)
    kit = started(d.model(d.line(d.user("a")), [reminder, d.user("x")]))
    kit.outage("PT2H30M")
    assert kit.open().count("x") == 1
    kit.advance("PT30M")
    assert kit.open().count("x") == 2
    kit.advance("P1D")
    assert kit.open().count("x") == 3


def test_a_date_in_the_past_fires_at_once(started):
    assert started(d.model(d.line(d.catch("t", d.timer(date="2020-01-01"))))).ended
