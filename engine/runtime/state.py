"""The serialized workflow: SpiffWorkflow's serializer, with converters for live tokens only.

The stock converters save the spec and every finished task with each case. These save neither, and
restore onto the cached spec.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from datetime import datetime
from decimal import Decimal
from functools import cache
from typing import TYPE_CHECKING, Any

import msgspec
from SpiffWorkflow.bpmn.serializer import BpmnWorkflowSerializer
from SpiffWorkflow.bpmn.serializer.helpers.bpmn_converter import BpmnConverter
from SpiffWorkflow.bpmn.serializer.helpers.dictionary import DictionaryConverter

from amends.client.values import encode
from amends.engine.expressions.python.library import People
from amends.engine.runtime.effects import PartRow
from amends.engine.runtime.formats import FORMATS, NEWEST
from amends.engine.runtime.renamings import Renaming
from amends.engine.runtime.token import Token
from amends.engine.runtime.values import Packed, Types
from amends.engine.runtime.work import Chain, Deadline, Delivery, Incident, Saved, Stage, Work

if TYPE_CHECKING:
    from amends.engine.runtime.case import Case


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


class Registry(DictionaryConverter):
    """Its converters give typed structs, not dicts, so no `typename` is saved or looked for.

    That keeps the text short, and lets a variable have a key of that name.
    """

    def register(self, cls: type, to_dict: Any, from_dict: Any, typename: str) -> None:
        self.typenames[cls] = typename
        self.convert_to_dict[typename], self.convert_from_dict[typename] = to_dict, from_dict

    def convert(self, obj: Any) -> Any:
        return self.convert_to_dict[self.typenames[type(obj)]](obj)

    def restore(self, val: Any, **kwargs: Any) -> Any:
        return self.convert_from_dict[type(val).__name__](val, **kwargs)


class Converter(BpmnConverter):
    saved_as: type

    def __init__(self, target_class: type, registry: Registry) -> None:
        super().__init__(target_class, registry, self.saved_as.__name__)


class TokenConverter(Converter):
    saved_as = SavedToken

    def to_dict(self, token: Token) -> SavedToken:
        case, process = token.case, token.task_spec.process
        return SavedToken(  # In the order of its fields, which is faster than by name.
            token.id,
            token.task_spec.name,
            token.since,
            token.owner.id if token.owner else 0,
            0 if process is case.process else process.version_id,
            token.stage,
            case.pack(token.data) if token.data else None,
            None if token.results is None else case.pack(token.results),
            token.work,
            token.via,
            token.has_records,
            token.deadline,
            token.incident,
            token.inbox,
            token.row_kinds,
            token.hooks_begun,
        )

    def from_dict(self, saved: SavedToken, case: Case, queued: Collection[int]) -> Token:
        process = case.host.version(saved.version) if saved.version else case.process
        owner = case.tasks[saved.owner] if saved.owner else None
        token = case.place(owner, process.elements[saved.at], saved.id, saved.since)
        token.stage, token.work, token.via = saved.stage, saved.work, saved.via
        token.data = saved.data.unpack() if saved.data else {}
        token.results = saved.results.unpack() if saved.results else None
        token.has_records, token.deadline = saved.has_records, saved.deadline
        token.incident, token.inbox, token.row_kinds = saved.incident, saved.inbox, saved.rows
        token.hooks_begun = saved.hooks_begun
        token.take_state(is_queued=saved.id in queued)
        return token


class CaseConverter(Converter):
    saved_as = SavedCase

    def to_dict(self, case: Case) -> SavedCase:
        return SavedCase(
            case.host.effects.case_format,
            case.token_count,
            case.entry_count,
            list(map(self.registry.convert, case.parts[0].values())),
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

    def from_dict(self, saved: SavedCase, case: Case) -> Case:
        """Fills a case that has no tokens yet. What its row says of it is not saved here."""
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
        restore_tokens(self.registry, case, saved.tokens)
        return case


def restore_tokens(registry: Registry, case: Case, tokens: Iterable[SavedToken]) -> None:
    queued, restore_token = set(case.queue), registry.convert_from_dict[SavedToken.__name__]
    for saved in tokens:
        restore_token(saved, case, queued)


def converters() -> dict[type, type[Converter]]:
    from amends.engine.runtime.case import Case  # A case loads its parts through this module.

    return {Case: CaseConverter, Token: TokenConverter}


@cache
def serializer() -> Any:
    """Threads share it: only the stock methods for JSON text keep state, and they are not used."""
    return BpmnWorkflowSerializer(BpmnWorkflowSerializer.configure(converters(), Registry()))


def serialize(case: Case) -> bytes:
    return encode(serializer().to_dict(case))


def serialize_part(case: Case, part: int) -> PartRow:
    tokens = list(map(serializer().to_dict, case.parts[part].values()))
    return PartRow(case.id, part, tokens[0].owner, encode(tokens))


def serialize_alone(token: Token, part: int) -> PartRow:
    """It names its version, since a migration of the case does not reach it."""
    saved = serializer().to_dict(token)
    saved.version = token.task_spec.process.version_id
    return PartRow(token.case.id, part, saved.owner, encode([saved]))


def restore(case: Case, workflow: bytes) -> None:
    try:
        saved = _read_case(workflow)
    except msgspec.ValidationError:
        _check_format(case, _read_header(workflow).format)  # A newer one need not fit.
        raise
    _check_format(case, saved.format)
    serializer().from_dict(saved, case=case)


def _check_format(case: Case, found: int) -> None:
    if found not in FORMATS:
        raise UnknownFormat(
            f"Case {case.id} is saved in format {found}, and this release reads format {NEWEST}."
            " It needs a newer release of Amends."
        )


def restore_part(case: Case, row: PartRow) -> None:
    # Its owner is gone if the part was interrupted earlier in this same commit.
    if case.token(row.owner) is not None:
        restore_tokens(serializer().registry, case, _read_part(row.tokens))
