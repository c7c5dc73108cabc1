"""Drafts, Try it, saved tests, and a first project."""

import re
from html import unescape

from benchmarks.features.site import API, COMMAND, PAGE, Site, changed, field, upload
from tests.support import diagrams as d

DRAFTS = "/processes/drafts"


def measure(site: Site, times: int) -> None:
    length = 5 * times
    site.size = f"{length} jobs"
    model = d.model(d.line(*(d.job(f"book{n}", undo=f"unbook{n}") for n in range(length))))
    with site.timing("`draft add`", COMMAND):
        site.amends("draft", "add", site.saved(model))
    with site.timing("put a file into a draft", API):
        renamed = changed(model, "unbook0", "unbook_first")
        site.api("/drafts/p/files?replace=true", files=upload(renamed))
    site.shows("open the editor", f"{DRAFTS}/edit/p", "book0")
    site.median("check a draft", PAGE, lambda: site.page(f"{DRAFTS}/findings/p"))
    try_it(site, length)
    site.shows("review a draft, with its test", f"{DRAFTS}/review/p", "All is well")
    [test] = set(re.findall(r'\?failing=([^"#]+)', site.page(f"{DRAFTS}/review/p")))
    with site.timing("fail each job of a test", PAGE):
        site.page(f"{DRAFTS}/review/p?failing={unescape(test)}")
    with site.timing("`draft download`", COMMAND):
        site.amends("draft", "download", "p", "--to", site.folder)
    with site.timing("deploy a draft", API):
        assert site.api("/drafts/p/deploy", {})["processes"]

    site.size, project = "", site.folder / "first"
    with site.timing("`init`", COMMAND):
        site.amends("init", project.name, cwd=site.folder)
    with site.timing("`test --failures` on that project", COMMAND):
        assert "4 passed, 0 failed" in site.amends("test", project, "--failures")


def try_it(site: Site, length: int) -> None:
    path = f"{DRAFTS}/try/p"

    def succeed(page: str, scenario: str) -> str:
        move = {"action": "succeed", "prompt": unescape(field(page, "prompt"))}
        return site.submit(path, move | {"scenario": scenario})

    def scenario_in(page: str) -> str:
        return unescape(re.findall('name="scenario" value="([^"]*)"', page)[0])

    page = site.page(path)
    for _ in range(length):
        page = succeed(page, scenario_in(page))
    with site.timing("Try it: the last move", PAGE):
        page = succeed(page, scenario_in(page))
    with site.timing("save it as a test, and run that", PAGE):
        form = {"action": "save", "scenario": scenario_in(page), "about": "All is well"}
        assert "The test is saved" in site.submit(path, form)
