"""Handing a task over, putting it off, absences, and the tasks that someone has done."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from amends.engine.commands import HandOverTask, SetFollowUp
from amends.engine.errors import NotFound
from amends.models.people import staffing
from amends.models.work import task_lists
from amends.webapp import colleagues
from amends.webapp.api.routing import Routes, refuse_field
from amends.webapp.api.shapes import Input, Listing, Name, Paging, listing
from amends.webapp.api.writes import write, write_outside_cases
from amends.webapp.context import engine, user
from amends.webapp.permissions import Permission
from amends.webapp.visibility import require_case

routes = Routes("staffing")
_TASK = "/tasks/<case:case_id>/<serial:step>"
_ABSENCE = "/absences/<path:name>"
_Moment = Annotated[datetime, Meta(tz=True)]


class HandOver(Input):
    to: Name


class FollowUp(Input):
    at: _Moment | None


class Absence(Input):
    stand_in: Name
    starts_at: _Moment
    ends_at: _Moment


class DoneTask(Struct):
    case_id: str
    step: int
    business_key: str | None
    process: str
    element: str
    name: str
    at: datetime


@routes.get("/tasks/done", Permission.WORK, keeps_limits=True)
def done(query: Paging) -> Listing[DoneTask]:
    """List the tasks that the caller has completed, latest first."""
    with engine().reading() as reader:
        who, wanted = reader.person(user().actor), task_lists.Filter(reader.now, user().processes)
        page = task_lists.done(reader.connection, who, wanted, query.cursor)
        tasks = []
        for row in page.rows:
            place = row.process_key, row.element, reader.version(row.version_id).label(row.element)
            tasks.append(DoneTask(row.case_id, row.step, row.business_key, *place, row.at))
    return listing(tasks, page)


@routes.post(f"{_TASK}/hand-over", Permission.WORK, keeps_limits=True)
def hand_over(case_id: str, step: int, body: HandOver) -> None:
    """Give one's task to a colleague who could have taken it."""
    colleague = colleagues.named(body.to, require_case(case_id).process_key)
    write(HandOverTask(case_id, step, user().actor, colleague.actor))


@routes.post(f"{_TASK}/follow-up", Permission.WORK, keeps_limits=True)
def follow_up(case_id: str, step: int, body: FollowUp) -> None:
    """Take a task and put it off, or with null bring it back."""
    _check_years(at=body.at)
    require_case(case_id)
    write(SetFollowUp(case_id, step, user().actor, body.at))


@routes.get(_ABSENCE, Permission.WORK)
def absence(name: str) -> Absence:
    """Read one's own absence; as a lead, anyone's."""
    absent = colleagues.absent_one(name)
    with engine().reading() as reader:
        if (row := staffing.absence_of(reader.connection, absent.name, reader.now)) is None:
            raise NotFound(f"{absent.name} has no absence.")
    return Absence(row.stand_in, row.starts_at, row.ends_at)


@routes.route("PUT", _ABSENCE, Permission.WORK)
def set_absence(name: str, body: Absence) -> None:
    """Name a stand-in for a time."""
    _check_years(starts_at=body.starts_at, ends_at=body.ends_at)
    absent = colleagues.absent_one(name)
    write_outside_cases(
        lambda: colleagues.save_absence(absent, body.stand_in, body.starts_at, body.ends_at)
    )


@routes.route("DELETE", _ABSENCE, Permission.WORK)
def end_absence(name: str) -> None:
    """End an absence."""
    absent = colleagues.absent_one(name)
    write_outside_cases(lambda: colleagues.end_absence(absent))


def _check_years(**moments: datetime | None) -> None:
    for name, moment in moments.items():
        if moment is not None and moment.year not in colleagues.YEARS:
            refuse_field([name], "The year must be from 2000 to 2999.")
