"""Writes all that a batch has changed."""

from collections.abc import Sequence
from datetime import timedelta

import msgspec
from msgspec import Struct
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from amends.engine.commands.throws import send_thrown
from amends.engine.runtime import projection
from amends.engine.runtime.case import Case
from amends.engine.transactions.batch import Batch, BrokenCase, holds_key
from amends.engine.wakeups import News
from amends.engine.writing.publishing import outbox_rows
from amends.models.cases import cases, evaluations, history, messages, undo_records
from amends.models.db import commit_marks
from amends.models.db.bulk import Bulk, Writes
from amends.models.feed import outbox
from amends.models.work import done_tasks, incidents, steps

POLL_SECONDS = 1.0
_SOON = timedelta(seconds=2 * POLL_SECONDS)
_TICK = timedelta(microseconds=1)
_TOPICS_NAMED = 6
"""The most topics that one notification names. More could overflow its 8,000 bytes."""


def project(batch: Batch) -> list[tuple[Case, int]]:
    """Turns the changed cases into rows. Returns those cases, each with its size."""
    effects, saved = batch.effects, []
    for case in batch.cases.values():
        if case.changes:
            try:
                _keep_or_free_key(batch, case)
                saved.append((case, projection.save(case, effects)))
            except DBAPIError:
                raise
            except Exception as error:
                raise BrokenCase(case.id) from error
    if effects.thrown or effects.incidents:  # The throw that stops a chain is counted too.
        send_thrown(batch)
    return saved


def writes_and_mark(
    batch: Batch, node: str, last: commit_marks.Mark | None
) -> tuple[Writes, commit_marks.Mark | None]:
    """The rows to write, with a mark that shows if the commit happened should its reply be lost."""
    writes = [(bulk, rows) for bulk, rows in _writes(batch) if rows]
    if not ((writes or batch.has_written) and batch.database.dialect.can_lose_commits):
        return writes, None
    at = batch.now if last is None else max(batch.now, last.at + _TICK)  # Marks only move forward.
    mark = commit_marks.Mark(node, batch.effects.revision, at)
    return [*writes, (commit_marks.SAVE, [mark])], mark


def write(batch: Batch, connection: Connection, writes: Writes, news: News) -> bool:
    """False, and nothing is written, if what the batch has assumed no longer holds."""
    dialect, told = batch.database.dialect, msgspec.json.encode(news).decode() if news else None
    if not dialect.write(connection, writes, batch.assumed.condition(), told):
        return False
    # Apart, because one statement does not see the incidents that it inserts itself.
    return dialect.write(connection, [(incidents.RESOLVE, batch.effects.resolutions)])


def try_each_case(batch: Batch) -> None:
    """Raises BrokenCase for the first whose rows the database does not take."""
    database, writes = batch.database, _writes(batch)
    for case_id in batch.cases:
        own = [
            (bulk, [row for row in rows if _case_of(bulk, row) == case_id]) for bulk, rows in writes
        ]
        try:
            with database.trial(batch.connection):
                database.dialect.write(batch.connection, own)
        except Exception as error:
            if database.dialect.is_outage(error):
                raise
            raise BrokenCase(case_id) from error


def _case_of(bulk: Bulk, row: Struct) -> str | None:
    return getattr(row, "id" if bulk is cases.SAVE else "case_id", None)


def _writes(batch: Batch) -> list[tuple[Bulk, Sequence[Struct]]]:
    effects = batch.effects
    return [
        (cases.SAVE, effects.cases),
        (cases.SAVE_PARTS, effects.parts),
        (cases.REMOVE_PARTS, effects.parts_gone),
        (cases.KEEP_VALUES, effects.values),
        (cases.SAVE_SEARCH, effects.search),
        (cases.ADD_TERMS, effects.terms),
        (cases.REMOVE_TERMS, effects.terms_gone),
        (steps.SAVE, effects.steps),
        (steps.REMOVE, effects.steps_gone),
        (steps.SAVE_CANDIDATES, effects.candidates),
        (steps.REMOVE_CANDIDATES, effects.candidates_gone),
        (steps.SAVE_TIMERS, effects.timers),
        (steps.REMOVE_TIMERS, effects.timers_gone),
        (messages.SUBSCRIBE, effects.subscriptions),
        (messages.UNSUBSCRIBE, effects.subscriptions_gone),
        (history.APPEND, effects.history),
        (evaluations.ADD, effects.evaluations),
        (done_tasks.ADD, effects.done_tasks),
        (outbox.ADD, outbox_rows(effects.history, batch.now)),
        (incidents.OPEN, effects.incidents),
        (undo_records.SAVE, effects.undo_records),
        *batch.rows.items(),
    ]


def news_of(batch: Batch, node: str) -> News:
    """What to tell the nodes at once, because it should not wait for their next poll."""
    effects, news = batch.effects, batch.news
    news.node = node
    jobs = [row for row in effects.steps if row.available_at and row.available_at <= batch.now]
    topics = {job.topic for job in jobs if job.topic}
    news.has_priority = any(job.job_rank for job in jobs)
    if len(topics) > _TOPICS_NAMED:
        news.any_topic = True
    else:
        news.topics = list(topics)
    soon = batch.now + _SOON
    news.agenda = bool(
        news.agenda
        or (effects.resolutions and batch.chains.has_released)
        # Whichever of a message and its subscription commits last finds the other.
        or batch.rows[messages.KEEP]
        or any(row.key is not None for row in effects.subscriptions)
        or any(row.due_at <= soon for row in effects.timers)
        or any(row.wake_at and row.wake_at <= soon for row in effects.steps)
    )
    return news


def _keep_or_free_key(batch: Batch, case: Case) -> None:
    if case.business_key is None or case.process.unique_key == "no":
        return
    is_new = case.id in batch.started
    if is_new == holds_key(case):
        row = cases.KeyRow(case.business_key, case.process.key, case.id)
        batch.rows[cases.TAKE_KEYS if is_new else cases.FREE_KEYS].append(row)
