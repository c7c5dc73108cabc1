"""Dumps the database, pays some claims, restores the dump, and lets a node work on it."""

from amends.client import Client
from tests.chaos.customers import Plan
from tests.support.waiting import wait_until

_CLAIMS = 12


def check_restore(client, server, start_node, token, requests):
    """Yields what is wrong. Half of the claims have their payment open in the dump."""
    keys = [f"restored-{number}" for number in range(_CLAIMS)]
    cases = {key: _to_approval(client, key) for key in keys}
    client.request("POST", "/topics/pause", type(None), {"topic": "pay-claim", "reason": "Dump"})
    _approve(client, cases, keys[::2])
    dump = server.dump("postgres")
    client.request("POST", "/topics/resume", type(None), {"topic": "pay-claim"})
    _approve(client, cases, keys[1::2])

    def payments(key):
        return sum(each.topic == "pay-claim" for each in requests[key])

    wait_until(lambda: all(map(payments, keys)), timeout=120)
    server.execute("CREATE DATABASE restored")
    server.restore(dump, "restored")
    node = start_node(server.url("restored"))
    with Client(f"http://127.0.0.1:{node.port}", token, trust_env=False) as again:
        again.request("POST", "/topics/resume", type(None), {"topic": "pay-claim"})
        _approve(again, cases, keys[1::2])
        _approve(again, {"new": _to_approval(again, "restored-new")}, ["new"])

        def held():
            return {each.case_id for each in again.incidents() if each.kind == "held"}

        def is_settled():
            stopped = held()
            return all(cases[key] in stopped or payments(key) > 1 for key in keys)

        wait_until(lambda: payments("restored-new") and is_settled(), timeout=120)
    for key in keys:
        if payments(key) > 1:
            yield f"{key}: its payment was requested {payments(key)} times."


def _to_approval(client, key):
    case = client.start_case("claim", key, Plan(key, "claim", "approved").variables()).id
    client.send_message("report", key, {"assessedDamage": 800})
    return case


def _approve(client, cases, keys):
    for case in map(cases.get, keys):
        [task] = wait_until(
            lambda case=case: [s for s in client.steps(case) if s.element == "approve_claim"],
            timeout=120,
        )
        client.complete_task(case, task.step, {"decision": "approve"})
