from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amends.engine.timing import (
    Place,
    TimeError,
    WorkingCalendar,
    parse_moment,
    parse_retry,
    parse_timer,
    parse_warning,
)

BERLIN = Place("Europe/Berlin")
MONDAY = "2030-01-07T09:00"


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    ("kind", "text", "start", "due"),
    [
        ("date", "2030-07-01", MONDAY, "2030-06-30T22:00"),
        ("date", " 2030-07-01T09:00:00\n", MONDAY, "2030-07-01T07:00"),
        ("date", "2020-07-01T09:00:00.000+0100", MONDAY, "2020-07-01T08:00"),
        ("date", "2030-07-01T09:00[Asia/Tokyo]", MONDAY, "2030-07-01T00:00"),
        ("date", "2030-03-31T02:30", MONDAY, "2030-03-31T01:30"),
        ("date", "2030-10-27T02:30", MONDAY, "2030-10-27T00:30"),
        ("duration", "PT0S", MONDAY, MONDAY),
        ("duration", "P1D", "2030-03-30T11:00", "2030-03-31T10:00"),
        ("duration", "PT24H", "2030-03-30T11:00", "2030-03-31T11:00"),
        ("duration", "PT1M", "2030-10-27T01:30", "2030-10-27T01:31"),
        ("duration", "P1M", "2030-01-31T11:00", "2030-02-28T11:00"),
        ("duration", "P1Y1W1DT1.5S", MONDAY, "2031-01-15T09:00:01.5"),
    ],
)
def test_dates_and_durations_fire_once(kind, text, start, due):
    schedule = parse_timer(kind, text)
    assert schedule.first(utc(start), BERLIN) == utc(due)
    assert schedule.following(utc(start), utc(start), BERLIN) is None
    assert parse_moment(text, utc(start), BERLIN) == utc(due)


@pytest.mark.parametrize(
    ("text", "start", "expected"),
    [
        ("R0/PT1H", MONDAY, "end"),
        ("R2/PT1H", MONDAY, "01-07T10:00 01-07T11:00 end"),
        ("R/P1M", "2030-01-31T11:00", "02-28T11:00 03-31T10:00 04-30T10:00"),
        ("R2/2030-02-01T09:00/P1D", MONDAY, "02-01T08:00 02-02T08:00 end"),
        ("R2/2030-01-07T09:00Z/P1D", MONDAY, "01-07T09:00 01-08T09:00 end"),
        ("R3/2030-01-06T08:00Z/P1D", MONDAY, "01-08T08:00 end"),
        ("R2/2020-01-01/P1D", MONDAY, "end"),
        ("R2/P1D/2030-02-01T09:00Z", MONDAY, "01-31T09:00 02-01T09:00 end"),
        ("R/P1D/2030-01-09T08:00Z", MONDAY, "01-08T08:00 01-09T08:00 end"),
        ("R2/2030-02-01T09:00Z/2030-02-01T11:00Z", MONDAY, "02-01T09:00 02-01T11:00 end"),
        ("R/2030-02-01T09:00Z/P1D/2030-02-02T10:00Z", MONDAY, "02-01T09:00 02-02T09:00 end"),
        ("R/2030-03-30T09:00[Asia/Tokyo]/P1D", MONDAY, "03-30T00:00 03-31T00:00"),
        ("3 0/5 * * * ?", MONDAY, "01-07T09:00:03 01-07T09:05:03"),
        ("*/30 * * * * *", MONDAY, "01-07T09:00:30 01-07T09:01"),
        ("0 9 * * 1", MONDAY, "01-14T08:00"),
        ("0 0 9 * * 1", MONDAY, "01-14T08:00"),
        ("0 0 9 ? * 1", MONDAY, "01-13T08:00"),
        ("0 0 9 ? * 6#3 *", MONDAY, "01-18T08:00 02-15T08:00"),
        ("0 0 9 ? * 2/2", MONDAY, "01-09T08:00 01-11T08:00 01-14T08:00"),
        ("0 0 9 ? * 6L", MONDAY, "01-25T08:00"),
        ("0 0 9 ? * sat-mon", MONDAY, "01-12T08:00 01-13T08:00 01-14T08:00 01-19T08:00"),
        ("0 0 9 L * ?", MONDAY, "01-31T08:00 02-28T08:00"),
        ("@daily", MONDAY, "01-07T23:00"),
        ("15 30 2 * * ?", "2030-10-26T12:00", "10-27T00:30:15 10-28T01:30:15"),
        ("*/30 2 * * *", "2030-10-26T12:00", "10-27T00:00 10-27T00:30 10-28T01:00"),
        ("30 2 * * *", "2030-10-27T01:10", "10-28T01:30"),
        ("0 0 * * * ?", "2030-10-26T23:30", "10-27T00:00 10-27T01:00 10-27T02:00"),
        ("0 30 2 * * ?", "2030-03-30T12:00", "03-31T01:00 04-01T00:30"),
    ],
)
def test_cycles(text, start, expected):
    schedule = parse_timer("cycle", text)
    due = schedule.first(utc(start), BERLIN)
    for moment in expected.split():
        assert due == (None if moment == "end" else utc(f"2030-{moment}"))
        due = due and schedule.following(utc(start), due, BERLIN)


def test_a_cycle_keeps_its_rhythm_over_billions_of_missed_periods():
    following = parse_timer("cycle", "R/PT2S").following
    assert following(utc(MONDAY), utc("2530-01-01T00:00:01"), BERLIN) == utc("2530-01-01T00:00:02")


@settings(derandomize=True, deadline=None)
@given(
    st.sampled_from(
        ["R/PT7H", "R9/P1D", "R/P1DT5H", "R/P1W", "R/P1D/2030-12-01", "10 */20 2 * * ?"]
    ),
    st.sampled_from([BERLIN, Place("Europe/Berlin", WorkingCalendar())]),
    st.integers(0, 365 * 24),
    st.integers(0, 20 * 24),
)
def test_skipping_ahead_meets_the_same_occurrence_as_stepping(text, place, begins, outage):
    schedule, start = parse_timer("cycle", text), utc(MONDAY) + timedelta(hours=begins)
    after = start + timedelta(hours=outage)
    due = schedule.first(start, place)
    while due and due <= after:
        due = schedule.following(start, due, place)
    assert schedule.following(start, after, place) == due


@pytest.mark.parametrize(
    ("kind", "text", "cause"),
    [
        ("date", "2030-02-30", "not an ISO 8601 date"),
        ("date", "2030-02-01T09:00[Mars/Base]", "not a time zone"),
        ("date", "0001-01-01T00:00+05:00", "out of range"),
        ("duration", "P5H", "not an ISO 8601 duration"),
        ("duration", "", "not an ISO 8601 duration"),
        ("duration", "-PT5M", "negative"),
        ("duration", "P9000Y", "out of range"),
        ("duration", "P" * 1001, "at most 1,000 characters"),
        ("cycle", "R/PT0S", "longer than zero"),
        ("cycle", "R/2030-02-02/2030-02-01", "longer than zero"),
        ("cycle", "R3", "not an ISO 8601 cycle"),
        ("cycle", "Rx/PT1H", "not an ISO 8601 cycle"),
        ("cycle", "PT1H", "such as R3/PT1H"),
        ("cycle", "61 * * * *", "bad minute"),
        ("cycle", "0 0 9 ? * 0", "1 for sunday"),
        ("cycle", "0 0 9 1 * MON", "both a day"),
    ],
)
def test_refusals(kind, text, cause):
    with pytest.raises(TimeError, match=cause):
        parse_timer(kind, text).first(utc(MONDAY), BERLIN)


@pytest.mark.parametrize("zone", ["", "Europe", "Berlin", "Europe/Berlin "])
def test_unknown_zones(zone):
    with pytest.raises(TimeError, match="not a time zone"):
        Place(zone)


@pytest.mark.parametrize(
    ("text", "minutes"),
    [("PT1M, PT5M", [1, 5]), ("R3/PT5M", [5, 5]), ("PT5M", [5]), ("R1/PT5M", []), ("P1D", [1440])],
)
def test_retry_waits(text, minutes):
    assert parse_retry(text) == tuple(timedelta(minutes=each) for each in minutes)


@pytest.mark.parametrize("text", ["R/PT5M", "R1001/PT5M", "P5M", "P400D", "PT1M,", "3"])
def test_bad_retries(text):
    with pytest.raises(TimeError):
        parse_retry(text)


@pytest.mark.parametrize(("text", "hours"), [("80%", 8), ("PT2H", 2), ("P1D", 10), ("P9000Y", 10)])
def test_a_warning_is_never_after_its_deadline(text, hours):
    start = utc(MONDAY)
    moment = parse_warning(text).moment(start, start + timedelta(hours=10), BERLIN)
    assert moment == start + timedelta(hours=hours)


@pytest.mark.parametrize("text", ["101%", "80", "-5%", "soon"])
def test_bad_warnings(text):
    with pytest.raises(TimeError, match="neither a share"):
        parse_warning(text)
