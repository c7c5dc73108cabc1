"""A subprocess with no fixed order: some of its activities start, and a condition may end it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from SpiffWorkflow.bpmn.specs import defaults

from amends.engine.expressions import Expression
from amends.engine.expressions.values import describe
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.scope import ScopeRoot, interrupt_scope, is_busy
from amends.engine.runtime.specs.subprocesses import Subprocess
from amends.engine.runtime.work import Fault, LoopWork

if TYPE_CHECKING:
    from amends.engine.runtime.token import Token


class AdHocSubprocess(Subprocess, defaults.AdHocSubprocess):
    chosen: Expression | None = None
    """Gives the ids of the elements to start. Without it, all start that no flow leads to."""
    completion_condition: Expression | None = None
    cancels_the_rest = True
    checks_every_step = True
    """False if the condition is looked at only where a path ends."""

    def begin(self, token: Token) -> None:
        starts = self._starts(token)
        token.work = LoopWork()
        self.inside.open(token.case, token, starts, {})

    def resume(self, token: Token) -> None:
        root, condition = token.case.subprocesses[token.id].task_tree, self.completion_condition
        is_undecided = not (is_busy(root) or token.work_as(LoopWork).enough)
        if condition is not None and is_undecided and not condition.evaluate(token):
            raise Fault("All of its steps are over, but its completion condition is false.")
        super().resume(token)

    def _starts(self, token: Token) -> list[Element]:
        if self.chosen is None:
            return self.inside.implicit_starts
        ids, possible = (
            self.chosen.evaluate(token),
            {e.name: e for e in self.inside.implicit_starts},
        )
        if not (isinstance(ids, list) and ids):
            given = "an empty list" if ids == [] else describe(ids)
            raise Fault(f"It needs a list of the steps to start, not {given}.")
        for each in ids:
            if not (isinstance(each, str) and each in possible):
                raise Fault(f"It can start {', '.join(possible)}, but not {describe(each)}.")
        return [possible[each] for each in ids]


class AdHocRoot(ScopeRoot):
    @property
    def _subprocess(self) -> AdHocSubprocess:
        assert isinstance(self.scope.activity, AdHocSubprocess)
        return self.scope.activity

    def child_leaving(self, token: Token, child: Token) -> None:
        around, spec = self._subprocess, child.task_spec
        is_last = not spec.outgoing
        is_due = is_last or (around.checks_every_step and not spec.tag.endswith("Gateway"))
        if is_due and around.completion_condition and around.completion_condition.evaluate(token):
            token.holder.work_as(LoopWork).enough = True
            token.holder.touch()

    def child_ended(self, token: Token, child: Token) -> None:
        if self._subprocess.cancels_the_rest and token.holder.work_as(LoopWork).enough:
            child.exits = ()
            interrupt_scope(token)
        super().child_ended(token, child)
