"""The cases that are on hold after a restore."""

from msgspec import Struct

from amends.engine.operations import holds
from amends.engine.views.holds import HeldCase, find
from amends.webapp.api.cases import ONE_CASE
from amends.webapp.api.routing import Routes
from amends.webapp.api.shapes import Input, Listing, Paging, Reason, listing
from amends.webapp.context import door

routes = Routes("holds")


class Release(Input):
    reason: Reason


class Released(Struct):
    cases: int


@routes.get("/holds", find)
def index(query: Paging) -> Listing[HeldCase]:
    """List the cases whose `never` jobs are held, since the database was restored or copied."""
    return listing(find(door(), query.cursor))


@routes.post(f"{ONE_CASE}/release", holds.release)
def release(case_id: str, body: Release) -> None:
    """Send a case's held jobs, and hold no later one."""
    if refusal := holds.release(door(), [case_id], body.reason)[0]:
        raise refusal


@routes.post("/holds/release", holds.release_all)
def release_all(body: Release) -> Released:
    """Release every case, as after a planned move."""
    return Released(holds.release_all(door(), body.reason))
