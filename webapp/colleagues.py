"""The people to whom a task can go, and who stands in for whom."""

from contextlib import suppress
from datetime import date, datetime, time

from flask_babel import gettext as _

from amends.engine.errors import Forbidden, Invalid, NotFound, Phrase
from amends.engine.runtime.names import MAX_NAME_LENGTH
from amends.engine.transactions.reader import Reader
from amends.models.db.schema import Record
from amends.models.people import staffing
from amends.models.work import task_lists
from amends.webapp import accounts
from amends.webapp.accounts import User
from amends.webapp.context import engine, user
from amends.webapp.permissions import Permission, allows
from amends.webapp.presenting import formats
from amends.webapp.visibility import require_no_limit, within_limit

YEARS = range(2000, 3000)


def working() -> list[User]:
    return list(filter(_works, accounts.list_users(engine().database)))


def named(name: str, *process_keys: str) -> User:
    """Someone who could open a task in cases of these processes. Else it would wait unseen."""
    found = accounts.find_user(engine().database, name)
    if found is None or not _works(found):
        raise NotFound(
            Phrase("'%(name)s' is nobody who can do tasks.", name=name[:MAX_NAME_LENGTH])
        )
    if not all(within_limit(found, key) for key in process_keys):
        raise NotFound(Phrase("'%(name)s' is limited to other processes.", name=name))
    return found


def _works(person: User) -> bool:
    return not (person.disabled or staffing.WORKING_ROLES.isdisjoint(person.roles))


def receivers(reader: Reader, task: Record, process_key: str) -> list[str]:
    """Those to offer. A lead can choose people who are no candidates."""
    rows = task_lists.candidates_of(reader.connection, task.case_id, task.step)
    users, groups, lanes, barred = (
        {row.name for row in rows if row.kind == kind}
        for kind in ("user", "group", "lane", "barred")
    )
    lanes &= reader.staffed_lanes()
    is_for_anyone = allows(user(), Permission.STEER) or not (users or groups or lanes)
    return [
        each.name
        for each in working()
        if each.name not in barred
        and within_limit(each, process_key)
        and (
            is_for_anyone
            or each.name in users
            or not groups.isdisjoint(each.groups)
            or not lanes.isdisjoint(map(str.casefold, each.groups))
        )
    ]


def absent_one(name: str | None) -> User:
    """Anyone arranges their own absence; a lead also that of a colleague who is ill."""
    if name in (None, "", user().name):
        return named(user().name)
    if not allows(user(), Permission.STEER):
        raise Forbidden(_("Only a lead can arrange someone else's absence."))
    require_no_limit(user())
    return named(name or "")


def save_absence(absent: User, stand_in: str, starts_at: datetime, ends_at: datetime) -> None:
    if named(stand_in).name == absent.name:
        raise Invalid(_("Nobody can be their own stand-in."))
    if ends_at <= max(starts_at, engine().clock.now()):
        raise Invalid(_("An absence must end after it begins, and not in the past."))
    row, database = (
        staffing.AbsenceRow(absent.name, stand_in, starts_at, ends_at),
        engine().database,
    )
    with database.write() as connection:
        database.dialect.write(connection, [(staffing.SAVE_ABSENCES, [row])])


def end_absence(absent: User) -> None:
    key, database = staffing.AbsenceKey(absent.name), engine().database
    with database.write() as connection:
        database.dialect.write(connection, [(staffing.REMOVE_ABSENCES, [key])])


def start_of_day(text: str) -> datetime:
    """In the viewer's zone."""
    with suppress(ValueError):
        if (day := date.fromisoformat(text)).year in YEARS:
            return datetime.combine(day, time(), formats.zone())
    raise Invalid(_("Write a date as year-month-day, such as 2030-12-24."))
