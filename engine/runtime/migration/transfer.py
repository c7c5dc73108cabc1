"""Moves one case to another version: first sees whether it fits, and only then changes it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from operator import attrgetter
from typing import Any

from amends.engine.runtime import deadlines
from amends.engine.runtime.case import Case
from amends.engine.runtime.effects import Happened
from amends.engine.runtime.migration import hazards, refits
from amends.engine.runtime.migration.mapping import Misfit, StepMap
from amends.engine.runtime.migration.past import Past
from amends.engine.runtime.renamings import Renaming
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.listeners import Listener
from amends.engine.runtime.specs.undo import CancelEnd
from amends.engine.runtime.token import Token
from amends.engine.runtime.work import FAULTS, CaseState, JobWork, Stage, TaskWork, TimerWait


class Transfer:
    """The constructor only plans, and raises Misfit if the case does not fit. `apply` acts."""

    def __init__(self, case: Case, step_map: StepMap, past: Past, by: str | None) -> None:
        self._case, self._map, self._past = case, step_map, past
        self._specs: dict[Token, Element] = {}
        self._flows: dict[Token, str] = {}
        self._listening: set[tuple[Token, Element]] = set()
        self._changes: list[Callable[[], object]] = []
        if case.ended_at is not None:
            raise Misfit("It has ended.")
        if case.state is CaseState.COMPENSATING:
            raise Misfit("It is being undone, which it finishes on its own version.")
        tokens = [each for each in _in_the_flow(case) if each.task_spec.process is step_map.source]
        if not tokens:
            raise Misfit(f"It no longer runs on version {step_map.source.number}.")
        for token in tokens:
            self._place(token)
        self._check_hazards()
        self._performers = self._carried_performers()
        if by is not None and any(by in names for names in case.performers.values()):
            self._check_four_eyes(by)
        for token, spec in self._specs.items():
            if token.stage is Stage.WAIT:
                with self._evaluating(spec):
                    self._changes += refits.refit(token, spec)
                self._plan_new_listeners(token, spec)

    def apply(self, by: str | None, reason: str | None, migration: int, **sign_off: Any) -> None:
        case, source, target = self._case, self._map.source, self._map.target
        for token, spec in self._specs.items():
            token.task_spec, token.via = spec, self._flows.get(token)
            if spec.is_scope_root:
                token.workflow.spec = spec.scope
        if case.process is source:
            case.process = target
            case.index_again()
        case.performers = self._performers
        entry = case.note(
            Happened.CASE_MIGRATED,
            by=by,
            reason=reason,
            migration=migration,
            process=source.key,
            from_version=source.number,
            to_version=target.number,
            **sign_off,
        )
        case.renamings.append(
            Renaming(entry.number, source.version_id, target.version_id, self._map.names)
        )
        for change in self._changes:
            change()
        for token in case.all_tokens():
            token.touch()

    def _place(self, token: Token) -> None:
        spec = token.task_spec
        work = token.work
        if spec.is_hook or (isinstance(work, TaskWork) and (work.hooks or work.submission)):
            raise Misfit(f"It waits for '{spec.label}'. Migrate it once that step is over.")
        if not isinstance(spec, Listener):
            self._specs[token] = self._map.require(spec)
            if spec.is_join and token.stage <= Stage.WAIT:
                self._flows[token] = self._map.flow_into(spec, token.via)
            return
        found = self._map.find(spec)
        if found is not None and (token.holder, found) not in self._listening:
            self._listening.add((token.holder, found))
            self._specs[token] = found
        elif token.inbox:
            raise Misfit(
                f"'{spec.label}' has happened and waits to be acted on, "
                f"but version {self._map.target.number} does not have that event there."
            )
        else:
            self._changes.append(partial(_drop_listener, token))

    def _check_hazards(self) -> None:
        rename, ahead = self._map.name, set[Element]()
        for token, spec in self._specs.items():
            ahead |= hazards.newly_ahead(token, spec, rename)
        sent = ((spec, rename(name)) for spec, name in self._past.sent(self._map.source))
        if ahead and (again := hazards.sent_again(ahead, sent)):
            raise Misfit(
                f"'{again[0].label}' must never run twice. It has been sent, "
                f"and version {self._map.target.number} could send it again."
            )
        for step in hazards.skipped(self._specs, rename):
            raise Misfit(
                f"It would skip '{step.label}', which it still has to do "
                f"and which comes earlier in version {self._map.target.number}."
            )
        for root in (token for token, spec in self._specs.items() if spec.is_scope_root):
            tokens = hazards.branches(root)
            before = tuple(hazards.position(each, each.task_spec, each.via) for each in tokens)
            after = tuple(
                hazards.position(each, self._specs[each], self._flows.get(each)) for each in tokens
            )
            for cause in hazards.out_of_step(before, after, rename):
                raise Misfit(cause)

    def _check_four_eyes(self, by: str) -> None:
        """Refuse a migration that drops a task that `by` is barred from, or lifts that bar."""
        own = {token: token.task_spec for token in self._specs}
        for may_loop in (False, True):
            still_barred = {
                task.bpmn_id
                for task in hazards.tasks_ahead(self._specs, may_loop=may_loop)
                if by in task.barred_among(self._performers)
            }
            for task in sorted(hazards.tasks_ahead(own, may_loop=may_loop), key=attrgetter("name")):
                is_barred = by in task.barred_among(self._case.performers)
                if is_barred and self._map.name(task.bpmn_id) not in still_barred:
                    raise Misfit(
                        f"{by} is barred from '{task.label}', and version "
                        f"{self._map.target.number} would lift that. Someone else must migrate it."
                    )

    def _carried_performers(self) -> dict[str, list[str]]:
        """Who did which task, by new id. For tasks that only a new rule names, ask the history."""
        source, target, rename = self._map.source, self._map.target, self._map.name
        prefix = f"{source.key}/"
        done = [
            (prefix + rename(key.removeprefix(prefix)) if key.startswith(prefix) else key, name)
            for key, names in self._case.performers.items()
            for name in names
        ]
        if self._map.names or target.remembered_tasks - source.remembered_tasks:
            done += [
                (prefix + rename(task), name)
                for task, name in (self._past.performers(source) if target.remembered_tasks else ())
                if rename(task) in target.remembered_tasks
            ]
        carried: dict[str, list[str]] = {}
        for key, name in dict.fromkeys(done):
            carried.setdefault(key, []).append(name)
        return carried

    def _plan_new_listeners(self, host: Token, spec: Element) -> None:
        # Only new listeners start. An old one is either still waiting or has fired.
        known = {self._map.find(listener) for listener in host.task_spec.listeners}
        new = [listener for listener in spec.listeners if listener not in known]
        if not new or (spec.is_scope_root and _is_interrupted(host)):
            return
        fired = set(map(self._map.name, self._past.fired_timers(host)))
        for listener in new:
            if listener.bpmn_id not in fired:
                with self._evaluating(listener):
                    refits.check_arming(host, listener.trigger)
                self._changes.append(partial(_add_listener, host, listener))

    @contextmanager
    def _evaluating(self, spec: Element) -> Iterator[None]:
        try:
            yield
        except FAULTS as fault:
            number = self._map.target.number
            raise Misfit(f"'{spec.label}' of version {number} cannot begin: {fault}") from None


def _in_the_flow(case: Case) -> list[Token]:
    """Owners first. Undos, and jobs that the case has moved past, finish on their own version."""
    tokens = [case.task_tree]
    for token in tokens:
        tokens += [each for each in token.below() if not is_aside(each)]
    return tokens


def is_aside(token: Token) -> bool:
    spec = token.task_spec
    return spec.stops_errors or (
        isinstance(token.work, JobWork) and not spec.keeps_scope_open(token)
    )


def _is_interrupted(root: Token) -> bool:
    """An interrupting event subprocess, or a transaction's cancel, has taken the scope over."""
    spec = root.task_spec
    ending = {each.subprocess for each in spec.listeners + spec.catchers if each.interrupting}
    return any(
        token.task_spec in ending or isinstance(token.task_spec, CancelEnd)
        for token in root.loaded_children.values()
    )


def _add_listener(host: Token, listener: Listener) -> None:
    refits.arm(host.case.spawn(host, listener))


def _drop_listener(token: Token) -> None:
    host, wait = token.holder, token.work
    token.cancel()
    if isinstance(wait, TimerWait) and host.deadline and host.deadline.due_at == wait.due_at:
        host.deadline = None
        deadlines.tighten_to_pending(host)
