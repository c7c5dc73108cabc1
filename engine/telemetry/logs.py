"""What the engine logs about its commits."""

import logging

from amends.engine.writing.commit import Commit

log = logging.getLogger("amends.engine")


def log_incidents(commit: Commit) -> None:
    for row in commit.batch.effects.incidents:
        ids = {"case_id": row.case_id, "step": row.step, "element": row.element}
        log.warning(
            "Case %s has an incident at %s: %s", row.case_id, row.element, row.kind, extra=ids
        )
