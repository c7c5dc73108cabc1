"""Absences, and who stands in."""

from typing import Annotated

from msgspec import Meta

from amends.engine.errors import NotFound
from amends.engine.operations import staffing
from amends.engine.views import people
from amends.webapp.api.routing import Routes
from amends.webapp.api.shapes import Input, Moment, Name
from amends.webapp.context import door

routes = Routes("staffing")
_ABSENCE = "/absences/<path:name>"


class Absence(Input):
    stand_in: Name
    starts_at: Moment
    ends_at: Moment


class Absences(people.Absence):
    """The present or next one."""

    later: list[people.Absence]


class Which(Input):
    starts_at: Annotated[Moment | None, Meta(description="By default, all of them.")] = None


@routes.get(_ABSENCE, people.absences)
def absence(name: str) -> Absences:
    """Read one's own absences; as a lead, anyone's."""
    if not (found := people.absences(door(), name)):
        raise NotFound(f"{name} has no absence.")
    return Absences(found[0].stand_in, found[0].starts_at, found[0].ends_at, found[1:])


@routes.route("PUT", _ABSENCE, staffing.set_absence)
def set_absence(name: str, body: Absence) -> None:
    """Name a stand-in for a time. This replaces the absences that it overlaps."""
    staffing.set_absence(door(), name, body.stand_in, body.starts_at, body.ends_at)


@routes.route("DELETE", _ABSENCE, staffing.end_absence)
def end_absence(name: str, query: Which) -> None:
    """End absences."""
    staffing.end_absence(door(), name, query.starts_at)
