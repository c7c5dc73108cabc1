"""Removes finished cases whole: after their time, or on request."""

import re
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from amends.client.values import decode
from amends.engine.actors import no_such_case
from amends.engine.errors import Conflict
from amends.engine.transactions.reader import Reader
from amends.models.cases import case_tables, cases, removals, signals
from amends.models.db.schema import Record


def remove(reader: Reader, rows: Sequence[Record]) -> None:
    """The cases must be locked, and have nothing unfinished."""
    keys = [
        cases.KeyRow(row.business_key, row.process_key, row.id) for row in rows if row.business_key
    ]
    spent = {
        cases.key_digest(row.process_key, row.business_key)
        for row in rows
        if row.business_key and _is_once_ever(reader, row)
    }
    reader.database.dialect.write(
        reader.connection,
        [(cases.FREE_KEYS, keys), (cases.SPEND_KEYS, [cases.SpentRow(each) for each in spent])],
    )
    # The keys have no index on their case, and are gone already.
    tables = [table for table in case_tables.owned() if table is not cases.case_keys]
    ids = [row.id for row in rows]
    shared = signals.values_used_by(reader.connection, ids)
    case_tables.delete_rows(reader.connection, tables, ids)
    removals.delete_cases(reader.connection, ids)
    signals.drop_unused_values(reader.connection, reader.database.dialect, shared)


def _is_once_ever(reader: Reader, row: Record) -> bool:
    current = reader.process(row.process_key, None)
    versions = reader.version(row.version_id), current
    return any(version and version.unique_key == "ever" for version in versions)


def check_erasable(reader: Reader, case: Record) -> None:
    if case.ended_at is None:
        raise Conflict("This case is open. Only one that has ended can be erased.")
    if obstacle := removals.unfinished(reader.connection, [case.id]).get(case.id):
        raise Conflict(f"This case cannot be erased yet: it has {obstacle}.")


def erase_case(reader: Reader, case_id: str, by: str | None, reason: str) -> None:
    """Remove all of a finished case now, and keep who asked for it and why."""
    connection = reader.connection
    if not (rows := cases.lock(connection, [case_id])):
        raise no_such_case(case_id)
    (row,) = rows
    check_erasable(reader, row)
    if row.business_key:
        key = rf"(?<!\w){re.escape(row.business_key)}(?!\w)"
        reason = re.sub(key, "(its key)", reason, flags=re.IGNORECASE)
    remove(reader, rows)
    if row.business_key:
        removals.delete_messages_for(connection, row.business_key)
    if waiting := removals.delete_messages_from(connection, case_id):
        raise Conflict(
            "This case cannot be erased yet: a message that it sent waits for a case "
            f"until {max(waiting):%Y-%m-%d %H:%M %Z}."
        )
    _take_out_of_claims(reader, row)
    record = removals.ErasureRow(case_id, row.process_key, reader.now, by, reason)
    reader.database.dialect.write(connection, [(removals.RECORD_ERASURE, [record])])


def _take_out_of_claims(reader: Reader, case: Record) -> None:
    """A worker that repeats its claim must still get the jobs of the other cases."""
    shorter, empty = [], []
    for claim in removals.claims_naming(reader.connection, case):
        jobs = msgspec.json.decode(claim.result, type=list[msgspec.Raw])
        if others := [job for job in jobs if decode(bytes(job))["case_id"] != case.id]:
            shorter.append(replace(claim, result=msgspec.json.encode(others)))
        else:
            empty.append(removals.ReplayKey(claim.key, claim.part))
    reader.database.dialect.write(
        reader.connection, [(removals.REWRITE_REPLAYS, shorter), (removals.FORGET_REPLAYS, empty)]
    )
