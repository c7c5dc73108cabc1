"""What a run has measured."""

import json
from collections import Counter
from statistics import median


def figures_of(stored, customers, services, network, faults, proxies):
    stops = Counter(
        (incident.element, any(each.topic == "pay-claim" for each in services.requests[case.key]))
        for case in stored.values()
        for incident in case.open_incidents
    )
    lost = sum((proxy.lost for proxy in proxies), Counter())
    figures = {
        "cases": len(stored),
        "requests to services": sum(map(len, services.requests.values())),
        "events read from the feed": len(customers.feed),
        **faults.done,
        "commits cut off before the database": lost["request"],
        "commits whose acknowledgement was cut off": lost["answer"],
        "answers of services dropped": services.dropped,
        "API replies dropped": network.mishaps["dropped"],
        "API requests repeated": network.mishaps["repeated"],
        "payments requested": sum(
            each.topic == "pay-claim" for some in services.requests.values() for each in some
        ),
        "payments in doubt that the bank had received": stops["pay_claim", True],
        "payments in doubt that the bank had not received": stops["pay_claim", False],
        "undos stopped by a refusal": stops["cancel_second_flight", False],
    }
    if faults.deaths:
        figures["from a node's death to the next acknowledged write"] = _spread(
            _next_write(network, at) for _, at, _ in faults.deaths
        )
        figures["from a node's death to the takeover of its last job"] = _spread(
            _takeovers(stored, faults.deaths)
        )
    if faults.promoted_at is not None:
        killed_at, promoted_at = faults.primary_killed_at, faults.promoted_at
        figures["from the primary's death to the promotion"] = _spread([promoted_at - killed_at])
        figures["from the promotion to the next acknowledged write"] = _spread(
            [_next_write(network, promoted_at)]
        )
    return figures


def _next_write(network, moment):
    """Of those that were sent after that moment."""
    return min((done - moment for sent, done in network.writes if sent > moment), default=None)


def _takeovers(stored, deaths):
    last = {}
    for case in stored.values():
        for entry in case.of_kind("attempt_failed"):
            pid = (json.loads(entry.details).get("worker") or "").rpartition(":")[2]
            last[pid] = max(last.get(pid, entry.at), entry.at)
    return [
        (last[str(pid)] - at).total_seconds()
        for pid, _, at in deaths
        if last.get(str(pid), at) > at
    ]


def _spread(seconds):
    if not (found := sorted(each for each in seconds if each is not None)):
        return "did not occur"
    return f"median {median(found):.2f} s, longest {found[-1]:.2f} s, of {len(found)}"
