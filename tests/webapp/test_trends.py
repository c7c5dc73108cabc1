from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime

from amends.engine.commands import UndoCase
from amends.engine.feed import roll_ups
from amends.engine.settings import Settings
from amends.engine.testing.kit import Kit
from amends.engine.views import trends
from amends.engine.views.trends import Day, StepTime
from tests.support.diagrams import boundary, end, line, model, timer, user

MODEL = model(
    line(user("book", undo=user("unbook")), user("pay", undo=user("refund")), user("ask")),
    [boundary("late", "ask", timer("PT10H")), end()],
)


def test_figures_are_counted_once_by_the_installations_day(database_url, monkeypatch):
    monkeypatch.setattr(roll_ups, "_ENTRIES_AT_ONCE", 3)
    with Kit(
        MODEL,
        database_url=database_url,
        clock=datetime(2030, 3, 4, 18, 15, tzinfo=UTC),
        settings=Settings(timezone="Asia/Kolkata"),
    ) as kit:
        for hours, ending in ((1, "answered"), (2, "undone"), (6, "missed")):
            case_id = kit.start("p")
            kit.advance(f"PT{hours}H")
            kit.complete("book")
            kit.complete("pay")
            if ending == "answered":
                kit.complete("ask")
            elif ending == "undone":
                kit.execute(UndoCase(case_id, "lead", "Withdrawn"))
                kit.complete("refund")
                kit.complete("unbook")
        kit.advance("PT12H")
        assert not trends.read(kit.door, "p", 2).is_current

        def catch_up(_):
            while roll_ups.roll_up(kit.engine):
                pass

        with ThreadPoolExecutor(3) as pool:
            list(pool.map(catch_up, range(3)))
        found = trends.read(kit.door, "p", 3)
    assert found.is_current
    assert found.days == [
        Day(date(2030, 3, 3)),
        Day(date(2030, 3, 4), started=1),
        Day(date(2030, 3, 5), started=2, finished=2, cancelled=1, undone=1, missed=1),
    ]
    assert found.steps == [
        StepTime("ask", "ask", 3, 10 * 3600 / 3, 1),
        StepTime("book", "book", 3, 3 * 3600, 0),
    ]
