"""Which cases are under the four-eyes rule, and which changes to them could get around it.

The answers follow the flows and ignore their conditions, so they err towards asking for a second.
"""

from collections.abc import Iterable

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
        for call in caller.elements.values():
            if isinstance(call, CallActivity) and call.called.is_literal:
                key = call.called.source
                numbers = {None, caller.deployed_with.get(key)}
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
    # A call by a computed key shows only once it runs, or by the tasks that it has had done.
    running = {
        case.process,
        *(each.task_tree.task_spec.process for each in case.subprocesses.values()),
    }
    keys = {key.rpartition("/")[0] for key in case.performers} - {each.key for each in running}
    finished = filter(None, (case.host.process(key, None) for key in keys))
    return any(guards(case.host, each) for each in (*running, *finished))


def after(element: Element) -> list[Element]:
    """Where a token goes when it leaves this element in the ordinary way."""
    return [flow.target for flow in filter(None, [*element.flows, element.default_flow])]


def leads_to_a_step(token: Token, goes_to: Iterable[Element]) -> bool:
    """Whether any step can follow, once this token has gone on to those elements."""
    starts = list(goes_to)
    for around in token.upwards():
        if around is not token:
            spec = around.task_spec
            starts += after(spec) + ([spec.body] if isinstance(spec, Repeated) else [])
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


def has_approval(tokens: Iterable[Token]) -> bool:
    """Whether one of these is at a task that `amends.notSameAs` is set on or names."""
    return any(
        isinstance(task := each.task_spec.activity, UserTask)
        and bool(task.not_same_as or task.bpmn_id in task.process.remembered_tasks)
        for each in tokens
    )


def _has_step(reachable: Iterable[frozenset[Element]]) -> bool:
    return any(isinstance(element, _STEPS) for each in reachable for element in each)
