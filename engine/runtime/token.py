"""A token: SpiffWorkflow's task, with scoped variables in place of a copy for each branch."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeVar
from zoneinfo import ZoneInfo

from SpiffWorkflow import TaskState
from SpiffWorkflow.task import Task

from amends.engine.runtime import loop_items
from amends.engine.runtime.effects import UndoRow
from amends.engine.runtime.values import Values, admit
from amends.engine.runtime.work import Deadline, Delivery, Incident, Stage, Work

if TYPE_CHECKING:
    from amends.engine.expressions.python.library import People
    from amends.engine.runtime.case import Case
    from amends.engine.runtime.specs.element import Element, Flow

W = TypeVar("W", bound=Work)

OVER = TaskState.COMPLETED | TaskState.CANCELLED
"""ERROR is not among them. SpiffWorkflow takes it as final; here it is an open incident."""
_KEPT_AFTER_A_RUN = OVER | TaskState.ERROR | TaskState.READY

_ENTER = Stage.ENTER
_NUMBER_BITS = 32
_NUMBER_MASK = (1 << _NUMBER_BITS) - 1


def make_token_id(part: int, number: int) -> int:
    """An id includes the part (the row) that the token is saved in, so the id alone can load it."""
    return part << _NUMBER_BITS | number


def part_of(token_id: int) -> int:
    return token_id >> _NUMBER_BITS


def number_of(token_id: int) -> int:
    """Counts a case's tokens from 1, in the order of their creation. Whole ids do not sort so."""
    return token_id & _NUMBER_MASK


class RowKind:
    """The bits of `Token.row_kinds`. They are saved with the case, so they must not change.

    They are plain ints, as `IntFlag` arithmetic is too slow to do for every token.
    """

    STEP, TIMER, SUBSCRIPTION, CANDIDATES, REMINDER = 1, 2, 4, 8, 16


class Token(Task):
    """One position in a running case. Also the `Context` of its element's expressions.

    Its life cycle is its `TaskState`: FUTURE until it is queued, READY in the queue, then WAITING
    for an event or STARTED with work under way, ERROR at an incident, and COMPLETED or CANCELLED.
    """

    id: int
    task_spec: Element
    data: Values
    """Its local variables."""

    _state: int
    # Slots are read faster than defaults on the class. The stock attributes stay in a dict.
    __slots__ = """
        case deadline exits failed has_records has_room_until holder hooks_begun inbox incident
        interrupted outputs_so_far owner part results row_kinds since stage undo_plan via work
    """.split()  # noqa: SIM905

    def __init__(
        self, workflow: Any, spec: Element, owner: Token | None, token_id: int, since: datetime
    ) -> None:
        parent = owner if owner is not None and owner.workflow is workflow else None
        super().__init__(workflow, spec, parent, TaskState.FUTURE, token_id)
        self._children: dict[int, Token] = {}
        self.case: Case = workflow.top_workflow
        self.owner = owner
        """Its parent; for the root of a subworkflow, the token that runs the subworkflow."""
        if owner is not None:
            self.holder: Token = owner
            """`owner`, for where it cannot be None: the root of a case has no `holder`."""
        self.part = token_id >> _NUMBER_BITS
        self.since = since
        self.stage = _ENTER
        """Where its next run goes on. READY and ERROR do not say how far a token has come."""
        self.work: Work | None = None
        """What its element remembers while it waits. None until the element has begun."""
        self.via: str | None = None
        """The flow it came by, at a join."""
        self.results: Values | None = None
        """The variables that the step has written, kept only if it has an undo handler.

        On the root of a called process: the names that it has set or deleted, if its caller asks.
        """
        self.has_records = False
        self.hooks_begun = 0
        """How many of its element's `before` steps have begun, and later of its `after` steps."""
        self.deadline: Deadline | None = None
        self.incident: Incident | None = None
        self.inbox: tuple[Delivery, ...] = ()
        self.row_kinds = 0
        """A `RowKind` bit for each kind of row it has, so that a save knows which to delete."""
        self.failed = False
        self.interrupted = False
        """On a scope root: the scope was interrupted, so no more of its listeners may start."""
        self.has_room_until = 0
        """The branches are not counted, which is slow, until `case.token_count` passes this."""
        self.exits: Sequence[Flow] = ()
        self.outputs_so_far: list[Any] | None = None
        """On a loop, what its instances have given. Gathered again after a reload."""
        self.undo_plan: list[UndoRow] | None = None
        """The records that an undo has yet to take, next one last. Made anew after a reload."""

    def _child_added_notify(self, child: Token) -> None:
        self._children[child.id] = child

    def _set_state(self, value: int) -> None:
        # The stock method builds a log record on every change, whether or not anyone listens.
        if value == TaskState.STARTED:
            # The stock `run` says this of any task that is not done, even one that woke itself.
            if not self._state & _KEPT_AFTER_A_RUN:
                self._state = self.task_spec.state_at_rest
        elif not self._state & OVER:
            self._state = value

    @property
    def alive(self) -> bool:
        return not self._state & OVER

    def take_state(self, *, is_queued: bool = False) -> None:
        """Set the state of a token that was loaded or rebuilt, or whose incident has closed."""
        if self.incident is not None:
            self._state = TaskState.ERROR
        elif is_queued:
            self._state = TaskState.READY
        elif not (self.stage or self.hooks_begun):  # It has yet to enter.
            self._state = TaskState.FUTURE
        else:
            self._state = self.task_spec.state_at_rest

    def start_waiting(self) -> None:
        """For a token that begins without being run."""
        self.stage = Stage.WAIT
        self._set_state(TaskState.STARTED)

    def cancel(self) -> None:
        if self._state == TaskState.ERROR:
            self._state = TaskState.STARTED  # The stock method would take it to be over already.
        super().cancel()

    def _drop_children(self, force: bool = False) -> None:
        if self._children or self.task_spec.runs_a_scope or self.task_spec.has_parts(self):
            for token in self.descendants():
                token.cancel()

    def work_as(self, kind: type[W]) -> W:
        """`work`, where it must be of this kind. Where it may not be, test it with `isinstance`."""
        work = self.work
        assert isinstance(work, kind)
        return work

    @property
    def loaded_children(self) -> Mapping[int, Token]:
        return self._children

    def below(self) -> list[Token]:
        """The tokens that it owns directly. Loads those that are saved in rows of their own."""
        if self.task_spec.has_parts(self):
            self.case.load_parts_of(self)
        scope = self.case.subprocesses.get(self.id)
        children = [self._children[child] for child in sorted(self._children)]
        return [*children, scope.task_tree] if scope else children

    def descendants(self) -> list[Token]:
        """Innermost first. Not recursive, as called processes can nest past Python's limit."""
        found, pending = [], self.below()
        while pending:
            found.append(pending.pop())
            pending += found[-1].below()
        return found[::-1]

    def upwards(self) -> Iterator[Token]:
        token: Token | None = self
        while token is not None:
            yield token
            token = token.owner

    def touch(self) -> None:
        """Mark the token as changed. A change that is not marked may never be saved."""
        self.case.touched[self.id] = self
        self.case.changes += 1

    def wake(self) -> None:
        """Queue it to run next, unless it is queued already."""
        if not self._state & _KEPT_AFTER_A_RUN:
            self._ready()
        elif self._state == TaskState.ERROR and self.join_queue():
            self.task_spec._on_ready(self)

    def join_queue(self) -> bool:
        """Make it READY, and say whether it still needs a place in the queue.

        One with an incident stays ERROR, but gets its place: the incident may close by its turn.
        """
        if self._state == TaskState.ERROR:
            return self.id not in self.case.queue
        is_new = not self._state & _KEPT_AFTER_A_RUN
        self._set_state(TaskState.READY)
        return is_new

    def deliver(self, delivery: Delivery) -> None:
        self.inbox += (delivery,)
        self.touch()
        self.case.enqueue_last(self)

    def interject(self, *deliveries: Delivery) -> None:
        """Like `deliver`, but the token runs before any that is already queued."""
        self.inbox += deliveries
        self.touch()
        self.case.interjections.append(self)

    def tighten_deadline(self, deadline: Deadline) -> None:
        if self.deadline is None or deadline.due_at < self.deadline.due_at:
            self.deadline = deadline
            self.touch()

    @property
    def business_key(self) -> str | None:
        return self.case.business_key

    @property
    def case_id(self) -> str:
        return self.case.id

    @property
    def process_key(self) -> str:
        return self.case.process.key

    @property
    def people(self) -> People | None:
        return self.case.people

    @property
    def instant(self) -> datetime:
        return self.case.host.now

    @property
    def now(self) -> datetime:
        """For expressions: in the process's zone, like the timers that they may feed."""
        place = self.case.host.place(self.task_spec.process.zone, None)
        return self.instant.astimezone(ZoneInfo(place.zone))

    def scopes(self) -> Iterator[Token]:
        """The tokens whose variables it sees, nearest first."""
        token: Token | None = self
        while token is not None:
            yield token
            token = token.task_spec.outer_of(token)

    def visible(self) -> Values:
        merged: Values = {}
        token: Token | None = self
        while token is not None:
            if token.data:
                merged = token.data | merged
            token = token.task_spec.outer_of(token)
        loop_items.remove_from(merged)
        return merged

    def names(self) -> list[str]:
        return list(self.visible())

    def lookup(self, name: str) -> Any:
        for token in self.scopes():
            if name in token.data:
                return self.case.read(token.data[name])
            if (
                name == token.task_spec.derived_variable
                and token.work
                and token.stage is Stage.WAIT
            ):
                return token.task_spec.derive(token)
        raise KeyError(name)

    def assign(self, name: str, value: Any) -> None:
        self.store({name: admit(name, value)})

    def assign_local(self, name: str, value: Any) -> None:
        """As in Camunda 7, a plain step has no variables of its own: they are its scope's."""
        token, spec = self, self.task_spec
        if spec.is_hook:
            return self.holder.assign_local(name, value)
        has_own = spec.is_scope_root or spec.input_parameters or spec.output_parameters
        if not (has_own or spec.runs_a_scope) and self.holder.task_spec.is_scope_root:
            token = self.holder
        if token.task_spec.is_scope_root and not token.task_spec.holds_process_variables:
            token = token.holder  # The subprocess's output mappings are to see them.
        return token.set_own(name, admit(name, value))

    def unassign(self, name: str) -> None:
        holder = next(
            (e for e in self.scopes() if name in e.data or e.task_spec.keeps_writes), self
        )
        if name in holder.data:
            # A loop collects an instance's output by its name, so that must stay.
            holder.set_own(name, None)
            if name != holder.task_spec.collected_output:
                del holder.data[name]

    def store(self, values: Values, *, past_own: bool = False) -> None:
        """Write each value to the nearest scope that has its name, or else to the process."""
        for name, value in values.items():
            token: Token | None = self
            while token is not None:
                spec = token.task_spec
                if token.results is not None:
                    token.results[name] = value
                    token.touch()
                if spec.keeps_writes or (name in token.data and not (past_own and token is self)):
                    token.set_own(name, value)
                    if not spec.is_overlay:
                        break
                token = spec.outer_of(token)

    def set_own(self, name: str, value: Any) -> None:
        self.case.note_write(self, name)
        self.data[name] = value
        if self.results is not None and self.task_spec.is_scope_root:
            self.results[name] = None
        self.touch()
