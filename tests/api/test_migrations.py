from tests.support.diagrams import job, line, model, user

PLAN = {"process": "review", "source": 1, "target": 2}
NEXT = model(line(user("look"), job("file", "never")), key="review")


def test_a_migration_from_its_dry_run_to_its_end(site, admin):
    moving, ending = admin.start("review", "a"), admin.start("review", "b")
    site.engine.deploy([NEXT])
    tried = admin.post("/migrations/dry-run", PLAN)
    assert (tried["fitting"], tried["misfits"][0]["count"]) == (0, 2)
    body = PLAN | {"steps": {"check": "look"}, "reason": "Renamed."}
    started = admin.post("/migrations", body, key="once", status=201)
    assert admin.post("/migrations", body, key="once")["id"] == started["id"]
    admin.post(f"/cases/{ending}/cancel", {"reason": "Withdrawn."})
    site.engine.settle()
    path = f"/migrations/{started['id']}"
    assert [admin.get(path)[name] for name in ("state", "moved")] == ["finished", 1]
    assert admin.get(f"{path}/left-behind")["items"] == [
        {"case_id": ending, "business_key": "b", "cause": "It has ended."}
    ]
    admin.post(f"{path}/stop", status=409)
    [step] = admin.get(f"/cases/{moving}/steps")["items"]
    admin.post(f"/cases/{moving}/steps/{step['step']}/move", {"to": "file", "reason": "Seen."})
    assert [each["case_id"] for each in admin.claim("file")] == [moving]

    other = site.caller("lead", processes=["order"])
    assert other.get("/migrations")["items"] == []
    other.get(path, status=404)
    other.post(f"{path}/stop", status=404)
    other.post("/migrations/dry-run", PLAN, status=404)
    other.get("/processes/review/versions/1/contract", status=404)


def test_versions_are_compared_made_current_and_retired(site, admin):
    site.engine.deploy([NEXT])
    changes = admin.get("/processes/review/versions/2/changes?since=1")["items"]
    assert ("removed", "check") in [(each["change"], each["element"]) for each in changes]
    assert admin.get("/processes/review/versions/2/contract")["jobs"][0]["topic"] == "file"
    admin.post("/processes/review/retire")
    admin.post("/cases", {"process": "review"}, status=409)
    admin.post("/processes/review/versions/1/make-current")
    assert admin.get(f"/cases/{admin.start('review')}")["version"] == 1
