"""How the work has gone over a period, read from the daily figures."""

from collections import Counter, defaultdict
from datetime import date, timedelta
from zoneinfo import ZoneInfo

from msgspec import Struct

from amends.engine.access.principals import Permission
from amends.engine.door import Door, needs
from amends.engine.feed.roll_ups import Figure, roll_up
from amends.engine.runtime.process import Process
from amends.engine.transactions.reader import Reader
from amends.models.feed import daily_figures

MAX_DAYS = 366
_SUBPROCESSES = ("subProcess", "transaction", "adHocSubProcess")


class Day(Struct):
    day: date
    started: int = 0
    finished: int = 0
    cancelled: int = 0
    undone: int = 0
    """Cases in which a first step was undone."""
    missed: int = 0
    """Deadlines that passed."""


class StepTime(Struct):
    element: str
    name: str
    ended: int
    mean_seconds: float
    missed: int
    is_subprocess: bool = False
    """Its time is that of the steps inside it."""


class Trends(Struct):
    days: list[Day]
    steps: list[StepTime]
    """Slowest first. Empty unless one process was asked for."""
    is_current: bool
    """False while older history is still being summed up."""


@needs(Permission.OVERSEE)
def read(door: Door, process_key: str | None, length: int) -> Trends:
    """The last `length` days, today included, in the installation's time zone."""
    is_behind = roll_up(door.engine)
    with door.reading() as reader:
        process = None if process_key is None else reader.model(process_key)
        last = reader.now.astimezone(ZoneInfo(reader.settings.timezone)).date()
        dates = [last - timedelta(days=back) for back in reversed(range(length))]
        limit = reader.limit if process is None else [process.key]
        figures: dict[date, dict[str, int]] = {day: {} for day in dates}
        for row in daily_figures.by_day(reader.connection, limit, dates[0], last):
            if row.figure != Figure.STEPS:
                figures[row.day][row.figure] = row.number
        steps = [] if process is None else _step_times(reader, process, dates[0], last)
    return Trends([Day(day, **figures[day]) for day in dates], steps, not is_behind)


def total(days: list[Day]) -> Day:
    """Under the first of them."""
    names = Day.__struct_fields__[1:]
    return Day(days[0].day, *(sum(getattr(day, name) for day in days) for name in names))


def _step_times(reader: Reader, process: Process, first: date, last: date) -> list[StepTime]:
    numbers: dict[str, Counter[str]] = defaultdict(Counter)
    seconds: dict[str, float] = {}
    for row in daily_figures.by_element(reader.connection, process.key, first, last):
        numbers[row.element][row.figure] = row.number
        if row.figure == Figure.STEPS:
            seconds[row.element] = row.seconds
    times = [
        StepTime(
            element,
            process.label(element) if element in process.elements else element,
            counted[Figure.STEPS],
            seconds.get(element, 0) / (counted[Figure.STEPS] or 1),
            counted[Figure.MISSED],
            element in process.elements and process.elements[element].tag in _SUBPROCESSES,
        )
        for element, counted in numbers.items()
        if element != process.key
    ]
    # Gateways and the like take no time.
    taking_time = (each for each in times if each.mean_seconds or each.missed)
    return sorted(taking_time, key=lambda each: (-each.mean_seconds, each.element))
