"""A case: a BpmnWorkflow that holds live tokens only, and runs them from a queue."""

from __future__ import annotations

from collections import deque
from datetime import datetime
from typing import TYPE_CHECKING, Any

from SpiffWorkflow import TaskState
from SpiffWorkflow.bpmn.util.subworkflow import BpmnSubWorkflow
from SpiffWorkflow.bpmn.workflow import BpmnWorkflow

from amends.client.values import decode, encode
from amends.engine.expressions.python.library import People
from amends.engine.runtime import chains, runaways, state
from amends.engine.runtime.effects import Happened, HistoryRow, ValueRow
from amends.engine.runtime.host import Host
from amends.engine.runtime.incidents import open_incident
from amends.engine.runtime.ledger import Ledger
from amends.engine.runtime.process import Process
from amends.engine.runtime.renamings import Renaming
from amends.engine.runtime.search import KEY
from amends.engine.runtime.token import Token, make_token_id, number_of, part_of
from amends.engine.runtime.values import LargeValue, Packed, Types, Values
from amends.engine.runtime.watchers import ANY_VARIABLE, variable_topic, watching
from amends.engine.runtime.work import FAULTS, CaseState, Chain, Fault, IncidentKind, Stage

if TYPE_CHECKING:
    from amends.engine.runtime.specs.element import Element

_RUNS_PER_TURN = 2_000


class NoScriptEngine:
    """Takes the place of SpiffWorkflow's engine, which would hand a model to `eval`."""


class Scope(BpmnSubWorkflow):
    """A running subprocess or called process."""

    def __init__(self, spec: Any, owner: Token) -> None:
        super().__init__(spec, owner.id, owner.case, deserializing=True)
        # One index for the whole case, so that no look-up searches the subworkflows.
        self.tasks = owner.case.tasks


class Case(BpmnWorkflow):
    # A dict of this many attributes is slow. Those of the stock class stay in one.
    __slots__ = """
        armed business_key chain changes correlations ended_at entry_count has_run_away has_shelf
        has_turn_pending heard host id interjections is_due_again ledger loaded_bytes offered parts
        people performers points_of_no_return process queue recursions remnants renamings revision
        search_written started_at state steps_without_waiting stored_values token_count
        tokens_at_join touched types watchers written
    """.split()  # noqa: SIM905

    tasks: dict[int, Token]
    task_tree: Token
    subprocesses: dict[int, Scope]

    def __init__(
        self,
        case_id: str,
        process: Process,
        business_key: str | None,
        started_at: datetime,
        host: Host,
    ) -> None:
        super().__init__(process.spec, script_engine=NoScriptEngine(), deserializing=True)
        self.id = case_id
        self.process = process
        self.business_key = business_key
        self.started_at = started_at
        self.host = host
        self.state = CaseState.ACTIVE
        self.ended_at: datetime | None = None
        self.revision = 0

        self.token_count = 0
        self.entry_count = 0
        """One counter numbers history entries, incidents and undo records, so they compare."""
        self.steps_without_waiting = 0
        self.is_due_again = False
        """True if a new timer is already due. A loop through it then counts as never waiting."""
        self.queue: deque[int] = deque()
        """The order of the READY tokens. The last runs first: a branch goes on until it waits."""
        self.watchers: dict[int, list[str]] = {}
        """By token id, the topics (see `watchers`) that it or a token below it listens for."""
        self.performers: dict[str, list[str]] = {}
        self.people: People | None = None
        self.correlations: dict[str, str] = {}
        """By correlation property, the value in the last message that it sent or took."""
        self.points_of_no_return: list[str] = []
        self.renamings: list[Renaming] = []
        self.has_turn_pending = False
        self.types: Types = {}
        """It is replaced, never changed in place: the snapshots of jobs share it."""
        self.heard: int | None = None
        """While it acts on something that came a while ago: the id of the signal before that."""
        self.chain: Chain | None = None
        self.tokens_at_join = 0
        """`token_count` when another case's throw last arrived. It is not saved."""
        self.has_shelf = False
        self.has_run_away = False
        """True while it has the incident of `runaways`."""
        self.recursions = 0
        """The open calls that a process has made from inside a call of itself."""

        self.ledger = Ledger(self)
        self.parts: dict[int, dict[int, Token]] = {0: {}}
        """The loaded tokens, by the part that they are saved in. Part 0 is the case's own row."""
        self.touched: dict[int, Token] = {}
        self.changes = 0
        self.written: dict[int, dict[str, bool]] = {}
        """By token, the variables written since conditions were checked; True if newly created."""
        self.search_written: dict[str, Any] = {}
        """The indexed variables, and the key, that have changed: each with its saved value."""
        self.interjections: list[Token] = []
        self.offered: list[Token] = []
        """Jobs that have become available since the last save."""
        self.remnants: dict[int, bool] = {}
        """Those that may have settled since the last save. True if it came from the shelf."""
        self.armed: list[Token] = []
        """Tokens that have begun to wait for a message, a signal or a time since the last save."""
        self.loaded_bytes = 0
        self.stored_values: set[str] = set()
        """The digests of those that it has read, so that a copy is not sent to be stored again."""

    def mark_saved(self) -> None:
        self.touched.clear()
        self.search_written.clear()
        self.offered.clear()
        self.armed.clear()
        self.is_due_again = False
        self.ledger.mark_saved()
        self.changes = 0

    def discard(self) -> None:
        """Break the case's reference cycles, so that it is freed without the garbage collector."""
        for token in self.tasks.values():
            token._children.clear()
        self.subprocesses.clear()
        self.__dict__.clear()
        del self.ledger, self.parts, self.touched, self.interjections, self.offered, self.armed

    def spawn(self, owner: Token | None, spec: Element, *, apart: bool = False) -> Token:
        """Create a token that has not yet run. One that is `apart` is saved in a row of its own."""
        self.token_count += 1
        part = self.token_count if apart else owner.part if owner else 0
        token = self.place(owner, spec, make_token_id(part, self.token_count), self.host.now)
        token.touch()
        return token

    def place(self, owner: Token | None, spec: Element, token_id: int, since: datetime) -> Token:
        workflow: Any = self if owner is None else owner.workflow
        if spec.is_scope_root and owner is not None:
            workflow = self.subprocesses[owner.id] = Scope(spec.scope, owner)
        token = Token(workflow, spec, owner, token_id, since)
        if spec.is_scope_root:
            workflow.task_tree = token
        if owner is not None and owner.owner is None:
            token.part = 0  # A job that is left in doubt keeps its id when it moves to the root.
        self.parts.setdefault(token.part, {})[token_id] = token
        return token

    def remove(self, token: Token) -> None:
        token._set_state(TaskState.COMPLETED)
        token.touch()
        del self.tasks[token.id], self.parts[token.part][token.id]
        self.watchers.pop(token.id, None)
        if token.task_spec.is_scope_root:
            del self.subprocesses[token.holder.id]
            if self.recursions and runaways.is_recursive_call(token.holder):
                self.recursions -= 1
        else:
            del token.holder._children[token.id]

    def token(self, token_id: int) -> Token | None:
        """A live token, whose part is loaded if need be."""
        if token_id not in self.tasks and (part := part_of(token_id)) not in self.parts:
            row = self.host.part(self.id, part)
            if row is not None:
                state.restore_part(self, row)
        return self.tasks.get(token_id)

    def has_had(self, token_id: int) -> bool:
        number = number_of(token_id)
        return 0 < number <= self.token_count and 0 <= part_of(token_id) <= number

    def load_parts_of(self, owner: Token) -> None:
        for row in self.host.parts_of(self.id, owner.id):
            if row.part not in self.parts:
                state.restore_part(self, row)

    def all_tokens(self) -> list[Token]:
        tokens = [self.task_tree]
        for token in tokens:
            tokens.extend(token.below())
        return tokens

    def enqueue_last(self, token: Token) -> None:
        """Queue behind all others, so that outside events run in the order they arrived."""
        if token.join_queue():
            self.queue.appendleft(token.id)

    def run(self) -> None:
        """Run until every token waits, or until it is the other cases' turn."""
        if self.state is CaseState.SUSPENDED:
            self.take_in_interjections()
            self.heard = None
            return
        if self.chain is not None and self.heard is None and self.queue:
            chains.note_wait(self)
        self._take_turn()
        self.heard = self.last_heard() if self.queue else None

    def last_heard(self) -> int:
        """A wait that begins now hears only the signals after this id."""
        return self.host.newest_signal() if self.heard is None else self.heard

    def act_on(self, heard: int, chain: Chain | None) -> None:
        """Until it waits again, the case runs as it would have when this arrival came."""
        self.heard = max(heard, self.heard or 0)
        chains.join(self, chain)

    def _take_turn(self) -> None:
        for runs in range(_RUNS_PER_TURN):
            if self.written or self.interjections:
                self.take_in_interjections()
            if not self.queue:
                if not self.is_due_again:
                    self.steps_without_waiting = 0
                return
            if self.host.should_yield(runs):
                return
            # It is found before it is taken out: a token is loaded as READY only if it is queued.
            token = self.tasks.get(self.queue[-1]) or self.token(self.queue[-1])
            self.queue.pop()
            self.changes += 1
            if token is not None and token._state == TaskState.READY:
                token._state = TaskState.STARTED
                self.run_token(token)
        self.take_in_interjections()

    def run_token(self, token: Token) -> None:
        if token._state == TaskState.ERROR:
            return
        try:
            if token.stage is Stage.ENTER:
                self.steps_without_waiting += 1
                if (
                    self.steps_without_waiting > runaways.MAX_STEPS_WITHOUT_WAITING
                    or len(self.tasks) > runaways.MAX_BRANCHES
                    or token.task_spec.calls_a_process
                ) and runaways.stands_still(token):
                    token.take_state()
                    return
            token.touch()
            token.run()
        except FAULTS as fault:
            self.stop_at(token, fault)

    def time_is_up(self, token: Token) -> None:
        try:
            token.task_spec.time_is_up(token)
        except FAULTS as fault:
            self.stop_at(token, fault)

    def stop_at(self, token: Token, fault: Exception) -> None:
        kind = fault.kind if isinstance(fault, Fault) else IncidentKind.MODEL_FAULT
        open_incident(token, kind, str(fault))

    def take_in_interjections(self) -> None:
        """Put first in the queue the listeners for a true condition or the case's own signal."""
        written, self.written = self.written, {}
        told: dict[Token, None] = {}
        for holder, names in written.items():
            if holder in self.tasks:
                topics = [ANY_VARIABLE, *map(variable_topic, names)]
                told |= dict.fromkeys(watching(self, topics, self.tasks[holder]))
        for token in told:
            seen: dict[str, bool] = {}
            for scope in token.scopes():
                seen |= written.get(scope.id, {})
            try:
                token.task_spec.variables_written(token, seen)
            except FAULTS as fault:
                self.stop_at(token, fault)
        for token in reversed(self.interjections):
            token.join_queue()
            self.queue.append(token.id)
        self.interjections.clear()

    def note_write(self, token: Token, name: str) -> None:
        # Only a waiting token can have listeners inside it.
        if self.watchers and token.stage is Stage.WAIT:
            self.written.setdefault(token.id, {}).setdefault(name, name not in token.data)
        if token is self.task_tree and name in self.process.search:
            self.search_written.setdefault(name, token.data.get(name))

    def index_again(self) -> None:
        """The next save writes all that the search needs. The caller removes the old rows."""
        indexed = [name for name in self.process.search if name in self.task_tree.data]
        self.search_written = dict.fromkeys([KEY, *indexed])

    def end(self, final_state: CaseState, happened: Happened, **details: Any) -> None:
        self.state = final_state
        self.ended_at = self.host.now
        self.completed = True
        self.note(happened, **details)

    def next_entry(self) -> int:
        self.entry_count += 1
        self.changes += 1
        return self.entry_count

    def note(
        self,
        happened: Happened,
        token: Token | None = None,
        *,
        by: str | None = None,
        variables: Values | None = None,
        **details: Any,
    ) -> HistoryRow:
        """Add an entry to the history."""
        row = HistoryRow(
            self.id, self.next_entry(), self.host.now, happened, self.process.version_id, actor=by
        )
        if token is not None:
            spec = token.task_spec
            row.version_id, row.element = spec.process.version_id, spec.bpmn_id
            row.step, row.since = token.id, token.since
        if variables:
            details["variables"] = self.pack(variables)
        if details and (given := {name: v for name, v in details.items() if v is not None}):
            row.details = encode(given).decode()
        self.host.effects.history.append(row)
        return row

    def read(self, value: Any) -> Any:
        if type(value) is not LargeValue:
            return value
        if value.value is None:
            content = self.host.large_value(self.id, value.digest)
            self.loaded_bytes += len(content)
            value.value = decode(content)
            self.stored_values.add(value.digest)
        return value.value

    def pack(self, values: Values) -> Packed:
        """Serializable values. Large ones are stored the first time that something keeps them."""
        if LargeValue not in map(type, values.values()):
            return Packed(values.copy())
        packed = Packed()
        for name, value in values.items():
            if type(value) is not LargeValue:
                packed.small[name] = value
                continue
            packed.large[name] = value.digest
            if value.unsaved is not None:
                if value.digest not in self.stored_values:
                    self.host.effects.values.append(ValueRow(self.id, value.digest, value.unsaved))
                self.loaded_bytes += len(value.unsaved)
                value.unsaved = None
        return packed
