"""The SQL of set-based writes: a statement for each row, or one for all rows of all tables."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from amends.models.db.bulk import Bulk

Shape = tuple[Bulk, tuple[str, ...]]
"""A write, and the fields that its rows have."""


@lru_cache(maxsize=256)
def for_each_row(shape: Shape) -> Any:
    """For SQLite. Each field is the parameter `new_FIELD`."""
    bulk, names = shape
    new = {name: sa.bindparam(f"new_{name}", type_=bulk.table.c[name].type) for name in names}
    return _write(bulk, new, lambda: sqlite.insert(bulk.table).values(new))


def for_all_rows(shapes: tuple[Shape, ...], only_if: sa.ColumnElement[bool]) -> sa.Select[Any]:
    """For PostgreSQL. The rows of each shape are the JSON in `rows_N`. It selects `only_if`."""
    verdict = sa.select(only_if.label("holds")).cte("verdict").prefix_with("MATERIALIZED")
    holds = sa.select(verdict.c.holds).scalar_subquery()
    writes = (
        _from_json(shape, f"rows_{n}", holds).cte(f"write_{n}") for n, shape in enumerate(shapes)
    )
    return sa.select(verdict.c.holds).add_cte(*writes)


def _from_json(shape: Shape, parameter: str, holds: sa.ColumnElement[bool]) -> Any:
    bulk, names = shape
    types = {name: bulk.table.c[name].type for name in names}
    binary = {name for name in names if isinstance(types[name], sa.LargeBinary)}
    textual = binary | {name for name in names if isinstance(types[name], sa.Text)}
    rows = (
        sa.func.json_to_recordset(sa.cast(sa.bindparam(parameter, type_=sa.Text), sa.JSON))
        .table_valued(
            *(sa.column(name, sa.Text if name in textual else types[name]) for name in names)
        )
        .render_derived("new", with_types=True)
    )
    base64 = sa.literal_column("'base64'", sa.Text)
    new = {
        name: sa.func.decode(rows.c[name], base64) if name in binary else rows.c[name]
        for name in names
    }
    source = sa.select(*new.values()).where(holds)
    return _write(
        bulk, new, lambda: postgresql.insert(bulk.table).from_select(names, source), holds
    )


def _write(
    bulk: Bulk, new: dict[str, Any], insert: Callable[[], Any], *only_if: sa.ColumnElement[bool]
) -> Any:
    """`new` gives each field's new value, and `insert` an INSERT of them."""
    table = bulk.table
    keys = [column.name for column in table.primary_key]
    if bulk.action == "delete":
        matches = (table.c[name] == value for name, value in new.items())
        return sa.delete(table).where(*matches, *only_if)
    others = [name for name in new if name not in keys]
    if bulk.action == "update":
        update = sa.update(table).where(*(table.c[name] == new[name] for name in keys), *only_if)
        return update.values({name: new[name] for name in others})
    statement = insert()
    if bulk.action == "insert_missing":
        return statement.on_conflict_do_nothing()
    if bulk.action == "upsert":
        changes = {name: statement.excluded[name] for name in bulk.changing or others}
        return statement.on_conflict_do_update(index_elements=keys, set_=changes)
    return statement
