from tests.support.diagrams import line, model, user


def test_a_limited_token_steers_and_counts_only_its_own(site, admin):
    site.engine.deploy([model(line(user("ask", dueDate="P1D")))])
    for process in ("p", "review"):
        admin.start(process)
    steps = {step["process"]: step for step in admin.get("/overview/steps")["items"]}
    keys = [{name: steps[key][name] for name in ("case_id", "step")} for key in ("p", "review")]
    lead, due_at = site.caller("lead", processes=["p"]), "2030-03-09T09:00:00Z"

    def refused(path, **body):
        answers = [lead.post(path, {"reason": "Agreed", **body}, key=path) for _ in range(2)]
        assert answers[0] == answers[1]
        return [each["problem"] is not None for each in answers[0]["results"]]

    assert refused("/steps/priority", steps=keys, priority=9) == [False, True]
    assert refused("/steps/deadlines", steps=[key | {"due_at": due_at} for key in keys]) == [0, 1]
    assert [(s["priority"], s["due_at"]) for s in lead.get("/overview/steps")["items"]] == [
        (9, due_at)
    ]
    assert [(g["name"], g["waiting"]) for g in lead.get("/workload")["groups"]] == [(None, 1)]
    assert refused("/cases/undo", case_ids=[key["case_id"] for key in keys]) == [False, True]
    [today] = lead.get("/trends?days=1")["days"]
    assert (today["started"], today["cancelled"]) == (1, 1)
    lead.get("/trends?process=review", status=404)
    assert lead.get("/background") == {"runs": False, "last_seen": None}


def test_groups_grants_limits_and_reset_links(site, admin):
    made = admin.post("/users", {"name": "ada", "roles": ["staff"], "processes": ["order"]})
    assert made["processes"] == ["order"]
    assert admin.call("PATCH", "/users/ada", {"processes": []})["processes"] is None
    admin.post("/groups/members", {"group": "clerks", "members": ["ada"]})
    grant = {"kind": "group", "name": "clerks", "process": "order"}
    admin.post("/grants", grant)
    assert admin.get("/groups")["items"] == [
        {"name": "clerks", "members": ["ada"], "works_in": ["review"], "granted": ["order"]}
    ]
    assert admin.get("/grants")["items"] == [grant]
    admin.post("/grants/withdraw", grant)
    assert admin.get("/grants")["items"] == []
    path = admin.post("/reset-links", {"name": "ada"}, key="once")["path"]
    assert admin.post("/reset-links", {"name": "ada"}, key="once")["path"] is None
    assert site.app.test_client().get(path).status_code == 200
