"""What people arrange for their own work: a stand-in, mail about new tasks, and autosave."""

import json
import re
from collections.abc import Mapping
from datetime import datetime

from msgspec import Struct

from amends.engine.access import accounts
from amends.engine.access.principals import Permission
from amends.engine.access.visibility import Viewer
from amends.engine.door import Door, needs
from amends.engine.errors import Invalid, NeedsConfirmation, Phrase
from amends.engine.views import people
from amends.models.cases import case_lists
from amends.models.db.bulk import Bulk
from amends.models.people import autosaves, staffing, task_mail

YEARS = range(2000, 3000)
_ADDRESS = re.compile(r"[A-Za-z0-9][A-Za-z0-9._+'-]{0,63}@[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)+")
_MAX_ADDRESS = 254


@needs(Permission.WORK)
def set_absence(
    door: Door,
    name: str,
    stand_in: str,
    starts_at: datetime,
    ends_at: datetime,
    *,
    confirmed: bool = True,
) -> None:
    """It takes the place of those that it overlaps, once that is `confirmed`. Others stay."""
    check_years(starts_at, ends_at)

    def save(viewer: Viewer) -> None:
        absent, now = people.absent_one(viewer, door.by, name), viewer.now
        if accounts.worker(viewer.connection, stand_in).name == absent:
            raise Invalid(Phrase("Nobody can be their own stand-in."))
        if ends_at <= max(starts_at, now):
            raise Invalid(Phrase("An absence must end after it begins, and not in the past."))
        for other in staffing.absences_of(viewer.connection, absent):
            if other.ends_at > now:
                if other.ends_at <= starts_at or ends_at <= other.starts_at:
                    continue
                if not confirmed:
                    raise NeedsConfirmation(Phrase("This overlaps another absence."))
            _save(viewer, staffing.REMOVE_ABSENCES, staffing.AbsenceKey(absent, other.starts_at))
        row = staffing.AbsenceRow(absent, starts_at, stand_in, ends_at)
        _save(viewer, staffing.SAVE_ABSENCES, row)

    door.write(save, lock="absences")


@needs(Permission.WORK)
def end_absence(door: Door, name: str, starts_at: datetime | None = None) -> None:
    """The one that begins then, or else all of theirs."""

    def remove(viewer: Viewer) -> None:
        absent = people.absent_one(viewer, door.by, name)
        for row in staffing.absences_of(viewer.connection, absent):
            if starts_at in (None, row.starts_at):
                _save(viewer, staffing.REMOVE_ABSENCES, staffing.AbsenceKey(absent, row.starts_at))

    door.write(remove, lock="absences")


def check_years(*moments: datetime | None) -> None:
    if any(moment is not None and moment.year not in YEARS for moment in moments):
        raise Invalid(Phrase("The year must be from 2000 to 2999."))


@needs(Permission.WORK)
def set_mail_address(door: Door, address: str, language: str | None = None) -> None:
    """An empty one ends the mail."""
    name, address = door.by.name, address.strip()
    if not address:
        door.write(lambda viewer: _save(viewer, task_mail.REMOVE, task_mail.NameRow(name)))
    elif len(address) <= _MAX_ADDRESS and _ADDRESS.fullmatch(address):
        door.write(
            lambda viewer: _save(
                viewer, task_mail.SAVE, task_mail.AddressRow(name, address, language)
            )
        )
    else:
        raise Invalid(f"{address!r:.80} is not one mail address, such as name@example.org.")


@needs(Permission.WORK)
def autosave(door: Door, page: str, case_id: str | None, texts: Mapping[str, str]) -> None:
    """For them alone. With no texts, what was saved is discarded."""

    def save(viewer: Viewer) -> None:
        name, connection = door.by.name, viewer.connection
        if not texts:
            _save(viewer, autosaves.REMOVE, autosaves.AutosaveKey(name, page))
        # The page may have been left open while its case was erased.
        elif case_id is None or case_lists.head(connection, case_id) is not None:
            autosaves.make_room(connection, name, page)
            _save(
                viewer,
                autosaves.SAVE,
                autosaves.AutosaveRow(name, page, case_id, json.dumps(texts), viewer.now),
            )

    door.write(save)


def _save(viewer: Viewer, bulk: Bulk, row: Struct) -> None:
    viewer.database.dialect.write(viewer.connection, [(bulk, [row])])
