"""The history of one case, in the pieces that its pages need."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa

from amends.models.cases.history import history
from amends.models.db.paging import Page, Position, read_page
from amends.models.db.schema import Record
from amends.models.versions.processes import versions

ENTRIES_PER_PAGE = 200


def latest(connection: sa.Connection, case_id: str, number: Position) -> Page:
    query = sa.select(history).where(history.c.case_id == case_id)
    newest_first = query.order_by(history.c.number.desc())
    return read_page(connection, newest_first, number, size=ENTRIES_PER_PAGE)


def of_steps(
    connection: sa.Connection, case_id: str, steps: Collection[int], kinds: Collection[str]
) -> Sequence[Record]:
    query = sa.select(history).where(
        history.c.case_id == case_id, history.c.step.in_(steps), history.c.kind.in_(kinds)
    )
    return connection.execute(query.order_by(history.c.number)).all()


def kinds_by_element(connection: sa.Connection, case_id: str, version_id: int) -> Sequence[Record]:
    """What has happened at each element, in the order in which it last did.

    The versions that the case was migrated from count too.
    """
    what = history.c.element, history.c.kind
    key = sa.select(versions.c.process_key).where(versions.c.id == version_id).scalar_subquery()
    same = versions.alias()
    in_process = history.c.version_id.in_(sa.select(same.c.id).where(same.c.process_key == key))
    query = sa.select(*what).where(history.c.case_id == case_id, in_process)
    return connection.execute(query.group_by(*what).order_by(sa.func.max(history.c.number))).all()


def latest_of_kinds(
    connection: sa.Connection, case_id: str, kinds: Collection[str]
) -> Sequence[Record]:
    query = sa.select(history).where(history.c.case_id == case_id, history.c.kind.in_(kinds))
    return connection.execute(query.order_by(history.c.number.desc()).limit(ENTRIES_PER_PAGE)).all()
