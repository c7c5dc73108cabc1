"""One case with many finished steps, open tasks and variables."""

import json

from benchmarks.features.site import API, CLIENT, COMMAND, PAGE, REST, Site, changed
from tests.support import diagrams as d

MODEL = d.model(
    d.line(
        d.job("book", undo="unbook", loop=d.many("${items}", "item")),
        d.user("review", name="Review", candidateGroups="clerks", loop=d.many("${items}", "item")),
    )
)


def measure(site: Site, times: int) -> None:
    count, client = 200 * times, site.client
    site.size = f"{count} items"
    client.deploy(site.saved(MODEL))
    variables = {f"note{n}": f"Note {n}" for n in range(count // 10)}
    variables["items"] = [{"number": n, "text": f"Item {n} of the order"} for n in range(count)]
    with site.timing("start a job for each", CLIENT):
        case_id = client.start_case("p", "K", variables).id
    with site.timing("do each job", API):
        assert site.do_jobs("book", variables=["item"]) == count
    read(site, case_id, count, len(variables))

    tasks = list(client.steps(case_id))
    site.shows("one of its tasks", f"/tasks/{case_id}/{tasks[0].step}", "Review")
    with site.timing("complete one of its tasks", CLIENT):
        client.complete_task(case_id, tasks[0].step)
    assert len(list(client.steps(case_id))) == count - 1
    with site.timing("suspend and resume it", CLIENT):
        client.suspend(case_id, "Test")
        client.resume(case_id, "Test")
    client.deploy(site.saved(changed(MODEL, "Review", "Look over")))
    with site.timing("migrate it", COMMAND):
        assert "1 of 1 migrated" in site.amends("migration", "start", "p", 1, 2, "--reason", "Test")
    with site.timing("`doctor` on it", COMMAND):
        assert "Nothing is wrong" in site.amends("doctor", case_id)
    with site.timing("cancel it with undo", PAGE):
        site.submit(f"/cases/{case_id}/undo", {"reason": "Test"})
    with site.timing("do each undo job", API):
        assert site.do_jobs("unbook", variables=["item"]) == count
    assert client.case(case_id).state == "compensated"
    with site.timing("erase it", COMMAND):
        site.amends("case", "erase", "K", "--reason", "Test", "--yes")
    assert not list(client.cases())


def read(site: Site, case_id: str, count: int, variables: int) -> None:
    client, api, rest, case = site.client, site.api, site.rest, f"/cases/{case_id}"
    site.shows("large case", case, "Review")
    site.shows("preview its undo", f"{case}/undo", "unbook")
    site.median("preview its undo", API, lambda: len(api(f"{case}/undo")["to_undo"]) == count)
    site.shows("correct its data", f"{case}/correct", "note1")
    site.median("its variables", CLIENT, lambda: len(client.variables(case_id)) == variables)
    site.median("its whole history", CLIENT, lambda: len(list(client.history(case_id))) > 2 * count)
    history = f"/history/activity-instance?processInstanceId={case_id}"
    site.median("its whole history", REST, lambda: len(rest(history)) >= 2 * count)
    tree = f"/process-instance/{case_id}/activity-instances"
    site.median("its open steps", REST, lambda: len(rest(tree)["childActivityInstances"]) == count)
    with site.timing("export it", API):
        assert len(api(f"{case}/export")["undo_records"]) == count
    with site.timing("export it", COMMAND):
        assert len(json.loads(site.amends("case", "export", "K"))["undo_records"]) == count
    with site.timing("show it", COMMAND):
        assert site.amends("case", "show", "K").count("Review") >= count
