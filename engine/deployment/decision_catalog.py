"""The DMN files of deployed versions, each compiled once on a node."""

import json
import threading
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from sqlalchemy import Connection

from amends.engine.deployment.files import File
from amends.engine.runtime.specs.decisions import Decision
from amends.models.db.schema import Record
from amends.models.versions import processes

if TYPE_CHECKING:
    from amends.engine.decisions.models import Model

_KEPT_BYTES = 32 * 2**20
"""Of the files. The model that was used last is kept whatever its size."""


class DecisionCatalog:
    def __init__(self) -> None:
        self._models: dict[tuple[str, str], Model] = {}
        """By the file's digest and its imports, the least recently used first."""
        self._changing = threading.Lock()
        self._compiling: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()
        """By digest: whoever needs a file that another thread is compiling waits for that."""

    def decision(self, connection: Connection, version: Record) -> Decision:
        model = self._at_hand(version) or self._compiled(connection, version)
        self.keep(version, model)
        return Decision(version.number, model.elements[version.key], model)

    def _at_hand(self, version: Record) -> "Model | None":
        return self._models.get((version.file_digest, version.imports))

    def _compiled(self, connection: Connection, version: Record) -> "Model":
        from amends.engine.decisions.models import read_models  # Slow to import.

        files = [(each.name, each.content) for each in files_of(connection, version)]
        with self._changing:
            turn = self._compiling.setdefault(version.file_digest, threading.Semaphore())
        with turn:
            model = self._at_hand(version) or read_models(files)[0][0]
            self.keep(version, model)
        return model

    def keep(self, version: Record, model: "Model") -> None:
        key, models = (version.file_digest, version.imports), self._models
        with self._changing:
            is_new = models.pop(key, None) is None
            models[key] = model
            while is_new and len(models) > 1 and sum(m.size for m in models.values()) > _KEPT_BYTES:
                del models[next(iter(models))]


def file_names(version: Record) -> dict[str, str]:
    """By digest: its own file, and then those that it imports."""
    return {version.file_digest: version.file_name, **json.loads(version.imports)}


def files_of(connection: Connection, version: Record) -> list[File]:
    names = file_names(version).items()
    return [File(name, processes.file_content(connection, digest)) for digest, name in names]
