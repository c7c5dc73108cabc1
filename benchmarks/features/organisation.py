"""Many processes, versions, people and groups."""

from amends.client.shapes import NewCase
from benchmarks.checking import saga
from benchmarks.features.site import API, CLIENT, COMMAND, REST, Site, changed, upload
from tests.support import diagrams as d
from tests.support.admin import create_user


def measure(site: Site, times: int) -> None:
    count = 30 * times
    people(site, 100 * times, count)
    processes(site, count)
    versions(site, count)


def people(site: Site, count: int, groups: int) -> None:
    site.size, database = f"{count} people", site.server.engine.database
    with database.one_write():
        for n in range(count):
            member_of = ["clerks", f"team{n % groups}"]
            create_user(site.server.engine, f"person{n}", roles=["staff"], groups=member_of)
    site.shows("users", "/users", "person1")
    site.median("users", API, lambda: len(site.api("/users")["items"]) == count + 1)
    with site.timing("users", COMMAND):
        assert site.amends("user", "list").count("person") == count
    site.shows("groups", "/groups", "team1")
    site.shows("choose a stand-in", "/absence", "person1")


def processes(site: Site, count: int) -> None:
    site.size, client = f"{count} processes", site.client

    def model(n: int) -> d.File:
        jobs = (d.job(f"job{each}", topic=f"topic{n}") for each in range(20))
        task = d.user("ask", name=f"Ask {n}", candidateGroups=f"clerks,team{n}")
        return d.model(d.line(task, *jobs), key=f"p{n}", name=f"Process {n}")

    site.api("/deployments", files=upload(*map(model, range(count))))
    client.start_cases(NewCase(f"p{n}", f"K{n}") for n in range(count))
    last, task = f"Process {count - 1}", next(client.tasks())
    site.shows("processes", "/processes", last)
    site.median("processes", API, lambda: len(site.api("/processes")["items"]) == count)
    site.median("processes", REST, lambda: len(site.rest("/process-definition")) == count)
    site.shows("overview of all", "/overview", last)
    site.shows("tasks of all", "/tasks", "Ask")
    site.median("tasks of all", CLIENT, lambda: len(list(client.tasks())) == count)
    site.shows("a task, with all colleagues", f"/tasks/{task.case_id}/{task.step}", "person1")
    site.shows("cases of all", "/cases", last)
    site.shows("search in all", "/cases?q=K1", "K1")
    site.shows("workload", "/workload", "team1")
    site.shows("trends", "/trends", last)
    site.shows("topics", "/topics", "Topics")
    site.shows("grants", "/grants", last)
    site.median("metrics", "/metrics", lambda: f'"p{count - 1}"' in site.metrics())


def versions(site: Site, count: int) -> None:
    site.size, model = f"{count} versions", saga(30)
    for n in range(count):
        site.api("/deployments", files=upload(changed(model, "P1D", f"P{n + 1}D")))
        site.client.start_case("p")
    site.shows("newest version", f"/processes/versions/{2 * count}", "book0")
    site.shows("overview, with cases on each", "/overview", "book0")
    site.median("versions", API, lambda: len(site.api("/processes/p/versions")["items"]) == count)
