"""What could go wrong once tokens stand elsewhere: a step sent twice or skipped, a join starved."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import partial

from amends.engine.runtime.migration import paths
from amends.engine.runtime.migration.past import may_have_run
from amends.engine.runtime.migration.paths import Position, Positions
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.http import HttpTask
from amends.engine.runtime.specs.jobs import JobTask
from amends.engine.runtime.specs.subprocesses import CallActivity
from amends.engine.runtime.specs.tasks import UserTask
from amends.engine.runtime.token import Token
from amends.engine.runtime.work import JobWork, Stage

Rename = Callable[[str], str]


def has_begun(token: Token) -> bool:
    """Whether the token's step has begun. A job has not, until an attempt may have run."""
    if isinstance(token.work, JobWork) and token.stage is Stage.WAIT:
        return may_have_run(token) or bool(token.inbox)
    return token.stage is not Stage.ENTER


def newly_ahead(token: Token, counterpart: Element, rename: Rename) -> set[Element]:
    """The jobs and calls that the token can reach in the new version, but not in the old.

    Paths without loops are also compared by themselves, because a flow that loops back (after an
    error, say) makes every step reachable in both.
    """
    found: set[Element] = set()
    for may_loop in (True, False):
        before, after = (
            paths.sent_after(element, has_begun=has_begun(token), may_loop=may_loop)
            for element in (token.task_spec, counterpart)
        )
        known = {rename(each.bpmn_id) for each in before}
        found.update(each for each in after if each.bpmn_id not in known)
    return found


def skipped(counterparts: Mapping[Token, Element], rename: Rename) -> Iterator[Element]:
    """The work that lay ahead of these tokens, and that the new version has behind them."""
    ahead = partial(paths.ahead_of, may_loop=False)
    to_come = set(counterparts.values()).union(
        *(ahead(spec, has_begun=True) for spec in counterparts.values())
    )
    for token, counterpart in counterparts.items():
        own = token.task_spec
        names = {rename(each.bpmn_id) for each in ahead(own, has_begun=True)}
        # A mapping may pass over the step at which a case stands, unless that needs four eyes.
        if isinstance(own, UserTask) and own.not_same_as:
            names.add(own.bpmn_id)
        for name in sorted(names):
            step = counterpart.process.elements.get(name)
            if (
                step is not None
                and step not in to_come
                and isinstance(step.activity, JobTask | UserTask | CallActivity)
                and counterpart in ahead(step, has_begun=True)
            ):
                yield step


def tasks_ahead(counterparts: Mapping[Token, Element], *, may_loop: bool) -> set[UserTask]:
    """The tasks that are open or still to come, for tokens that stand at these elements."""
    found: set[Element] = set()
    for token, element in counterparts.items():
        begun = token.stage is not Stage.ENTER
        found |= paths.ahead_of(element, has_begun=begun, may_loop=may_loop)
        if token.stage is Stage.WAIT:
            found.add(element.activity)
    return {each for each in found if isinstance(each, UserTask)}


def sent_again(ahead: Collection[Element], sent: Iterable[tuple[Element, str]]) -> list[Element]:
    """The steps ahead that were already sent, and that either version forbids to repeat."""
    earlier = set(sent)
    never_in = {spec.process.key for spec, _ in earlier if _is_never(spec)}
    found = []
    for step in sorted(ahead, key=lambda each: each.name):
        process = step.process
        for spec, name in earlier:
            # A job that only got a new id, and was not mapped, is known by what it calls.
            heir = process.elements.get(name)
            has_heir = heir is not None and calls(heir.activity) == calls(spec)
            is_same = name == step.bpmn_id or (not has_heir and calls(spec) == calls(step))
            is_risky = _is_never(spec) or _is_never(step)
            if isinstance(step, CallActivity):
                is_risky = bool(never_in - {process.key})
            if spec.process.key == process.key and calls(spec) and is_same and is_risky:
                found.append(step)
                break
    return found


def calls(step: Element) -> object:
    """What tells one service or process from another. None for a step that calls nothing."""
    if isinstance(step, HttpTask):
        path = [part if isinstance(part, str) else part.source for part in step.request.path]
        return step.service, step.request.method, path
    if isinstance(step, JobTask):
        return step.topic.source
    return ("call", step.called.source) if isinstance(step, CallActivity) else None


def branches(root: Token) -> list[Token]:
    """The tokens that stand in the flow of a running scope."""
    return [
        token
        for token in root.loaded_children.values()
        if token.task_spec.keeps_scope_open(token) and not token.task_spec.stops_errors
    ]


def position(token: Token, element: Element, via: str | None) -> Position:
    waits = paths.is_merge(element) and token.stage <= Stage.WAIT
    return Position(element, via if waits else None)


def out_of_step(before: Positions, after: Positions, rename: Rename) -> Iterator[str]:
    """Describe each starved join or doubled step that the move would cause, but no old one."""
    starved = {rename(join.bpmn_id) for join in paths.starved_joins(before)}
    for join in paths.starved_joins(after):
        if join.bpmn_id not in starved:
            yield f"It would wait at '{join.label}' for a branch that never comes."
    twice = {rename(step.bpmn_id) for step in paths.reached_twice(before)}
    for step in paths.reached_twice(after):
        if step.bpmn_id not in twice and not (twice and _is_new(step, before, rename)):
            yield f"Two of its branches would each run '{step.label}', with no join before it."
            return


def _is_new(step: Element, before: Positions, rename: Rename) -> bool:
    is_known = step.bpmn_id in map(rename, before[0].element.process.elements)
    return not (is_known or _is_never(step.activity))


def _is_never(step: Element) -> bool:
    return isinstance(step, JobTask) and not step.safe_to_repeat
