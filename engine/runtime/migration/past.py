"""What a case did earlier, read from its history because finished tokens are dropped."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from amends.client.values import decode
from amends.engine.runtime.attempts import Outcome
from amends.engine.runtime.case import Case
from amends.engine.runtime.effects import Happened, HistoryRow
from amends.engine.runtime.process import Process
from amends.engine.runtime.renamings import name_in
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.token import Token
from amends.engine.runtime.work import IncidentKind, JobWork

_DECIDED = (Happened.STEP_COMPLETED, Happened.STEP_FAILED, Happened.STEP_SKIPPED)
_SENT = (Happened.STEP_COMPLETED, Happened.STEP_FAILED, Happened.LATE_SUCCESS)
_ASSIGNED = (Happened.TASK_OPENED, Happened.TASK_ASSIGNED)
KINDS = {*_DECIDED, *_SENT, *_ASSIGNED, Happened.ATTEMPT_FAILED, Happened.DEADLINE_PASSED}


class Past:
    """Reads the history only on demand, as most migrations do not need it."""

    def __init__(self, case: Case, entries: Callable[[], Sequence[HistoryRow]]) -> None:
        self._case = case
        self._entries = entries

    def sent(self, process: Process) -> Iterator[tuple[Element, str]]:
        """The steps that have or may have run, each with the id that it has in `process`."""
        for entry in self._entries():
            is_unknown = (
                entry.kind == Happened.ATTEMPT_FAILED
                and _details(entry)["outcome"] == Outcome.UNKNOWN
            )
            if entry.element and (entry.kind in _SENT or is_unknown):
                spec = self._case.host.version(entry.version_id).elements[entry.element].activity
                yield spec, self._name(process, entry, entry.element)
        for token in self._case.all_tokens():
            if may_have_run(token):
                spec = token.task_spec
                origin = spec.process.version_id, spec.bpmn_id, 0
                yield spec, name_in(process.version_id, self._case.renamings, *origin)

    def performers(self, process: Process) -> Iterator[tuple[str, str]]:
        """The id in `process` of each step that a person has decided, and their name."""
        assignees: dict[int | None, str | None] = {}
        for entry in self._entries():
            if entry.kind in _ASSIGNED:
                assignees[entry.step] = _details(entry).get("assignee")
            elif (
                entry.kind in _DECIDED
                and entry.element
                and (performer := entry.actor or assignees.get(entry.step))
                and self._case.host.version(entry.version_id).key == process.key
            ):
                yield self._name(process, entry, entry.element), performer

    def fired_timers(self, host: Token) -> set[str]:
        return {
            self._name(host.task_spec.process, entry, timer)
            for entry in self._entries()
            if entry.kind == Happened.DEADLINE_PASSED
            and entry.step == host.id
            and (timer := _details(entry).get("timer"))
        }

    def _name(self, process: Process, entry: HistoryRow, element: str) -> str:
        renamings = self._case.renamings
        return name_in(process.version_id, renamings, entry.version_id, element, entry.number)


def may_have_run(token: Token) -> bool:
    work, incident = token.work, token.incident
    has_answered = incident is not None and incident.kind is IncidentKind.UNCAUGHT_ERROR
    return isinstance(work, JobWork) and bool(work.unsettled or work.dismissed or has_answered)


def _details(entry: HistoryRow) -> dict[str, Any]:
    details: dict[str, Any] = decode(entry.details or "{}")
    return details
