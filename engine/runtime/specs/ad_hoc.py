"""A subprocess with no fixed order: some of its activities start, and a condition may end it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from SpiffWorkflow.bpmn.specs import defaults

from amends.engine.expressions import Expression
from amends.engine.expressions.values import describe
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.scope import ScopeRoot, interrupt_scope, is_busy
from amends.engine.runtime.specs.subprocesses import Subprocess
from amends.engine.runtime.values import admit
from amends.engine.runtime.work import FAULTS, AdHocWork, Fault

if TYPE_CHECKING:
    from amends.engine.runtime.token import Token


class AdHocSubprocess(Subprocess, defaults.AdHocSubprocess):
    chosen: Expression | None = None
    """Gives the ids of the elements to start. Without it, all start that no flow leads to."""
    completion_condition: Expression | None = None
    cancels_the_rest = True
    checks_every_step = True
    """False if the condition is looked at only where a path ends."""
    steering: Element | None = None
    """The job whose worker starts the elements and ends the subprocess, in place of those two."""
    paths: Mapping[str, Element] | None = None
    """By the id of each element that can start, what runs it with variables of its own."""
    own_variables: Mapping[str, Any] = {}
    output_collection: str | None = None
    output_element: Expression | None = None
    """Is added to that list whenever a path ends."""

    def begin(self, token: Token) -> None:
        for name, value in self.own_variables.items():
            token.set_own(name, admit(name, value))
        if self.output_collection:
            token.set_own(self.output_collection, [])
        starts = self._starts(token)
        token.work = AdHocWork()
        self.inside.open(token.case, token, starts, {})

    def resume(self, token: Token) -> None:
        root, condition = token.case.subprocesses[token.id].task_tree, self.completion_condition
        is_undecided = not (is_busy(root) or token.work_as(AdHocWork).enough)
        if condition is not None and is_undecided and not condition.evaluate(token):
            raise Fault("All of its steps are over, but its completion condition is false.")
        if (name := self.output_collection) and not is_busy(root):
            token.store({name: token.data[name]}, past_own=True)
        super().resume(token)

    def _starts(self, token: Token) -> list[Element]:
        if self.steering is not None:
            return [self.steering]
        if self.chosen is None:
            return self.inside.implicit_starts
        if not (isinstance(ids := self.chosen.evaluate(token), list) and ids):
            given = "an empty list" if ids == [] else describe(ids)
            raise Fault(f"It needs a list of the steps to start, not {given}.")
        return self.starts_named(ids)

    def starts_named(self, ids: list[Any]) -> list[Element]:
        possible = self.paths or {each.name: each for each in self.inside.implicit_starts}
        for each in ids:
            if not (isinstance(each, str) and each in possible):
                raise Fault(f"It can start {', '.join(possible)}, but not {describe(each)}.")
        return [possible[each] for each in ids]


class AdHocRoot(ScopeRoot):
    @property
    def subprocess(self) -> AdHocSubprocess:
        assert isinstance(self.scope.activity, AdHocSubprocess)
        return self.scope.activity

    def child_leaving(self, token: Token, child: Token) -> None:
        around, spec, holder = self.subprocess, child.task_spec, token.holder
        is_last, before = not (spec.flows or spec.default_flow), dict(holder.data)
        if is_last and (name := around.output_collection) and around.output_element:
            if not isinstance(so_far := holder.lookup(name), list):
                raise Fault(f"Its output collection '{name}' is no longer a list.")
            holder.set_own(name, admit(name, [*so_far, around.output_element.evaluate(child)]))
        is_due = is_last or (around.checks_every_step and not spec.tag.endswith("Gateway"))
        has_taken_over = any(
            each.interrupting and each.subprocess is spec for each in self.listeners + self.catchers
        )
        try:
            condition = around.completion_condition
            if has_taken_over or (is_due and condition and condition.evaluate(token)):
                holder.work_as(AdHocWork).enough = True
                holder.touch()
        except FAULTS:
            holder.data = before  # Or else a retry would add the output twice.
            raise

    def child_ended(self, token: Token, child: Token) -> None:
        if self.subprocess.cancels_the_rest and token.holder.work_as(AdHocWork).enough:
            child.exits = ()
            interrupt_scope(token)
        super().child_ended(token, child)
