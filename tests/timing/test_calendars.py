from datetime import datetime
from zoneinfo import ZoneInfo

import msgspec
import pytest

from amends.engine.timing import (
    Place,
    TimeError,
    WorkingCalendar,
    parse_duration,
    parse_timer,
    parse_warning,
)

OFFICE = """
hours = ["09:00-12:00", "13:00-17:00"]
country = "DE"
subdivision = "BY"
closed = [2030-12-24]
"""


@pytest.fixture
def office():
    return Place("Europe/Berlin", msgspec.toml.decode(OFFICE, type=WorkingCalendar))


def local(text):
    return datetime.fromisoformat(f"2030-{text}").replace(tzinfo=ZoneInfo("Europe/Berlin"))


@pytest.mark.parametrize(
    ("start", "duration", "due"),
    [
        ("01-11T10:00", "P1D", "01-14T10:00"),  # Friday to Monday
        ("01-12T10:00", "P1D", "01-15T09:00"),  # from a Saturday
        ("01-11T16:00", "PT2H", "01-14T10:00"),
        ("01-11T11:00", "PT2H", "01-11T14:00"),
        ("01-11T09:00", "PT7H", "01-11T17:00"),
        ("01-11T16:00", "P1DT2H", "01-15T10:00"),
        ("01-12T10:00", "PT0S", "01-12T10:00"),
        ("03-29T10:00", "P1D", "04-01T10:00"),  # over the change of the clocks
        ("08-14T10:00", "P1W", "08-21T10:00"),
        ("06-19T10:00", "P1D", "06-21T10:00"),  # Corpus Christi, a holiday in Bavaria
        ("12-23T10:00", "P1D", "12-27T10:00"),
        ("01-09T10:00", "P1M", "02-11T09:00"),  # 9 February is a Saturday
    ],
)
def test_working_time(office, start, duration, due):
    assert parse_duration(duration).after(local(start), office) == local(due)


def test_counting_goes_on_into_the_next_year(office):
    due = parse_duration("P1D").after(local("12-31T10:00"), office)
    assert due == local("01-02T10:00").replace(year=2031)


def test_a_cycle_skips_closed_days(office):
    schedule = parse_timer("cycle", "R/P1D")
    due = schedule.following(local("01-07T10:00"), local("01-11T10:00"), office)
    assert due == local("01-14T10:00")


def test_a_share_is_one_of_working_time(office):
    moment = parse_warning("50%").moment(local("01-11T16:00"), local("01-14T12:00"), office)
    assert moment == local("01-14T10:00")


def test_counting_stops_after_a_century():
    with pytest.raises(TimeError, match="within 100 years"):
        parse_duration("P99999D").after(
            local("01-07T10:00"), Place("UTC", WorkingCalendar(("mon",)))
        )


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ("days = []", "one or more of mon"),
        ('days = ["Montag"]', "one or more of mon"),
        ('hours = ["17:00-09:00"]', "within one day"),
        ('hours = ["09:00-13:00", "12:00-17:00"]', "overlap"),
        ('country = "XX"', "no public holidays"),
        ('country = "DE"\nsubdivision = "XX"', "no public holidays"),
        ('subdivision = "BY"', "needs a country"),
        ("holiday = 1", "unknown field"),
    ],
)
def test_bad_calendars(toml, cause):
    with pytest.raises(msgspec.ValidationError, match=cause):
        msgspec.toml.decode(toml, type=WorkingCalendar)
