"""Deployed versions, each built once. They are immutable, so no node needs to hear of changes."""

import threading
from collections import deque
from collections.abc import Mapping
from weakref import WeakValueDictionary

from sqlalchemy import Connection

from amends.engine.bpmn.form_files import is_form_file, read_form_files
from amends.engine.bpmn.model import read_version, read_version_tag
from amends.engine.bpmn.nodes import Document
from amends.engine.deployment.decision_catalog import DecisionCatalog
from amends.engine.deployment.decisions import calls_of
from amends.engine.errors import NotFound
from amends.engine.runtime.process import Process
from amends.models.versions import decisions, processes, version_calls, version_forms

_KEPT_WITHOUT_CASES = 256
_KEPT_FILES = 8


class Catalog:
    def __init__(self, default_properties: Mapping[str, str]) -> None:
        self.default_properties = default_properties
        self.admits_any_service = False
        """For tests that play the services themselves."""
        self.decisions = DecisionCatalog()
        # Specs are compared by identity, so a version is never built twice while a case holds it.
        self._built: WeakValueDictionary[int, Process] = WeakValueDictionary()
        self._recent: deque[Process] = deque(maxlen=_KEPT_WITHOUT_CASES)
        self._building = threading.Lock()
        self._last_read: dict[str, Document] = {}
        """A file with many processes is not read again for each of them."""
        self._tags: dict[int, str | None] = {}

    def version(self, connection: Connection, version_id: int) -> Process:
        return self.at_hand(version_id) or self._build(connection, version_id)

    def at_hand(self, version_id: int) -> Process | None:
        return self._built.get(version_id)

    def current(self, connection: Connection, key: str) -> Process | None:
        version_id = processes.current_version_ids(connection, [key]).get(key)
        return None if version_id is None else self.version(connection, version_id)

    def tagged(self, connection: Connection, key: str, tag: str) -> Process | None:
        """The newest version with this tag. No other is built, and each file is read only once."""
        for row in processes.versions_of(connection, key):
            if row.id not in self._tags:
                document = Document("", processes.file_content(connection, row.file_digest))
                self._tags[row.id] = read_version_tag(document, key)
            if self._tags[row.id] == tag:
                return self.version(connection, row.id)
        return None

    def _build(self, connection: Connection, version_id: int) -> Process:
        row = processes.version(connection, version_id)
        if row is None:
            raise NotFound(f"There is no version with the id {version_id}.")
        kept = version_forms.of_version(connection, version_id)
        beside = {each.file_name: bytes(each.content) for each in kept}
        forms = read_form_files(each for each in beside.items() if is_form_file(each[0]))
        with self._building:  # It is taken out, so that no two threads build from one.
            document = self._last_read.pop(row.file_digest, None)
        document = document or Document("", processes.file_content(connection, row.file_digest))
        process = read_version(document, row.process_key, forms, beside, self.default_properties)
        process.version_id, process.number = row.id, row.number
        process.deployed_with = version_calls.of_version(connection, version_id)
        if calls_of(process, {}):
            process.decisions_deployed_with = decisions.called_by(connection, version_id)
        with self._building:
            process = self._built.setdefault(version_id, process)
            self._recent.append(process)
            if len(document.root.children("process")) > 1:
                files = [*self._last_read.items(), (row.file_digest, document)]
                self._last_read = dict(files[-_KEPT_FILES:])
        return process
