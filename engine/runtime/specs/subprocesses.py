"""Activities that run a subworkflow: subprocesses, transactions and called processes."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from SpiffWorkflow.bpmn.specs import defaults

from amends.engine.expressions import Expression, to_text
from amends.engine.runtime.runaways import MAX_NESTING, is_recursive_call
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.scope import ScopeSpec, is_busy
from amends.engine.runtime.values import Values, admit
from amends.engine.runtime.work import Fault

if TYPE_CHECKING:
    from amends.engine.runtime.process import Process
    from amends.engine.runtime.token import Token

FOR_THE_START = "#start:"
"""Marks the variables that an event subprocess holds for the mappings of its start event."""


class Subprocess(Element, defaults.SubWorkflowTask):
    _stock_arguments = {"subworkflow_spec": None}
    runs_a_scope = True
    inside: ScopeSpec

    def begin(self, token: Token) -> None:
        held = [name for name in token.data if name.startswith(FOR_THE_START)]
        variables = {name.removeprefix(FOR_THE_START): token.data.pop(name) for name in held}
        self._open(token, self.inside, variables)

    def resume(self, token: Token) -> None:
        root = token.case.subprocesses[token.id].task_tree
        if not is_busy(root):
            self.pass_out(token)
            self.finish(token)

    def _open(self, token: Token, scope: ScopeSpec, variables: Values) -> None:
        if token.workflow.depth >= MAX_NESTING:
            raise Fault(f"Processes and subprocesses are nested more than {MAX_NESTING} deep.")
        starts = scope.default_starts()
        if scope.start_events and not starts:
            raise Fault(f"'{scope.process.name}' has no plain start event to be called at.")
        scope.open(token.case, token, starts, variables)


@dataclass(frozen=True)
class Passed:
    """One variable that goes into or out of a called process; with no target, all of them."""

    target: str | None = None
    source: str | Expression | None = None
    local: bool = False
    """If set, it is read from, or written to, the call activity's local variables only."""


def pass_variables(passed: Sequence[Passed], origin: Token) -> Values:
    values: Values = {}
    for each in passed:
        visible = origin.data if each.local else origin.visible()
        if each.target is None or each.source is None:
            values.update(visible)
        elif isinstance(each.source, str):
            values[each.target] = visible.get(each.source)
        else:
            values[each.target] = admit(each.target, each.source.evaluate(origin))
    return values


def _narrowed(
    variables: Values, declared: Sequence[str], private: Collection[str], kind: str
) -> Values:
    if missing := [name for name in declared if name not in variables]:
        raise Fault(f"There is no variable '{missing[0]}', which the called process has as {kind}.")
    names = declared or [name for name in variables if name not in private]
    return {name: variables[name] for name in names}


class CallActivity(Subprocess, defaults.CallActivity):
    calls_a_process = True
    called: Expression
    pinned_version: Expression | None = None
    pinned_tag: Expression | None = None
    is_bound_to_deployment = False
    passed_in: Sequence[Passed] = ()
    passed_out: Sequence[Passed] = ()
    keeps_to_interfaces = False
    """Whether what is passed is narrowed to what the two processes declare."""
    lent: Sequence[str] = ()
    """The private variables that go in all the same."""

    def begin(self, token: Token) -> None:
        called, variables = self.called_process(token), pass_variables(self.passed_in, token)
        if self.keeps_to_interfaces:
            private = {*self.process.interface.private}.difference(self.lent)
            variables = _narrowed(variables, called.interface.inputs, private, "input")
        self._open(token, called.spec, variables)
        if self.keeps_to_interfaces and self.passed_out == [Passed()]:
            token.case.subprocesses[token.id].task_tree.results = {}
        token.case.recursions += is_recursive_call(token)

    def pass_out(self, token: Token) -> None:
        root = token.case.subprocesses[token.id].task_tree
        local = pass_variables([each for each in self.passed_out if each.local], root)
        results = pass_variables([each for each in self.passed_out if not each.local], root)
        if self.keeps_to_interfaces:
            interface = root.task_spec.process.interface
            # One that an error cuts short may lack outputs.
            declared = [name for name in interface.outputs if name in results or not is_busy(root)]
            results = _narrowed(results, declared, interface.private, "output")
            results = results if declared or not interface.outputs else {}
            if root.results is not None and not interface.outputs:
                # An untouched copy must not undo what a parallel branch has written meanwhile.
                results = {name: results[name] for name in results if name in root.results}
                for name in root.results.keys() - root.data.keys() - {*interface.private}:
                    token.unassign(name)
        token.store(results)
        for name, value in local.items():
            token.set_own(name, value)

    def called_process(self, token: Token) -> Process:
        key = to_text(self.called.evaluate(token))
        number: int | str | None = None
        if self.pinned_tag is not None:
            number = to_text(self.pinned_tag.evaluate(token))
        elif self.pinned_version is not None:
            text = to_text(self.pinned_version.evaluate(token))
            if not (text.isdecimal() and len(text) < 10):
                raise Fault(f"'{text}' is not a version number of the process '{key}'.")
            number = int(text)
        elif self.is_bound_to_deployment:
            number = self.process.deployed_with.get(key)
            if number is None:
                raise Fault(f"The process '{key}' was not deployed together with this one.")
        process = token.case.host.process(key, number) if key.isprintable() else None
        if process is None and isinstance(number, str):
            raise Fault(f"No version of the process '{key}' has the tag '{number:.80}'.")
        if process is None:
            which = "The process" if number is None else f"Version {number} of the process"
            raise Fault(f"{which} '{key}' is not deployed.")
        return process
