"""Which cases are under the four-eyes rule, and which changes to them could get around it.

The answers follow the flows and ignore their conditions, so they err towards asking for a second.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial

from amends.engine.expressions import to_text
from amends.engine.expressions.standalone import Standalone
from amends.engine.runtime.case import Case
from amends.engine.runtime.host import Host
from amends.engine.runtime.migration import paths
from amends.engine.runtime.process import Process
from amends.engine.runtime.specs.decisions import DecisionTask
from amends.engine.runtime.specs.element import Element, InlineTask
from amends.engine.runtime.specs.events import CatchEvent, ThrowMessage, ThrowSignal
from amends.engine.runtime.specs.jobs import JobTask
from amends.engine.runtime.specs.listeners import Listener
from amends.engine.runtime.specs.loops import Repeated
from amends.engine.runtime.specs.subprocesses import CallActivity
from amends.engine.runtime.specs.tasks import UserTask
from amends.engine.runtime.specs.undo import ThrowCompensation, Undo
from amends.engine.runtime.token import Token
from amends.engine.runtime.values import Snapshot
from amends.engine.runtime.work import FAULTS, Stage

_STEPS = (
    JobTask,
    UserTask,
    InlineTask,
    DecisionTask,
    CallActivity,
    CatchEvent,
    ThrowCompensation,
    ThrowMessage,
    ThrowSignal,
)


def with_called(host: Host, process: Process) -> list[Process]:
    """The process, and all that it can come to call by a key in plain text."""
    found = [process]
    for caller in found:
        for call in caller.calls:
            if call.called.is_literal:
                key = call.called.source
                numbers: set[int | str | None] = {None, caller.deployed_with.get(key)}
                if call.pinned_tag and call.pinned_tag.is_literal:
                    numbers.add(call.pinned_tag.source)
                if call.pinned_version and call.pinned_version.source.isdecimal():
                    numbers.add(int(call.pinned_version.source[:9]))
                called = filter(None, (host.process(key, number) for number in numbers))
                found += {each for each in called if each not in found}
    return found


def guards(host: Host, process: Process) -> bool:
    """Whether it, or a process that it calls, uses `amends.notSameAs` and keeps the rule on."""
    return process.four_eyes and any(
        each.four_eyes and each.remembered_tasks for each in with_called(host, process)
    )


def is_guarded(case: Case) -> bool:
    if not case.process.four_eyes:
        return False
    roots = [case.task_tree, *(each.task_tree for each in case.subprocesses.values())]
    running = {each.task_spec.process: each for each in reversed(roots)}
    if any(guards(case.host, each) for each in running):
        return True
    # A call by a computed key shows by what it would call now, or by the tasks it has had done.
    keys = {key.rpartition("/")[0] for key in case.performers} - {each.key for each in running}
    keys.update(key for root in running.values() for key in _computed_calls(root))
    called = filter(None, (case.host.process(key, None) for key in keys if key.isprintable()))
    return any(guards(case.host, each) for each in called)


def after(element: Element) -> list[Element]:
    """Where a token goes when it leaves this element in the ordinary way."""
    flows = filter(None, [*element.flows, element.default_flow])
    return [*element.after, *(flow.target for flow in flows)]


def leads_to_a_step(token: Token, goes_to: Iterable[Element]) -> bool:
    """Whether any step can follow, once this token has gone on to those elements."""
    starts = list(goes_to)
    for around in token.upwards():
        if around is not token:
            spec = around.task_spec
            starts += after(spec) + ([spec.body] if isinstance(spec, Repeated) else [])
            if around.stage is Stage.ENTER:  # It waits for a listener, and has yet to begin.
                starts.append(spec)
    return _has_step(paths.ahead_of(each, has_begun=False, may_loop=True) for each in starts)


def may_still_run(tokens: Iterable[Token]) -> bool:
    """Whether any of these tokens is at a step, or can come to one."""
    specs = {each.task_spec for each in tokens if not each.task_spec.outlives_interruption(each)}
    return _has_step(paths.ahead_of(each, has_begun=False, may_loop=True) for each in specs)


def others_could_read(token: Token) -> bool:
    """Whether a step in another branch, or a later undo, could read what this token writes."""
    own = {*token.upwards(), *token.descendants()}
    return any(isinstance(each.task_spec, Undo) for each in own) or may_still_run(
        each
        for each in token.case.all_tokens()
        if each not in own and not isinstance(each.task_spec, Listener)
    )


def _has_step(reachable: Iterable[frozenset[Element]]) -> bool:
    return any(isinstance(element, _STEPS) for each in reachable for element in each)


def _computed_calls(root: Token) -> Iterator[str]:
    case = root.case
    for call in root.task_spec.process.calls:
        if not call.called.is_literal:
            variables = Snapshot(root.visible(), partial(case.host.large_value, case.id))
            with suppress(*FAULTS):
                yield to_text(call.called.evaluate(Standalone(variables, root.now)))


def is_approval(element: Element) -> bool:
    """Whether it is a task that `amends.notSameAs` is set on or names."""
    task = element.activity
    return isinstance(task, UserTask) and bool(
        task.not_same_as or task.bpmn_id in task.process.remembered_tasks
    )


def leads_around(host: Host, event: Element) -> bool:
    """Whether this boundary event reaches a step that otherwise comes only after an approval."""
    if (activity := event.attached_to) is None:
        return False

    def holds_approval(element: Element) -> bool:
        return any(
            is_approval(each) or (isinstance(each, CallActivity) and _may_call_approval(host, each))
            for each in paths.with_inside(element)
        )

    def until_approvals(start: Element) -> set[Element]:
        found = [start]
        for each in found:
            found += () if holds_approval(each) else {*after(each)}.difference(found)
        return set(found)

    ordinary, around = until_approvals(activity), until_approvals(event)
    approved = {
        later
        for approval in filter(holds_approval, ordinary)
        for following in after(approval)
        for later in paths.ahead_of(following, has_begun=False, may_loop=False)
    }
    return any(
        isinstance(step, _STEPS)
        and activity not in paths.ahead_of(step, has_begun=False, may_loop=True)
        for each in (around & approved) - ordinary
        for step in paths.with_inside(each)
    )


def _may_call_approval(host: Host, call: CallActivity) -> bool:
    called = host.process(call.called.source, None) if call.called.is_literal else None
    return called is None or guards(host, called)
