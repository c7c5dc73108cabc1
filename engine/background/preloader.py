"""Compiles DMN files before a case needs them, so that the writer need not."""

from amends.engine.engine import Engine
from amends.engine.loop import Loop
from amends.models.versions import decisions

_EVERY_SECONDS = 2


class Preloader(Loop):
    """Each version is compiled once here. One that the catalog drops again is left to the cases."""

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._seen: set[int] = set()

    def round(self) -> float:
        with self.engine.database.read() as connection:
            new = decisions.called_version_ids(connection) - self._seen
        for version_id in sorted(new):
            if self.stopped.is_set():
                break
            self._seen.add(version_id)
            with self.engine.database.read() as connection:
                if row := decisions.with_id(connection, version_id):
                    self.engine.catalog.decisions.decision(connection, row)
        return _EVERY_SECONDS
