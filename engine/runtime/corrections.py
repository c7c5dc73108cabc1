"""Carries corrected variables to every copy that a step has yet to use.

Input mappings, called processes, multi-instance activities and undo records all copy variables. A
copy is brought up to date unless its job may have run already, or a step has overwritten it since.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, cast

from amends.engine.errors import Invalid, Phrase
from amends.engine.expressions import Expression, to_text
from amends.engine.expressions.standalone import Standalone
from amends.engine.runtime import loop_items
from amends.engine.runtime.effects import Happened, RecordState
from amends.engine.runtime.ledger import read_undo_data
from amends.engine.runtime.migration.transfer import is_aside
from amends.engine.runtime.names import checked_name
from amends.engine.runtime.specs.http import HttpTask
from amends.engine.runtime.specs.jobs import JobTask
from amends.engine.runtime.specs.loops import MultiInstance
from amends.engine.runtime.specs.subprocesses import CallActivity, pass_variables
from amends.engine.runtime.token import Token
from amends.engine.runtime.values import Snapshot, Values, admit, is_same_value
from amends.engine.runtime.work import FAULTS, Fault, JobWork, Stage


@dataclass(frozen=True)
class _TokenView(Standalone):
    """Stands in for a token, with its variables as they are or as they will be."""

    data: Values = field(default_factory=dict)
    merged: Values = field(default_factory=dict)

    def visible(self) -> Values:
        return self.merged


class Correction:
    """Making one changes nothing, and raises a rejection if some step could not use the values."""

    def __init__(self, at: Token, values: Values) -> None:
        """`at` is the root of the case, or the step whose incident is being resolved."""
        self._case, self._at, self._values = at.case, at, values
        self._new: defaultdict[Token, Values] = defaultdict(dict)
        self._others: list[Callable[[], object]] = []
        visible = at.visible()
        self.replaced = {name: visible[name] for name in values if name in visible}
        if not values:
            return
        outer = at.task_spec.outer_of(at)
        # An input that is mapped from a variable of its own name is corrected at its source too.
        self._at_source = values.keys() & (outer.visible() if outer else {})
        for name, value in values.items():
            self._new[_holder(at, name)][name] = value
            if outer is not None and name in self._at_source:
                self._new[_holder(outer, name)][name] = value
        # An undo sees the variables of the scope that threw it, so the flow comes first.
        tokens = sorted(
            self._case.all_tokens(), key=lambda each: any(map(is_aside, each.upwards()))
        )
        if at is self._case.task_tree:
            self._plan_undos([each for each in tokens if each.task_spec.is_overlay])
        for token in tokens:
            has_inputs = token.stage is Stage.WAIT or (
                token.stage is Stage.ENTER and token.hooks_begun
            )
            if token is not at and has_inputs and not is_sent(token):
                try:
                    self._plan(token)
                except FAULTS as fault:
                    raise Invalid(
                        Phrase(
                            "'%(step)s' could not use this correction: %(cause)s",
                            step=token.task_spec.label,
                            cause=fault,
                        )
                    ) from None

    def apply(self, by: str | None, reason: str | None) -> None:
        case, at, values = self._case, self._at, self._values
        if not values:
            return
        case.note(
            Happened.VARIABLES_SET,
            None if at is case.task_tree else at,
            by=by,
            variables=values,
            was=case.pack(self.replaced) if self.replaced else None,
            reason=reason,
        )
        at.store(values)
        at.store({name: values[name] for name in self._at_source}, past_own=True)
        for token, changed in self._new.items():
            for name, value in changed.items():
                token.set_own(name, value)
        for change in self._others:
            change()

    def _plan(self, token: Token) -> None:
        spec = token.task_spec
        if spec.input_parameters:
            self._follow(
                token, self._inputs(token, is_after=False), self._inputs(token, is_after=True)
            )
        if token.stage is Stage.ENTER:
            return  # It waits for a listener, and has only mapped its inputs.
        if isinstance(spec, JobTask):
            self._plan_address(token, spec)
        elif isinstance(spec, CallActivity) and spec.passed_in:
            after = pass_variables(spec.passed_in, self._view_of(token, is_after=True))
            with suppress(*FAULTS):
                before = pass_variables(spec.passed_in, self._view_of(token, is_after=False))
                self._follow(self._case.subprocesses[token.id].task_tree, before, after)
        elif isinstance(spec, MultiInstance) and spec.collection is not None:
            self._plan_items(token, spec, spec.collection)

    def _follow(self, token: Token, before: Values, after: Values) -> None:
        """These are what the token's copies come out as, without and with the correction."""
        for name, value in after.items():
            if isinstance(value, Exception):
                if not isinstance(before[name], Exception):
                    raise value
            elif not self._same(value, before.get(name)) and (
                isinstance(token.work, JobWork)
                or self._same(token.data.get(name), before.get(name))
            ):
                self._new[token][name] = value

    def _inputs(self, token: Token, *, is_after: bool) -> Values:
        """Each value, or the fault that it meets."""
        own, found = without_inputs(token) | (self._new.get(token, {}) if is_after else {}), {}
        for name, expression in token.task_spec.input_parameters:
            try:
                value = expression.evaluate(self._view_of(token, own, is_after=is_after))
                own[name] = found[name] = admit(name, value)
            except FAULTS as fault:
                found[name] = fault
        return found

    def _plan_address(self, token: Token, spec: JobTask) -> None:
        if spec.topic.is_literal and not isinstance(spec, HttpTask):
            return
        work, view = token.work_as(JobWork), self._view_of(token, is_after=True)
        topic = checked_name("A topic", to_text(spec.topic.evaluate(view)))
        path = spec.request.path_for(view) if isinstance(spec, HttpTask) else ""

        def readdress() -> None:
            work.topic, work.path = topic, path
            token.touch()

        if (topic, path) != (work.topic, work.path):
            self._others.append(readdress)

    def _plan_items(self, token: Token, spec: MultiInstance, collection: Expression) -> None:
        try:
            before = spec.items(self._view_of(token, is_after=False), collection)
        except FAULTS:
            return
        after = spec.items(self._view_of(token, is_after=True), collection)
        if before == after:
            return
        if len(before) != len(after):
            raise Fault(
                f"It is running over {len(before):,} items, and their number cannot change. "
                "Move the case to an earlier step first."
            )
        if loop_items.kept(token) == before:
            self._others += [partial(loop_items.keep, token, after), token.touch]
        for instance in token.below():
            counter, name = instance.data.get("loopCounter"), spec.item_variable
            index = len(after) if counter is None else counter - spec.first_counter
            if (
                name
                and instance.task_spec is spec.body
                and index < len(after)
                and not is_sent(instance)
            ):
                self._follow(instance, {name: before[index]}, {name: admit(name, after[index])})

    def _plan_undos(self, overlays: list[Token]) -> None:
        """Several steps may have set one variable, and each is undone with its own value of it.

        So a correction goes to the undo that holds the old value, or else to the only one waiting.
        """
        unsent = [each for each in overlays if not any(map(is_sent, each.descendants()))]
        for name, old in self.replaced.items():
            waiting = [each for each in unsent if name in each.data]
            chosen = [each for each in waiting if self._same(each.data[name], old)]
            if chosen or not self._plan_record(name, old):
                for overlay in chosen or (waiting if len(waiting) == 1 else ()):
                    self._new[overlay][name] = self._values[name]

    def _plan_record(self, name: str, old: Any) -> bool:
        """Corrects the last finished step that has it as a result. Inputs stay as they were."""
        case, ledger = self._case, self._case.ledger
        for row in sorted(ledger.records.values(), key=lambda row: -row.number):
            held = read_undo_data(row.data).variables.unpack()
            if row.state is RecordState.OPEN and name in held:
                inputs = dict(
                    case.host.version(row.version_id)
                    .elements[row.element]
                    .activity.input_parameters
                )
                if name in inputs or not self._same(held[name], old):
                    return False
                self._others.append(partial(ledger.correct, row, name, self._values[name]))
                return True
        return False

    def _view_of(self, token: Token, own: Values | None = None, *, is_after: bool) -> Token:
        def data_of(scope: Token) -> Values:
            if scope is token and own is not None:
                return own
            return scope.data | self._new.get(scope, {}) if is_after else scope.data

        case, merged = self._case, {}
        for scope in reversed(list(token.scopes())):
            merged.update(data_of(scope))
        loop_items.remove_from(merged)
        variables = Snapshot(merged, partial(case.host.large_value, case.id))
        view = _TokenView(variables, token.now, case.business_key, case.id, data_of(token), merged)
        return cast("Token", view)

    def _same(self, one: Any, other: Any) -> bool:
        return is_same_value(self._case.read(one), self._case.read(other))


def is_sent(token: Token) -> bool:
    """True for a job that a service may have acted on. It keeps the input that it was sent."""
    work = token.work
    return isinstance(work, JobWork) and bool(work.unsettled or work.dismissed or work.aftermath)


def without_inputs(token: Token) -> Values:
    """Its own variables, less the mapped inputs that hide an outer variable of the same name."""
    outer = token.task_spec.outer_of(token)
    hiding = dict(token.task_spec.input_parameters).keys() & (outer.visible() if outer else {})
    return {name: value for name, value in token.data.items() if name not in hiding}


def _holder(token: Token, name: str) -> Token:
    *inner, process = token.scopes()
    return next((each for each in inner if name in each.data), process)
