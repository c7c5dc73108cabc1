"""Publishes a commit's history entries, by reference: erasing a case erases its events."""

from collections.abc import Sequence
from datetime import datetime

import msgspec

from amends.engine.runtime.effects import HistoryRow
from amends.models.feed.outbox import OutboxRow


def outbox_rows(entries: Sequence[HistoryRow], now: datetime) -> list[OutboxRow]:
    if not entries:
        return []
    # A case is locked until the commit, so no other commit has an entry within its span.
    last = {entry.case_id: entry.number for entry in entries}
    first = {entry.case_id: entry.number for entry in reversed(entries)}
    spans = [(case_id, first[case_id], number) for case_id, number in last.items()]
    size = sum(end - start + 1 for _, start, end in spans)
    return [OutboxRow(msgspec.json.encode(spans).decode(), size, now)]
