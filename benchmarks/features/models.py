"""A large model, and a large deployment."""

from amends.client.shapes import NewCase
from benchmarks.checking import saga
from benchmarks.features.site import API, CLIENT, COMMAND, PAGE, REST, Site, changed, upload
from tests.support import diagrams as d
from tests.support.archives import zipped


def measure(site: Site, times: int) -> None:
    one_model(site, 100 * times)
    renamed_steps(site, 100 * times)
    many_files(site, 20 * times)
    many_processes_in_one_file(site, 20 * times)


def one_model(site: Site, size: int) -> None:
    site.size, first = f"{size} elements", saga(size)
    second, third, fourth = (changed(first, "P1D", f"P{days}D") for days in (2, 3, 4))
    with site.timing("check a model", COMMAND):
        assert "would deploy" in site.amends("check", site.saved(first))
    site.median(
        "check a model",
        API,
        lambda: site.api("/deployments/check", files=upload(first))["would_deploy"],
    )
    with site.timing("preview an upload with no diagram", PAGE):
        assert "BPMNShape" in site.submit("/processes/upload", {}, upload(first))
    with site.timing("deploy a model", COMMAND):
        assert "version 1 is deployed" in site.amends("deploy", site.saved(first))
    with site.timing("deploy a model", CLIENT):
        [deployed] = site.client.deploy(site.saved(second)).processes
        assert deployed.number == 2
    with site.timing("deploy a model", REST):
        assert site.rest("/deployment/create", files=upload(third))["deployedProcessDefinitions"]
    with site.timing("deploy a model", PAGE):
        site.submit("/processes/upload", {"action": "deploy"}, upload(fourth))
    assert len(site.api("/processes/p/versions")["items"]) == 4

    case_id, last = site.client.start_case("p", version=1).id, f"book{size // 10 - 1}"
    [step] = site.client.steps(case_id)
    site.shows("version", "/processes/versions/1", last)
    site.shows("diagram", "/processes/versions/1/diagram", "BPMNShape")
    site.shows("compare versions", "/processes/versions/2/changes", "P2D")
    site.median(
        "compare versions",
        API,
        lambda: len(site.api("/processes/p/versions/2/changes?since=1")["items"]) == size // 10,
    )
    site.shows("plan a migration", "/processes/versions/1/migrate", last)
    site.shows("choose where to move a step", f"/cases/{case_id}/move/{step.step}", last)
    site.shows("case of a large model", f"/cases/{case_id}", "book0")


def renamed_steps(site: Site, count: int) -> None:
    site.size = f"{count} steps"
    old, new = (
        d.model(d.line(*(d.user(f"{name}{n}") for n in range(count))), key="renamed")
        for name in ("old", "new")
    )
    [source] = site.api("/deployments", files=upload(old))["processes"]
    site.api("/deployments", files=upload(new))
    plan = f"/processes/versions/{source['version_id']}/migrate"
    site.shows("plan a migration, all renamed", plan, f"new{count - 1}")


def many_files(site: Site, count: int) -> None:
    site.size, model = f"{count} files", saga(30)
    archive = zipped(
        {f"{n}.bpmn": changed(model, 'id="p"', f'id="p{n}"').content for n in range(count)}
    )
    with site.timing("preview a zip file", PAGE):
        assert f"{count - 1}.bpmn" in site.submit("/processes/upload", {}, upload(archive))
    with site.timing("deploy a zip file", API):
        assert len(site.api("/deployments", files=upload(archive))["processes"]) == count


def many_processes_in_one_file(site: Site, count: int) -> None:
    site.size, keys = f"{count} processes", [f"pool{n}" for n in range(count)]
    lines = {key: d.line(*(d.user(f"{key}_{n}") for n in range(10))) for key in keys}
    file = d.file(*(d.process(key, line) for key, line in lines.items()))
    with site.timing("deploy one file of many", API):
        assert len(site.api("/deployments", files=upload(file))["processes"]) == count
    with site.timing("start the first case of each", CLIENT):
        started = site.client.start_cases(map(NewCase, keys))
        assert sum(each.problem is None for each in started) == count
