"""A whole case as JSON, for an audit."""

from typing import Any

from amends.client.values import decode
from amends.engine.engine import Engine
from amends.engine.runtime.ledger import read_undo_data
from amends.engine.runtime.values import Packed
from amends.engine.transactions import inspection
from amends.engine.transactions.reader import Reader
from amends.models.cases import attachments, history, undo_records
from amends.models.db.schema import Record
from amends.models.versions import processes
from amends.models.work import incidents, steps

FORMAT = 1


def export_case(engine: Engine, case_id: str) -> dict[str, Any]:
    """All of it is from one moment. Encode it with `values.encode`, which keeps decimals exact."""
    with engine.reading() as reader:
        case, connection = inspection.load(reader, case_id), reader.connection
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


def present(reader: Reader, row: Record) -> dict[str, Any]:
    """A row of a case with its process, version and element named, and its details opened."""
    fields = {name: value for name, value in row._asdict().items() if value is not None}
    case_id, process = fields.pop("case_id"), reader.version(fields.pop("version_id"))
    fields.pop("process_key", None)
    fields.update(process=process.key, version=process.number)
    if "element" in fields:
        fields["name"] = process.label(fields["element"])
    if "details" in fields:
        details = fields["details"] = decode(fields["details"])
        if "variables" in details:
            details["variables"] = unpacked(reader, case_id, Packed(**details["variables"]))
    return fields


def unpacked(reader: Reader, case_id: str, packed: Packed) -> dict[str, Any]:
    large = {
        name: decode(reader.large_value(case_id, digest)) for name, digest in packed.large.items()
    }
    return packed.small | large


def _undo_record(reader: Reader, row: Record) -> dict[str, Any]:
    data = read_undo_data(row.data)
    fields = present(reader, row)
    del fields["data"], fields["path"]
    fields["variables"] = unpacked(reader, row.case_id, data.process_variables) | unpacked(
        reader, row.case_id, data.variables
    )
    return fields
