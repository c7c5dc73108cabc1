"""Any text gives a time or a TimeError."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

import msgspec
from hypothesis import given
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
from tests.fuzz.budget import examples
from tests.fuzz.texts import NUMBERS, damaged, joined, words

NOW = datetime(2030, 3, 30, 23, 30, tzinfo=UTC)
OFFICE = msgspec.convert({"hours": ["08:00-16:30"], "country": "DE"}, WorkingCalendar)
PLACES = st.sampled_from(
    [Place("UTC"), Place("Pacific/Kiritimati"), Place("Europe/Berlin", OFFICE)]
)
NUMBER = st.sampled_from(NUMBERS)


def amounts(units):
    return joined(*(st.just("") | joined(NUMBER, unit) for unit in units))


DURATION = joined(words("P P -P"), amounts("YMWD"), st.just("") | joined("T", amounts("HMS")))
DATE = joined(
    words("0001-01-01 2030-02-29 2030-03-31 2030-10-27 9999-12-31 20300101 2030-W01-1"),
    st.just("") | words("T00:00 T02:30:00 T24:00:00 T23:59:60 T23:59:59.9999999"),
    st.just("") | words("Z +14:00 -23:59 +0100 [Europe/Berlin] +01:00[Nowhere]"),
)
CYCLE = joined(
    "R", st.just("") | NUMBER, "/", st.lists(DATE | DURATION, min_size=1, max_size=3).map("/".join)
)
FIELD = words("* * * ? 0 1 2 31 */5 */0 1-5 5-1 1,2 0/15 L LW 15W 5L 6#3 1#9 MON FRI-MON FEB 2031")
CRON = st.lists(FIELD, min_size=5, max_size=7).map(" ".join)


@examples(500)
@given(
    st.tuples(st.just("duration"), damaged(DURATION))
    | st.tuples(st.just("date"), damaged(DATE))
    | st.tuples(st.just("cycle"), damaged(CYCLE | CRON)),
    PLACES,
)
def test_timers(timer, place):
    with suppress(TimeError):
        schedule = parse_timer(*timer)
        if (first := schedule.first(NOW, place)) is not None:
            after = max(first, NOW)
            following = schedule.following(NOW, after, place)
            assert following is None or following > after


@examples(200)
@given(damaged(DURATION | DATE | CYCLE | joined(NUMBER, "%") | joined(DURATION, ",PT1M")), PLACES)
def test_due_dates_retries_and_warnings(text, place):
    with suppress(TimeError):
        assert parse_moment(text, NOW, place).tzinfo is not None
    with suppress(TimeError):
        assert all(wait >= timedelta(0) for wait in parse_retry(text))
    with suppress(TimeError):
        due = NOW + timedelta(days=9)
        assert parse_warning(text).moment(NOW, due, place) <= due
