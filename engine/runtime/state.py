"""The serialized workflow: live tokens only, restored onto the cached spec."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from typing import TYPE_CHECKING

import msgspec
from SpiffWorkflow import TaskState

from amends.client.values import encode
from amends.engine.expressions.python.library import People
from amends.engine.runtime.effects import PartRow
from amends.engine.runtime.renamings import Renaming
from amends.engine.runtime.token import Token
from amends.engine.runtime.values import Packed, Types
from amends.engine.runtime.work import Chain, Deadline, Delivery, Incident, Saved, Stage, Work

if TYPE_CHECKING:
    from amends.engine.runtime.case import Case

FORMAT = 1


class UnknownFormat(Exception):
    """A newer release has saved this case."""


class SavedToken(Saved):
    id: int
    at: str
    since: datetime
    owner: int = 0
    version: int = 0
    """The id of the token's version, or 0 if that is the case's own."""
    stage: Stage = Stage.WAIT
    data: Packed | None = None
    results: Packed | None = None
    work: Work | None = None
    via: str | None = None
    has_records: bool = False
    deadline: Deadline | None = None
    incident: Incident | None = None
    inbox: tuple[Delivery, ...] = ()
    rows: int = 0
    hooks_begun: int = 0


class Header(msgspec.Struct):
    format: int


class SavedCase(Header, omit_defaults=True):
    token_count: int
    entry_count: int
    tokens: list[SavedToken]
    queue: list[int] = []
    steps_without_waiting: int = 0
    has_turn_pending: bool = False
    watchers: dict[int, list[str]] = {}
    performers: dict[str, list[str]] = {}
    points_of_no_return: list[str] = []
    renamings: list[Renaming] = []
    types: Types = {}
    may_have_records: bool = True
    heard: int | None = None
    chain: Chain | None = None
    has_shelf: bool = False
    has_run_away: bool = False
    recursions: int = 0
    people: People | None = None
    correlations: dict[str, str] = {}


_read_header = msgspec.json.Decoder(Header).decode
_read_case = msgspec.json.Decoder(SavedCase, float_hook=Decimal).decode
_read_part = msgspec.json.Decoder(list[SavedToken], float_hook=Decimal).decode


def serialize(case: Case) -> bytes:
    return encode(
        SavedCase(
            FORMAT,
            case.token_count,
            case.entry_count,
            _saved_tokens(case, case.parts[0].values()),
            list(case.queue),
            case.steps_without_waiting,
            case.has_turn_pending,
            case.watchers,
            case.performers,
            case.points_of_no_return,
            case.renamings,
            case.types,
            case.ledger.may_have_records,
            case.heard,
            None if case.ended_at else case.chain,
            case.has_shelf,
            case.has_run_away,
            case.recursions,
            case.people,
            case.correlations,
        )
    )


def serialize_part(case: Case, part: int) -> PartRow:
    tokens = _saved_tokens(case, case.parts[part].values())
    return PartRow(case.id, part, tokens[0].owner, encode(tokens))


def serialize_alone(token: Token, part: int) -> PartRow:
    """It names its version, since a migration of the case does not reach it."""
    [saved] = _saved_tokens(token.case, [token])
    saved.version = token.task_spec.process.version_id
    return PartRow(token.case.id, part, saved.owner, encode([saved]))


def restore(case: Case, workflow: bytes) -> None:
    found = _read_header(workflow).format
    if found != FORMAT:
        raise UnknownFormat(
            f"Case {case.id} is saved in format {found}, and this release reads format {FORMAT}."
            " It needs a newer release of Amends."
        )
    saved = _read_case(workflow)
    case.token_count, case.entry_count = saved.token_count, saved.entry_count
    case.queue.extend(saved.queue)
    case.steps_without_waiting = saved.steps_without_waiting
    case.has_turn_pending = saved.has_turn_pending
    case.watchers.update(saved.watchers)
    case.performers = saved.performers
    case.points_of_no_return = saved.points_of_no_return
    case.renamings, case.types = saved.renamings, saved.types
    case.heard, case.chain = saved.heard, saved.chain
    case.has_shelf = saved.has_shelf
    case.has_run_away, case.recursions = saved.has_run_away, saved.recursions
    case.people, case.correlations = saved.people, saved.correlations
    if not saved.may_have_records:
        case.ledger.begin()
    _restore_tokens(case, saved.tokens)


def restore_part(case: Case, row: PartRow) -> None:
    # Its owner is gone if the part was interrupted earlier in this same commit.
    if case.token(row.owner) is not None:
        _restore_tokens(case, _read_part(row.tokens))


def _saved_tokens(case: Case, tokens: Iterable[Token]) -> list[SavedToken]:
    return [
        SavedToken(
            id=token.id,
            at=token.task_spec.name,
            since=token.since,
            owner=token.owner.id if token.owner else 0,
            version=0
            if (process := token.task_spec.process) is case.process
            else process.version_id,
            stage=token.stage,
            data=case.pack(token.data) if token.data else None,
            results=None if token.results is None else case.pack(token.results),
            work=token.work,
            via=token.via,
            has_records=token.has_records,
            deadline=token.deadline,
            incident=token.incident,
            inbox=token.inbox,
            rows=token.row_kinds,
            hooks_begun=token.hooks_begun,
        )
        for token in tokens
    ]


def _restore_tokens(case: Case, saved_tokens: list[SavedToken]) -> None:
    queued = set(case.queue)
    for saved in saved_tokens:
        process = case.host.version(saved.version) if saved.version else case.process
        owner = case.tasks[saved.owner] if saved.owner else None
        token = case.place(owner, process.elements[saved.at], saved.id, saved.since)
        token.stage, token.work, token.via = saved.stage, saved.work, saved.via
        token.data = saved.data.unpack() if saved.data else {}
        token.results = saved.results.unpack() if saved.results else None
        token.has_records, token.deadline = saved.has_records, saved.deadline
        token.incident, token.inbox, token.row_kinds = saved.incident, saved.inbox, saved.rows
        token.queued, token.hooks_begun = saved.id in queued, saved.hooks_begun
        token._set_state(
            TaskState.ERROR
            if token.incident
            else TaskState.READY
            if token.queued
            else TaskState.STARTED
        )
