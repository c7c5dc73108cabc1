"""An ad-hoc subprocess whose paths have variables of their own, and the job that may steer it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from amends.engine.runtime.specs.ad_hoc import AdHocRoot
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.jobs import JobTask
from amends.engine.runtime.specs.subprocesses import Subprocess
from amends.engine.runtime.values import Values, admit_all
from amends.engine.runtime.work import AdHocWork, Fault, JobWork, Stage

if TYPE_CHECKING:
    from amends.engine.runtime.token import Token

ORDERS = "adHocSubProcess"
"""The result in which the worker says what is to happen next. It is no variable of the case."""


class _Activation(msgspec.Struct, rename="camel", forbid_unknown_fields=True):
    element_id: str
    variables: dict[str, Any] | None = None


class _Orders(msgspec.Struct, rename="camel", forbid_unknown_fields=True):
    activate_elements: list[_Activation] = []
    is_completion_condition_fulfilled: bool = False
    is_cancel_remaining_instances: bool = False


class _Start(NamedTuple):
    path: Element
    variables: Values


class Path(Subprocess):
    """One start of an element, with all that follows it."""

    is_recorded = False
    is_hook = True
    first: Element

    def begin(self, token: Token) -> None:
        if self.collected_output:
            token.data.setdefault(self.collected_output, None)
        self.inside.open(token.case, token, [self.first], {})


class SteeringJob(JobTask):
    is_hook = True

    def take(self, token: Token, results: Values) -> None:
        if not _work(token.holder).is_stale:
            token.set_own(ORDERS, results.get(ORDERS, {}))
            token.store({name: value for name, value in results.items() if name != ORDERS})


class SteeredRoot(AdHocRoot):
    """The worker is asked at the start, and again whenever a path has ended."""

    def child_leaving(self, token: Token, child: Token) -> None:
        if not isinstance(child.task_spec, SteeringJob):
            super().child_leaving(token, child)
        elif not _work(token).is_stale:
            self._read(token, child)

    def resume(self, token: Token) -> None:
        # Until the worker ends it, it stays open for events, even while nothing runs.
        if _work(token).enough:
            super().resume(token)

    def child_ended(self, token: Token, child: Token) -> None:
        work = _work(token)
        token.holder.touch()
        token.wake()
        if isinstance(child.task_spec, SteeringJob) and not work.is_stale:
            self._obey(token, *self._read(token, child))
            if not work.is_due:
                return
        if not work.enough:
            self._ask_again(token)

    def _ask_again(self, root: Token) -> None:
        """A job that is out is not cancelled, which would leave it in doubt. Its answer is."""
        job = self.subprocess.steering
        assert job is not None
        asked = next((e for e in root.loaded_children.values() if e.task_spec is job), None)
        if asked is None:
            _work(root).is_stale = _work(root).is_due = False
            root.case.spawn(root, job).wake()
        elif asked.stage > Stage.WAIT:
            _work(root).is_due = True
        elif isinstance(asked.work, JobWork) and asked.work.unsettled:
            _work(root).is_stale = True

    def _obey(self, root: Token, orders: _Orders, starts: list[_Start]) -> None:
        _work(root).enough = orders.is_completion_condition_fulfilled
        if orders.is_cancel_remaining_instances:
            for child in list(root.loaded_children.values()):
                if child.task_spec.keeps_scope_open(child):
                    child.cancel()
        for path, variables in reversed(starts):
            token = root.case.spawn(root, path)
            token.data.update(variables)
            token.wake()

    def _read(self, root: Token, job: Token) -> tuple[_Orders, list[_Start]]:
        try:
            orders = msgspec.convert(job.case.read(job.data.get(ORDERS, {})), _Orders)
        except msgspec.ValidationError as error:
            raise Fault(f"The worker's result '{ORDERS}' cannot be read: {error}.") from None
        wanted = orders.activate_elements
        if wanted and orders.is_completion_condition_fulfilled:
            raise Fault("The worker may start steps or end the subprocess, but not both at once.")
        paths = self.subprocess.starts_named([each.element_id for each in wanted])
        if not (wanted or orders.is_completion_condition_fulfilled or _goes_on(root, job, orders)):
            raise Fault(
                f"Nothing runs, and the worker's result '{ORDERS}' starts and ends nothing."
            )
        given = (admit_all(each.variables or {}) for each in wanted)
        return orders, list(map(_Start, paths, given))


def _goes_on(root: Token, job: Token, orders: _Orders) -> bool:
    """Whether a running path, or an event, can still move the subprocess."""
    is_running = any(each is not job for each in root.loaded_children.values())
    awaits_events = root.task_spec.listeners or root.holder.task_spec.listeners
    return bool(awaits_events or _work(root).is_due) or (
        is_running and not orders.is_cancel_remaining_instances
    )


def _work(root: Token) -> AdHocWork:
    return root.holder.work_as(AdHocWork)
