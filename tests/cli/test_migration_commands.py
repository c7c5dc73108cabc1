from pathlib import Path

from tests.support.diagrams import job, line, model, user

FIRST, SECOND = model(line(user("a"))), model(line(user("b"), job("pay", "never")))


def test_cases_are_migrated_without_a_server(amends, deploy):
    deploy(FIRST)
    for key in "xyz":
        amends("case", "start", "p", "--key", key)
    deploy(SECOND)
    plan, reason = ("p", 1, 2, "--map", "a=b"), ("--reason", "Renamed.")
    assert "3 left behind" in amends("migration", "dry-run", "p", 1, 2, exit_code=1)
    assert amends("migration", "dry-run", *plan, "--json")["fitting"] == 3
    assert "1 of 1 migrated" in amends("migration", "start", *plan, *reason, "--case", "x")
    assert "does not have" in amends("migration", "start", "p", 1, 2, *reason, exit_code=1)
    amends("migration", "start", *plan, *reason, "--detach")
    assert "is stopped: 0 of 2" in amends("migration", "stop", 3)
    amends("migration", "start", *plan, *reason, "--detach")
    assert amends("migration", "resume", 4, "--json")["moved"] == 2
    assert [each["moved"] for each in amends("migration", "list", "--json")] == [2, 0, 0, 1]
    assert [each["running"] for each in amends("process", "versions", "p", "--json")] == [3, 0]
    assert "moved from b to pay" in amends("case", "move", "x", "pay", *reason)


def test_versions_are_compared_saved_and_retired(amends, deploy):
    deploy(FIRST)
    deploy(SECOND)
    assert "amends.repeat: (none) -> never" in amends("process", "diff", "p", 1, 2)
    assert '"topic": "pay"' in amends("process", "contract", "p")
    assert "exists" in amends("process", "download", "p", 1, exit_code=1)
    amends("process", "download", "p", 1, "--to", "old")
    assert Path("old/p.bpmn").read_bytes() == FIRST.content
    amends("process", "retire", "p")
    assert "retired" in amends("case", "start", "p", exit_code=1)
    amends("process", "make-current", "p", 1)
    listed = amends("process", "versions", "p", "--json")
    assert [each["status"] for each in listed] == [None, "current"]
