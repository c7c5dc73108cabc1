"""A whole case as JSON, for an audit."""

from typing import Any

from amends.engine.access.principals import Permission
from amends.engine.door import Door, needs
from amends.engine.runtime.ledger import read_undo_data
from amends.engine.transactions import inspection
from amends.engine.transactions.reader import Reader
from amends.engine.views.rows import present, unpacked
from amends.models.cases import attachments, history, undo_records
from amends.models.db.schema import Record
from amends.models.versions import processes
from amends.models.work import incidents, steps

FORMAT = 1


@needs(Permission.OVERSEE)
def export_case(door: Door, case_id: str) -> dict[str, Any]:
    """All of it is from one moment. Encode it with `values.encode`, which keeps decimals exact."""
    with door.reading() as reader:
        case, connection = inspection.load(reader, reader.case(case_id).id), reader.connection
        version = processes.version(connection, case.process.version_id)
        assert version is not None
        return {
            "format": FORMAT,
            "exported_at": reader.now,
            "id": case.id,
            "business_key": case.business_key,
            "process": case.process.key,
            "version": case.process.number,
            "model": {"file": version.file_name, "sha256": version.file_digest},
            "state": case.state,
            "started_at": case.started_at,
            "ended_at": case.ended_at,
            "variables": {name: case.read(value) for name, value in case.task_tree.data.items()},
            "open_steps": [present(reader, row) for row in steps.of_case(connection, case_id)],
            "history": [present(reader, row) for row in history.of_case(connection, case_id)],
            "incidents": [present(reader, row) for row in incidents.of_case(connection, case_id)],
            "attachments": [row._asdict() for row in attachments.of_case(connection, case_id)],
            "undo_records": [
                _undo_record(reader, row)
                for row in undo_records.of_case(connection, case_id)
                if row.handler
            ],
        }


def _undo_record(reader: Reader, row: Record) -> dict[str, Any]:
    data = read_undo_data(row.data)
    fields = present(reader, row)
    del fields["data"], fields["path"]
    fields["variables"] = unpacked(reader, row.case_id, data.process_variables) | unpacked(
        reader, row.case_id, data.variables
    )
    return fields
