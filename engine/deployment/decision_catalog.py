"""The DMN files of deployed versions, each compiled once on a node."""

import json
import threading
from typing import TYPE_CHECKING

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

    def decision(self, connection: Connection, version: Record) -> Decision:
        model = self._models.get((version.file_digest, version.imports))
        if model is None:
            from amends.engine.decisions.models import read_models  # Slow to import.

            models, _ = read_models(
                (each.name, each.content) for each in files_of(connection, version)
            )
            model = models[0]
        self.keep(version, model)
        return Decision(version.number, model.elements[version.key], model)

    def keep(self, version: Record, model: "Model") -> None:
        key, models = (version.file_digest, version.imports), self._models
        with self._changing:
            is_new = models.pop(key, None) is None
            models[key] = model
            while is_new and len(models) > 1 and sum(m.size for m in models.values()) > _KEPT_BYTES:
                del models[next(iter(models))]


def files_of(connection: Connection, version: Record) -> list[File]:
    """Its own file, and then those that it imports."""
    names = {version.file_digest: version.file_name, **json.loads(version.imports)}
    return [
        File(name, processes.file_content(connection, digest)) for digest, name in names.items()
    ]
