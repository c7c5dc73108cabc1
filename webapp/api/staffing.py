"""Absences, and who stands in."""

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


@routes.get(_ABSENCE, people.absence)
def absence(name: str) -> Absence:
    """Read one's own absence; as a lead, anyone's."""
    if (found := people.absence(door(), name)) is None:
        raise NotFound(f"{name} has no absence.")
    return Absence(found.stand_in, found.starts_at, found.ends_at)


@routes.route("PUT", _ABSENCE, staffing.set_absence)
def set_absence(name: str, body: Absence) -> None:
    """Name a stand-in for a time."""
    staffing.set_absence(door(), name, body.stand_in, body.starts_at, body.ends_at)


@routes.route("DELETE", _ABSENCE, staffing.end_absence)
def end_absence(name: str) -> None:
    """End an absence."""
    staffing.end_absence(door(), name)
