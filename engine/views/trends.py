"""How the work has gone over a period, read from the daily figures."""

from collections import Counter, defaultdict
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from msgspec import Struct

from amends.engine.access.principals import Permission
from amends.engine.access.visibility import Viewer
from amends.engine.door import Door, needs
from amends.engine.feed.roll_ups import roll_up
from amends.engine.runtime.process import Process
from amends.engine.runtime.work import CaseState
from amends.engine.transactions.reader import Reader
from amends.engine.views.rows import Paged, Position, named, paged
from amends.models.db.filters import Filter, equal
from amends.models.feed import daily_figures
from amends.models.feed.daily_figures import Figure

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
    undone_later: int = 0
    """Cases that were undone after they had finished. They stay among the finished."""


class Counted(Struct):
    """One of the things that a figure counts."""

    case_id: str
    business_key: str | None
    state: CaseState
    process: str
    version_id: int
    at: datetime
    element: str | None = None
    name: str | None = None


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

    def sum_up(reader: Viewer) -> Trends:
        process = None if process_key is None else reader.model(process_key)
        first = period_start(door, length).date()
        dates = [first + timedelta(days=later) for later in range(length)]
        last = dates[-1]
        limit = reader.limit if process is None else [process.key]
        figures: dict[date, dict[str, int]] = {day: {} for day in dates}
        for row in daily_figures.by_day(reader.connection, limit, dates[0], last):
            if row.figure != Figure.STEPS:
                figures[row.day][row.figure] = row.number
        steps = [] if process is None else _step_times(reader, process, dates[0], last)
        return Trends([Day(day, **figures[day]) for day in dates], steps, not is_behind)

    return door.report(sum_up)


@needs(Permission.OVERSEE)
def counted(
    door: Door,
    figure: Figure,
    process_key: str | None,
    length: int,
    position: Position,
    element: str | None = None,
) -> Paged[Counted]:
    """What a figure of `read` has counted, less the cases that have been removed since."""

    def find(viewer: Viewer) -> Paged[Counted]:
        criteria = equal(process=process_key and viewer.model(process_key).key, element=element)
        wanted, since = Filter(viewer.limit, criteria), period_start(door, length)
        page = daily_figures.entries_behind(viewer.connection, figure, since, wanted, position)
        return paged(viewer, page, (named(Counted, viewer, row) for row in page.rows))

    return door.report(find)


def period_start(door: Door, length: int) -> datetime:
    now = door.engine.clock.now().astimezone(ZoneInfo(door.engine.settings.timezone))
    return datetime.combine(now.date() - timedelta(days=length - 1), time(), now.tzinfo)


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
