"""Counts an engine's write transactions."""

from contextlib import contextmanager

import sqlalchemy as sa


@contextmanager
def write_transactions(engine):
    begun = []

    def note(_connection, _cursor, statement, *_):
        if statement.startswith(engine.database.dialect.begin_write):
            begun.append(statement)

    sa.event.listen(engine.database.pool, "before_cursor_execute", note)
    try:
        yield begun
    finally:
        sa.event.remove(engine.database.pool, "before_cursor_execute", note)
