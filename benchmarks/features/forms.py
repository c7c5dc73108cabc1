"""A form with a repeating group, FEEL and files, and the task around it."""

import json

from amends.engine.deployment.files import File
from benchmarks.features.site import API, CLIENT, COMMAND, LEAD, Site, upload
from tests.support import diagrams as d
from tests.support.review import EXPENSES

MODEL = d.model(d.line(d.user("enter", formRef="expenses", assignee=LEAD), d.user("next")))


def measure(site: Site, times: int) -> None:
    count, client = 20 * times, site.client
    site.size = f"{count} rows"
    client.deploy(site.saved(MODEL), site.saved(EXPENSES))
    entered = {"items": [{"what": f"Taxi {n}", "cost": 10} for n in range(count)]}
    ids = [client.start_case("p", None, entered).id for _ in range(2)]
    first, second = (next(client.steps(case_id)) for case_id in ids)
    path = f"/tasks/{first.case_id}/{first.step}"
    site.shows("a form with a repeating group", path, f"Taxi {count - 1}")
    site.median("that form", API, lambda: f"Taxi {count - 1}" in str(site.api(path)))
    with site.timing("send it, with what was seen", CLIENT):
        client.complete_task(first.case_id, first.step, entered, seen=entered)
    sent = site.saved(File("entered.json", json.dumps(entered).encode()))
    with site.timing("`task complete`, from a file", COMMAND):
        site.amends("task", "complete", f"{second.case_id}.{second.step}", sent, "--as", LEAD)
    assert client.variables(second.case_id)["total"] == 10 * count

    site.size, case = f"{count} comments", f"/cases/{first.case_id}"
    for n in range(count):
        site.api(f"{case}/comments", {"text": f"Comment {n}"})
    site.shows("a case with comments", case, f"Comment {count - 1}")
    site.size = f"{100 * times} KB"
    with site.timing("attach a file", API):
        site.api(f"{case}/files", files=upload(File("bill.pdf", b"%PDF" * 25_000 * times)))
