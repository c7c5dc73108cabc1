"""The connection that a node's writer keeps. A transaction begins only once something needs one."""

import selectors
from contextlib import suppress

import sqlalchemy as sa

from amends.models.db.database import Database


class OwnConnection:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._connection: sa.Connection | None = None
        self._incoming = selectors.DefaultSelector()
        self.is_in_transaction = False

    def in_transaction(self) -> sa.Connection:
        connection = self._connection or self._connect()
        if not self.is_in_transaction:
            dialect = self._database.dialect
            dialect.begin(connection, dialect.begin_batch)
            self.is_in_transaction = True
        return connection

    def as_it_is(self) -> sa.Connection:
        """Outside a transaction, a statement commits by itself."""
        connection = self._connection or self._connect()
        if self._database.dialect.needs_transaction(connection):
            return self.in_transaction()
        return connection

    @property
    def seems_alive(self) -> bool:
        """An idle connection has data to read only if the server is closing it."""
        return bool(self._incoming.get_map()) and not self._incoming.select(0)

    def commit(self) -> None:
        self.as_it_is().commit()
        self.is_in_transaction = False

    def roll_back(self) -> None:
        self.is_in_transaction = False
        if (connection := self._connection) is not None:
            with suppress(sa.exc.DBAPIError):
                connection.rollback()
            if connection.invalidated:
                self._forget()

    def close(self) -> None:
        self._forget()
        self._incoming.close()

    def _connect(self) -> sa.Connection:
        connection = self._connection = self._database.pool.connect()
        if (socket := self._database.dialect.dedicate(connection)) is not None:
            self._incoming.register(socket, selectors.EVENT_READ)
        return connection

    def _forget(self) -> None:
        for socket in list(self._incoming.get_map()):
            self._incoming.unregister(socket)
        if (connection := self._connection) is not None:
            self._connection = None
            connection.invalidate()  # It would take its settings into the pool.
            connection.close()
