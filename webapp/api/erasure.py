"""Erasing a case on request."""

from amends.engine.retention.removal import erase_case
from amends.webapp.api.cases import ONE_CASE, require_case
from amends.webapp.api.routing import Routes
from amends.webapp.api.steering import Decision
from amends.webapp.api.writes import write_outside_cases
from amends.webapp.context import engine, user
from amends.webapp.permissions import Permission

routes = Routes("erasure")


@routes.post(f"{ONE_CASE}/erase", Permission.ERASE, keeps_limits=True)
def erase(case_id: str, body: Decision) -> None:
    """Remove a finished case with all its data, for good. The reason is kept."""

    def change() -> None:
        require_case(case_id)
        erase_case(engine(), case_id, user().name, body.reason)

    write_outside_cases(change)
