"""What a lead does to many cases: searching, four eyes, topics, doubts and holds."""

from amends.engine.deployment.files import File
from amends.engine.transactions.holds import Cause
from amends.models.cases import holds
from benchmarks.features.site import API, COMMAND, LEAD, PAGE, REST, Site
from tests.support import diagrams as d
from tests.support.admin import create_token, create_user

MODEL = d.model(
    d.line(
        d.job("reserve", repeat=None, undo=d.job("release", repeat="never")),
        d.receive("report", "report"),
        d.user("approve", candidateGroups="clerks"),
        d.user("again", candidateGroups="clerks", amends={"notSameAs": "approve"}),
        d.job("pay", repeat="never"),
    ),
    amends={"search": "payee"},
)
REASON = {"reason": "Test"}


def measure(site: Site, times: int) -> None:
    count = 100 * times
    site.size = f"{count} cases"
    site.client.deploy(site.saved(MODEL))
    rows = "key,payee,region\n" + "".join(f"K{n},Ada Example{n},north\n" for n in range(count))
    with site.timing("start all from CSV", COMMAND):
        sheet = site.saved(File("cases.csv", rows.encode()))
        assert f"{count} started" in site.amends("case", "start-many", "p", sheet)
    repeat_jobs(site, count)
    hold(site, count)
    assert site.do_jobs("reserve") == count
    find(site, count)
    four_eyes(site, count)
    lose_access(site, count)
    make_up_for_doubts(site)


def fail_all(site: Site, topic: str) -> None:
    claim = {"worker": "w", "topics": [topic], "limit": 250}
    while jobs := site.api("/jobs/claim", claim)["jobs"]:
        failures = [{"type": "fail", "job_id": job["id"], "outcome": "unknown"} for job in jobs]
        site.api("/jobs/answers", {"answers": failures})


def repeat_jobs(site: Site, count: int) -> None:
    fail_all(site, "reserve")
    found = site.client.request("GET", "/incidents", dict, params={"limit": count})["items"]
    keys = [{name: each[name] for name in ("case_id", "step", "number")} for each in found]
    with site.timing("confirm a second attempt for all", API):
        retry = {"incidents": keys, "action": "retry", "confirmed_count": count}
        site.api("/incidents/resolve", retry | REASON)
    assert not list(site.client.incidents())
    fail_all(site, "reserve")
    topic = {"topic": "reserve"} | REASON
    with site.timing("declare a topic safe, and retry all", API):
        site.api("/topics/declare-safe", topic | {"retry": True})
    assert not list(site.client.incidents())
    site.api("/topics/withdraw-safe", topic)
    site.median("`topic history`", COMMAND, lambda: "reserve" in site.amends("topic", "history"))


def hold(site: Site, count: int) -> None:
    """A node does this when it finds that its database is a copy."""
    engine = site.server.engine
    with site.timing("hold all after a restore", "node"), engine.database.write() as connection:
        assert holds.hold_all(connection, Cause.COPY, engine.clock.now()) == count
    site.shows("cases on hold", "/holds", "K")
    with site.timing("`hold release --all`", COMMAND):
        site.amends("hold", "release", "--all", "--reason", "Test")
    assert not site.api("/holds")["items"]


def find(site: Site, count: int) -> None:
    last = f"Example{count - 1}"
    site.shows("search for a word inside a text", f"/cases?q={last}", last)
    with site.timing("export a search", PAGE):
        assert site.page("/exports/cases.csv?q=Ada").count("\n") == count + 1
    site.page("/trends")
    site.shows("what a figure counts", "/trends/started?process=p", "K")
    by_variable = {"variables": [{"name": "payee", "operator": "eq", "value": f"Ada {last}"}]}
    site.median(
        "filter by a variable", REST, lambda: len(site.rest("/process-instance", by_variable)) == 1
    )
    keys = {"region": {"value": "north"}}
    message = {"messageName": "report", "correlationKeys": keys, "all": True}
    with site.timing("correlate by a variable, to all", REST):
        site.rest("/message", message)
    clerks = "/task/count?candidateGroup=clerks"
    site.median("count a group's tasks", REST, lambda: site.rest(clerks)["count"] == count)
    with site.timing("`task list`", COMMAND):
        assert site.amends("task", "list", "--limit", count).count("\n") == count + 1


def four_eyes(site: Site, count: int) -> None:
    client = site.client
    ids = [task.case_id for task in client.tasks()][: count // 5]
    site.size = f"{len(ids)} changes"
    with site.timing("ask for each correction", API):
        assert all(client.set_variables(each, {"region": "south"}, "Test") for each in ids)
    site.shows("changes to confirm", "/proposals", "south")
    waiting = [each.id for each in client.proposals()]
    with site.timing("`proposal confirm`", COMMAND):
        site.amends("proposal", "confirm", *waiting)
    assert client.variables(ids[-1])["region"] == "south"
    site.size = f"{len(ids)} tokens"
    for n in range(len(ids)):
        create_token(site.server.engine, f"script{n}", "lead", acts_as=LEAD)
    site.shows("tokens that act as you", "/my-tokens", f"script{len(ids) - 1}")
    site.size = f"{count} cases"


def lose_access(site: Site, count: int) -> None:
    create_user(site.server.engine, "ann", roles=["staff"], groups=["clerks"])
    for task in list(site.client.tasks()):
        site.api(f"/tasks/{task.case_id}/{task.step}/assign", {"assignee": "ann"})
    with site.timing("disable the holder of all tasks", API):
        site.client.request("PATCH", "/users/ann", dict, {"disabled": True})
    assert site.rest("/task/count?unassigned=true")["count"] == count


def make_up_for_doubts(site: Site) -> None:
    book = d.job("book", repeat="never", undo=d.job("release", repeat="never"))
    site.client.deploy(site.saved(d.model(d.line(book), key="trip")))
    site.size, case_id = "", site.client.start_case("trip", "T1").id
    assert site.do_jobs("book") == 1
    site.client.undo(case_id, "Test")
    fail_all(site, "release")
    [stuck] = site.client.incidents()
    site.api(f"/incidents/{case_id}/{stuck.number}/resolve", {"action": "skip"} | REASON)
    with site.timing("`case settle`", COMMAND):
        site.amends("case", "settle", case_id, "--happened", "no", "--reason", "Test")
    site.shows("a case that is undone in part", f"/cases/{case_id}", "undone in part")
    with site.timing("`case undo-standing`", COMMAND):
        site.amends("case", "undo-standing", case_id, "--reason", "Test")
    assert site.do_jobs("release") == 1
