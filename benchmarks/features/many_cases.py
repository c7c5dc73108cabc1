"""Many cases of one process, from their start to their removal."""

import json
from collections.abc import Iterator, Sequence
from datetime import timedelta
from html import unescape
from typing import Any

from amends.client.shapes import NewCase
from amends.engine.clock import VirtualClock
from amends.engine.deployment.files import File
from amends.engine.engine import Engine
from amends.engine.retention.sweep import sweep
from amends.engine.settings import Settings
from amends.engine.settings.retention import Retention
from amends.models.db.database import Database
from benchmarks.features.site import (
    API,
    CLIENT,
    COMMAND,
    LEAD,
    PAGE,
    REST,
    RUNS,
    Site,
    changed,
    field,
)
from tests.support import diagrams as d
from tests.support.waiting import wait_until

MODEL = d.model(
    d.line(
        d.job("reserve", repeat="never", undo="release"),
        d.catch("opening", d.signal("open")),
        d.user("approve", name="Approve", candidateGroups="clerks", dueDate="P2D"),
        d.receive("payment", "paid"),
    ),
    amends={"search": "customer"},
)
TASKS = "/overview/steps?process=p&element=approve"


def measure(site: Site, times: int) -> None:
    count = 300 * times
    site.size = f"{count} cases"
    site.client.deploy(site.saved(MODEL))
    start_and_cancel_from_files(site, count)
    start_and_reach_the_tasks(site, count)
    read(site, count)
    steer_in_bulk(site, count)
    migrate(site, count)
    finished = finish_some(site)
    with site.timing("cancel all with undo", PAGE):
        page = act_on_all(site, action="cancel", confirmed="yes")
        assert f"{count - finished} cases are cancelled" in page
    with site.timing("`doctor`", COMMAND):
        assert f"Cases checked: {2 * count:,}" in site.amends("doctor")
    remove(site, count + finished)
    if site.is_sqlite:
        site.server.kill()
        site.server.engine.database.close()
        with site.postgres.database() as target, site.timing("`db move`", COMMAND):
            assert f"Cases: {count - finished:,}." in site.amends("db", "move", target)


def start_and_cancel_from_files(site: Site, count: int) -> None:
    keys = [f"F{n}" for n in range(count)]
    lines = (json.dumps({"key": key, "variables": {"customer": key}}) for key in keys)
    starts = site.saved(File("starts.jsonl", "\n".join(lines).encode()))
    with site.timing("start all", COMMAND):
        assert f"{count} started" in site.amends("case", "start-many", "p", starts)
    names = site.saved(File("keys.txt", "\n".join(keys).encode()))
    with site.timing("cancel all, by key", COMMAND):
        assert f"{count} cancelled" in site.amends("case", "cancel-many", names, "--reason", "Test")


def start_and_reach_the_tasks(site: Site, count: int) -> None:
    client = site.client
    with site.timing("start all", CLIENT):
        new = (NewCase("p", f"K{n}", {"customer": f"Customer {n}"}) for n in range(count))
        assert sum(each.problem is None for each in client.start_cases(new)) == count
    with site.timing("claim and fail all jobs", API):
        claim = {"worker": "w", "topics": ["reserve"], "limit": 250}
        while jobs := site.api("/jobs/claim", claim)["jobs"]:
            failures = [{"type": "fail", "job_id": j["id"], "outcome": "unknown"} for j in jobs]
            site.api("/jobs/answers", {"answers": failures})
    site.median("list all incidents", CLIENT, lambda: len(list(client.incidents())) == count)
    site.median("list all incidents", REST, lambda: len(site.rest("/incident")) == count)
    site.shows("incidents", "/incidents", "reserve")
    example = next(client.incidents())
    group = f"/incidents/{example.case_id}/{example.number}/group"
    form = {"scope": "all", "action": "done", "reason": "Test", "shown_at": shown_at(site, group)}
    with site.timing("resolve all incidents", PAGE):
        assert f"{count} incidents are resolved" in site.submit(group, form)
    with site.timing("signal all", API):
        assert site.api("/signals", {"name": "open"})["listeners"] == count
        wait_until(lambda: site.rest("/task/count")["count"] == count, timeout=600)


def read(site: Site, count: int) -> None:
    client, rest = site.client, site.rest
    site.shows("task list", "/tasks", "Approve")
    site.shows("case list", "/cases", "Customer ")
    site.shows("search", "/cases?q=Customer+1", "Customer 1")
    site.shows("overview", "/overview", "Approve")
    site.shows("open steps", TASKS, "Approve")
    site.median("list all cases", CLIENT, lambda: len(list(client.cases())) == 2 * count)
    site.median("list all cases", REST, lambda: len(rest("/history/process-instance")) == 2 * count)
    with site.timing("list all cases", COMMAND):
        assert site.amends("case", "list", "--limit", 2 * count).count("\n") == 2 * count + 1
    site.median("list all tasks", CLIENT, lambda: len(list(client.tasks())) == count)
    site.median("list all tasks", REST, lambda: len(rest("/task?candidateGroup=clerks")) == count)
    latest = "/history/activity-instance?sortBy=startTime&sortOrder=desc&maxResults=100"
    site.median("latest 100 steps", REST, lambda: len(rest(latest)) == 100)
    named = {"processInstanceIdIn": [each.case_id for each in client.tasks()][: count // 10]}
    site.median(
        "variables of every tenth case",
        REST,
        lambda: len(rest("/history/variable-instance", named)) == count // 10,
    )
    for name, rows in (("cases", 2 * count), ("steps", count)):
        with site.timing(f"export {name} as CSV", PAGE):
            assert site.page(f"/exports/{name}.csv?process=p").count("\n") == rows + 1
    with site.timing("read the whole feed", CLIENT):
        assert sum(event["type"].endswith("case.started") for event in feed(site)) == 2 * count


def steer_in_bulk(site: Site, count: int) -> None:
    tasks = list(site.client.tasks())
    with site.timing("move all deadlines", API):
        for some in in_thousands(tasks):
            steps = [
                {"case_id": task.case_id, "step": task.step, "due_at": "2099-01-01T00:00:00Z"}
                for task in some
            ]
            site.api("/steps/deadlines", {"steps": steps, "reason": "Test"})
    assert [task.due_at.year for task in site.client.tasks()] == [2099] * count
    with site.timing("assign all tasks", PAGE):
        assert f"{count} steps are changed" in act_on_all(site, action="assign", assignee=LEAD)


def migrate(site: Site, count: int) -> None:
    site.client.deploy(site.saved(changed(MODEL, "P2D", "P3D")))
    with site.timing("try a migration", API):
        plan = {"process": "p", "source": 1, "target": 2}
        assert site.api("/migrations/dry-run", plan)["fitting"] == count
    with site.timing("migrate all", COMMAND):
        said = site.amends("migration", "start", "p", 1, 2, "--reason", "Test")
        assert f"{count:,} of {count:,} migrated" in said


def finish_some(site: Site) -> int:
    """One call each, beside all the other cases. Gives how many have ended."""
    client, tasks = site.client, list(site.client.tasks())[: 2 * RUNS]
    ids = [task.case_id for task in tasks]
    paths = [f"/tasks/{task.case_id}/{task.step}" for task in tasks[:RUNS]]
    site.median("complete a task", PAGE, lambda: "is done" in site.submit(paths.pop(), {}))
    paths = [f"/task/{task.case_id}.{task.step}/complete" for task in tasks[RUNS:]]
    site.median(
        "complete a task", REST, lambda: site.rest(paths.pop(), {"withVariablesInReturn": True})
    )
    keys = [client.case(case_id).business_key for case_id in ids]
    site.median(
        "send a message",
        CLIENT,
        lambda: client.send_message("paid", keys.pop()).outcome == "delivered",
    )
    message = {"messageName": "paid", "resultEnabled": True}
    site.median(
        "send a message", REST, lambda: site.rest("/message", message | {"businessKey": keys.pop()})
    )
    assert {client.case(case_id).state for case_id in ids} == {"completed"}
    return len(ids)


def remove(site: Site, ended: int) -> None:
    """A server waits five minutes before it sweeps, so its sweep is called here."""
    case = next(site.client.cases(states=["completed"]))
    with site.timing("erase a case", API):
        site.api(f"/cases/{case.id}/erase", {"reason": "Test"})
    assert not list(site.client.cases(business_key=case.business_key))
    settings = Settings(retention=Retention(cases={"p": "P1D"}, events="P1D"))
    later = VirtualClock(site.server.engine.clock.now() + timedelta(days=2))
    with (
        Engine(Database(site.server.database_url), settings=settings, clock=later) as engine,
        site.timing("remove all that have ended", "retention"),
    ):
        assert sum(count for what, count in sweep(engine) if what == "cases") == ended - 1


def act_on_all(site: Site, **form: str) -> str:
    return site.submit(
        TASKS, form | {"scope": "all", "reason": "Test", "shown_at": shown_at(site, TASKS)}
    )


def shown_at(site: Site, path: str) -> str:
    return unescape(field(site.page(path), "shown_at"))


def feed(site: Site) -> Iterator[dict[str, Any]]:
    cursor, more = "", True
    while more:
        page = site.client.events(cursor, 1000)
        yield from page.events
        cursor, more = page.cursor, page.more


def in_thousands(items: Sequence[Any]) -> Iterator[Sequence[Any]]:
    return (items[first : first + 1000] for first in range(0, len(items), 1000))
