"""Moves one open step of a case to another element of its version."""

from collections.abc import Callable, Iterator

from amends.engine.errors import Conflict, Invalid, NeedsConfirmation, Phrase
from amends.engine.runtime.effects import Happened
from amends.engine.runtime.migration import hazards, paths
from amends.engine.runtime.migration.mapping import step_of, steps_of
from amends.engine.runtime.migration.past import Past
from amends.engine.runtime.migration.transfer import is_aside
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.events import TriggeredEvent
from amends.engine.runtime.specs.listeners import Listener
from amends.engine.runtime.specs.tasks import UserTask
from amends.engine.runtime.token import Token
from amends.engine.runtime.work import CaseState


def destinations(token: Token) -> list[Element]:
    """Where the step can move to, in its subprocess or those around it. Empty if it cannot."""
    spec = token.task_spec
    if spec.is_scope_root or isinstance(spec, Listener) or any(map(is_aside, token.upwards())):
        return []
    scopes = {each.task_spec.scope for each in _branches_around(token)}
    return [each for each in steps_of(spec.process) if each.scope in scopes and _can_enter(each)]


def plan_move(
    token: Token, element_id: str, past: Past, by: str | None, reason: str, *, confirmed: bool
) -> tuple[Token, Element, Callable[[], None]]:
    """Raises a rejection now, or gives the token that would leave, its target, and the move."""
    case, spec = token.case, token.task_spec
    if case.state not in (CaseState.ACTIVE, CaseState.SUSPENDED):
        raise Conflict(f"This case is {case.state}, so its steps cannot be moved.")
    target, possible = step_of(spec.process, element_id), destinations(token)
    if not possible:
        raise Conflict(
            Phrase("'%(step)s' does not stand in the flow, so it cannot be moved.", step=spec.label)
        )
    if target not in possible:
        raise Invalid(
            Phrase(
                "'%(step)s' cannot be moved to '%(to)s'. Choose a step that flows lead to, in"
                " the same subprocess or one around it, and not a join.",
                step=spec.label,
                to=target.label,
            )
        )
    leaving = next(each for each in _branches_around(token) if each.task_spec.scope is target.scope)
    if by is not None:
        _check_four_eyes(leaving, target, by)
    warnings = list(_warnings(token, leaving, target, past))
    if warnings and not confirmed:
        raise NeedsConfirmation(" ".join([*warnings, "Confirm the move for this one case."]))

    def move() -> None:
        case.note(
            Happened.STEP_MOVED,
            token,
            by=by,
            reason=reason,
            to=element_id,
            confirmed=warnings or None,
        )
        leaving.cancel()
        case.spawn(leaving.holder, target).wake()

    return leaving, target, move


def _check_four_eyes(leaving: Token, target: Element, by: str) -> None:
    """Refuse a move past a task that `by` is barred from, as that would decide the task."""
    before, after = (
        paths.ahead_of(each, has_begun=False, may_loop=False)
        for each in (leaving.task_spec, target)
    )
    for passed in sorted(before - after, key=lambda each: each.name):
        if isinstance(passed, UserTask):
            passed.check_not_barred(leaving, by)


def _warnings(token: Token, leaving: Token, target: Element, past: Past) -> Iterator[str]:
    anyway = paths.sent_after(leaving.task_spec, has_begun=True, may_loop=True)
    ahead = paths.sent_after(target, has_begun=False, may_loop=True) - anyway
    ahead |= paths.sent_after(target, has_begun=False, may_loop=False)
    for step in hazards.sent_again(ahead, past.sent(target.process)):
        yield f"'{step.label}' must never run twice. It has been sent, and would be sent again."
    own = {*token.upwards()}
    inside = [leaving]
    for each in inside:
        inside += each.below()
    if any(
        each not in own and each.holder in own and each.task_spec.keeps_scope_open(each)
        for each in inside
        if each.holder is not token
    ):
        yield f"The other open steps of '{leaving.task_spec.label}' would be withdrawn too."
    tokens = hazards.branches(leaving.holder)
    before = {each: hazards.position(each, each.task_spec, each.via) for each in tokens}
    after = before | {leaving: paths.Position(target)}
    yield from hazards.out_of_step(tuple(before.values()), tuple(after.values()), str)


def _branches_around(token: Token) -> Iterator[Token]:
    """For each scope around it within its process, the token that stands in that scope's flow."""
    for each in token.upwards():
        if each.task_spec.holds_process_variables:
            return
        if each.holder.task_spec.is_scope_root:
            yield each


def _can_enter(element: Element) -> bool:
    return not (
        isinstance(element, TriggeredEvent)
        or paths.is_merge(element)
        or element.is_event_subprocess
        or element.activity.is_handler
    )
