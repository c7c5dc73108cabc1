"""amends test"""

import json
from typing import Any

from amends.engine.deployment.files import File
from benchmarks.features.site import COMMAND, Site
from tests.support import diagrams as d


def measure(site: Site, times: int) -> None:
    count, length = 5 * times, 30 * times
    site.size = f"{count} scenarios"
    for n in range(count):
        write_line(site, f"many/{n}", 5)
    run(site, "`test` many scenarios", "many", count)

    site.size = f"{length} steps"
    write_line(site, "long", length)
    run(site, "`test` a long scenario", "long", 1)

    model = d.model(d.line(d.job("each", loop=d.many(length, "item"))))
    write(site, "wide", model, [{"complete": "each"}] * length)
    run(site, "`test` parallel instances", "wide", 1)


def write_line(site: Site, folder: str, length: int) -> None:
    names = [f"step{n}" for n in range(length)]
    steps = [{"complete": name, "variables": {"last": name}} for name in names]
    write(site, folder, d.model(d.line(*map(d.job, names))), steps)


def write(site: Site, folder: str, model: File, steps: list[Any]) -> None:
    steps = [{"start": "p"}, *steps, {"expect": {"state": "completed"}}]
    site.saved(File(f"{folder}/{model.name}", model.content))
    scenario = json.dumps({"deploy": [model.name], "steps": steps})
    site.saved(File(f"{folder}/scenario.yaml", scenario.encode()))


def run(site: Site, feature: str, folder: str, count: int) -> None:
    options = () if site.is_sqlite else ("--postgres", site.server.database_url)
    with site.timing(feature, COMMAND):
        assert site.amends("test", site.folder / folder, *options) == f"{count} passed, 0 failed\n"
