"""Deploying, evaluating, showing and replaying a decision table."""

import json

from amends.client.shapes import NewCase
from amends.engine.deployment.files import File
from benchmarks.decisions import as_dmn, tariff
from benchmarks.features.site import API, CLIENT, COMMAND, PAGE, REST, Site
from tests.support import diagrams as d
from tests.support.decisions import deciding


def measure(site: Site, times: int) -> None:
    rules, cases = tariff(1000 * times), 100 * times
    site.size = f"{len(rules):,} rules"
    path, rule = site.saved(as_dmn(rules)), rules[-1]
    asked = {"region": rule.region, "member": rule.is_member, "amount": rule.low}
    with site.timing("Deploy a decision", CLIENT):
        site.client.deploy(path, site.saved(d.model(d.line(deciding("charge", "fee")))))
    typed = {"variables": {name: {"value": value} for name, value in asked.items()}}
    form = {f"input.{name}": str(value).lower() for name, value in asked.items()}
    evaluate = "/decision-definition/key/fee/evaluate"
    site.median("Evaluate", CLIENT, lambda: site.client.decide("fee", asked).result == rule.fee)
    site.median("Evaluate", REST, lambda: site.rest(evaluate, typed)[0]["fee"]["value"] == rule.fee)
    site.median("Evaluate", PAGE, lambda: "matched" in site.submit("/decisions/versions/1", form))
    arguments = ("decide", path, "fee", json.dumps(asked))
    site.median("`decide`", COMMAND, lambda: int(site.amends(*arguments)) == rule.fee)
    site.median("Show a table", PAGE, lambda: "north" in site.page("/decisions/versions/1"))
    case_id = site.client.start_case("p", None, asked).id
    site.median(
        "Start a case that decides", CLIENT, lambda: site.client.start_case("p", None, asked)
    )
    site.median("Show that case", PAGE, lambda: "matched" in site.page(f"/cases/{case_id}"))

    site.client.start_cases(NewCase("p", None, asked) for _ in range(cases))
    changed = as_dmn([*rules[:-1], rule._replace(fee=-1)])
    site.client.deploy(site.saved(File("changed.dmn", changed.content)))
    changes = "/decisions/fee/versions/2/changes?since=1"
    site.median("Compare two versions", API, lambda: len(site.api(changes)["items"]) == 1)
    site.size += f", {cases} evaluations"
    replay = f"/decisions/fee/versions/2/replay?last={cases}"
    site.median("Replay", API, lambda: site.api(replay)["different"] == cases)
