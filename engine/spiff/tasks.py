"""A token, as a program that was written for SpiffWorkflow expects to see it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from SpiffWorkflow import TaskState
from SpiffWorkflow.task import Task

from amends.engine.runtime.projection import waiting_kind
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.listeners import Listener
from amends.engine.runtime.token import Token
from amends.engine.runtime.values import Values, admit_all
from amends.engine.runtime.work import JobWork
from amends.engine.spiff.refusals import NotSupported, refused
from amends.engine.spiff.task_data import TaskData

if TYPE_CHECKING:
    from amends.engine.spiff.workflow import AmendsWorkflow


class AmendsTask(Task):
    """A token keeps only its own variables, and runs its element. This shows all that the step
    sees, and its `run` does what a worker or a person would do on the server."""

    workflow: AmendsWorkflow
    _state: int
    _is_made = False

    def __init__(self, workflow: AmendsWorkflow, token: Token) -> None:
        self.token = token
        self._data = TaskData()
        self._shown_at: object = None
        super().__init__(workflow, _spec_of(token), None, token.state, token.id)
        self.last_state_change = token.since.timestamp()
        self._is_made = True

    @property
    def data(self) -> dict[str, Any]:
        if self._shown_at is not self.workflow.moment:
            read = self.token.case.read
            self._data.show({name: read(value) for name, value in self.token.visible().items()})
            self._shown_at = self.workflow.moment
            if not self.token.task_spec.manual and self.token.alive:
                self.workflow.handed_out[self] = None
        return self._data

    @data.setter
    def data(self, values: Mapping[str, Any]) -> None:
        if self._is_made:  # The stock constructor assigns an empty dict.
            if removed := sorted(self.data.keys() - values.keys()):
                raise NotSupported(f"removing the variable '{removed[0]}'", "use set_data")
            self._data.update(values)

    @property
    def topic(self) -> str | None:
        """Which service a service task is for."""
        work = self.token.work
        return work.topic if isinstance(work, JobWork) else None

    @property
    def incident(self) -> str | None:
        """Why it is in the state ERROR."""
        return self.workflow.causes.get(self.id) if self.token.incident else None

    def entered(self) -> Values:
        """What the program has written to `data`, and the case has yet to take."""
        return admit_all(self._data.entered())

    def forget_entered(self) -> None:
        self._data.forget_entered()
        self._shown_at = None

    def follow_token(self) -> None:
        token, state = self.token, self.token.state
        if state == TaskState.STARTED and is_open_work(token):
            state = TaskState.READY  # For the program to run, although not for the engine.
        if state != self._state:
            self._state, self.last_state_change = state, token.instant.timestamp()

    def run(self) -> bool | None:
        """Complete it with what was written to `data`. One in ERROR is tried again."""
        self.workflow.run_task(self)
        return True if self.has_state(TaskState.COMPLETED) else None

    complete = run

    def throw_error(self, code: str, message: str = "") -> None:
        """End it in a business error, which takes the model's error path."""
        self.workflow.run_task(self, (code, message))

    def find_ancestor(self, spec_name: str) -> Task:
        if (found := super().find_ancestor(spec_name)) is None:
            raise NotSupported("looking for an earlier task", "it keeps no finished ones")
        return found

    cancel = refused("cancelling one task", "cancel the workflow, or draw a boundary event")
    error = refused("Task.error", "call throw_error with a code that the model catches")
    trigger = refused("Task.trigger", "no BPMN element takes one; use send_event")
    reset_branch = refused("going back to a task", "finished steps are undone, never done again")
    state = Task.state.setter(refused("setting a task's state", "run the task, or send its event"))


def is_open_work(token: Token) -> bool:
    return token.task_spec.manual and token.alive and waiting_kind(token) is not None


def _spec_of(token: Token) -> Element:
    spec = token.task_spec
    return spec.event if isinstance(spec, Listener) else spec
