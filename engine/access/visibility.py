"""Which processes and cases someone may see. Roles say what they may do with those."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

from amends.engine.actors import Actor, absent_case, no_such_case
from amends.engine.errors import NotFound, Phrase
from amends.engine.runtime.process import Process
from amends.engine.runtime.specs.tasks import UserTask
from amends.engine.transactions.reader import Reader
from amends.models.cases import case_lists, removals
from amends.models.db.schema import Record
from amends.models.people import grants, staffing
from amends.models.versions import processes
from amends.models.work import task_lists

_LAST_VERSION = 2**31 - 1


class Teams(NamedTuple):
    """Those whom a model names in plain text."""

    groups: frozenset[str]
    lanes: frozenset[str]
    """Casefolded, and only those of tasks without candidates."""


_teams: WeakKeyDictionary[Process, Teams] = WeakKeyDictionary()


def teams_of(process: Process) -> Teams:
    if process not in _teams:
        groups: set[str] = set()
        lanes: set[str] = set()
        for task in process.elements.values():
            if not isinstance(task, UserTask):
                continue
            if task.candidate_groups and task.candidate_groups.is_literal:
                groups.update(map(str.strip, task.candidate_groups.source.split(",")))
            elif task.lane and not (task.candidate_groups or task.candidate_users):
                lanes.add(task.lane.casefold())
        _teams[process] = Teams(frozenset(groups - {""}), frozenset(lanes))
    return _teams[process]


class Viewer(Reader):
    """A reader that knows who is looking. What they may not see is not found."""

    def __init__(self, reader: Reader, by: Actor) -> None:
        super().__init__(reader.sources, lambda: reader.connection, reader.now)
        self.by, self.shared = by, reader
        self.limit = by.limits.processes

    def sees(self, process: Process) -> bool:
        """Whether they see and start its cases."""
        if not self.by.limits.has_process(process.key):
            return False
        teams = teams_of(process)
        return (
            self.by.oversees
            or not teams.groups.isdisjoint(self.by.groups)
            or not teams.lanes.isdisjoint(map(str.casefold, self.by.groups))
            or process.key in self._granted
        )

    def is_shut_out_of(self, process_key: str) -> bool:
        """True if the process belongs to some teams, and they are in none of them."""
        if self.by.oversees:
            return False
        if process_key not in self._shut_out:
            process = self.process(process_key, None)
            self._shut_out[process_key] = process is not None and self._is_closed(process)
        return self._shut_out[process_key]

    def deployed(self) -> list[Record]:
        """The current versions within their limit."""
        rows = processes.current_versions(self.connection)
        return [row for row in rows if self.by.limits.has_process(row.process_key)]

    def visible_processes(self) -> Sequence[Record]:
        """The current versions of the processes whose cases they see."""
        return [r for r in self.deployed() if self.by.oversees or self.sees(self.version(r.id))]

    def older_versions_of(self, hidden: Sequence[Record]) -> list[int]:
        """Of processes that they no longer see: the versions with open cases that name them."""
        keys = [row.process_key for row in hidden if row.number > 1]
        running = case_lists.versions_with_steps(self.connection, keys)
        return [each for each in running if self.sees(self.version(each))]

    def model(self, key: str, number: int | None = None) -> Process:
        """A version within their limit; without a number, the current one."""
        may_exist = key.isprintable() and 0 <= (number or 0) <= _LAST_VERSION
        if may_exist and self.by.limits.has_process(key) and (found := self.process(key, number)):
            return found
        raise (
            _no_such_process(key)
            if number is None
            else NotFound(f"There is no version {number} of {key!r:.80}.")
        )

    def model_with_id(self, version_id: int) -> Process:
        if not self.by.limits.has_process((process := self.version(version_id)).key):
            raise NotFound(f"There is no version with the id {version_id}.")
        return process

    def visible_process(self, key: str) -> Process:
        if not self.sees(process := self.model(key)):
            raise _no_such_process(key)
        return process

    def case(self, case_id: str) -> Record:
        case = case_lists.head(self.connection, case_id) if case_id.isalnum() else None
        if case is None and self.by.oversees and case_id.isalnum():
            erased = removals.erasure_of(self.connection, case_id)
            if erased is not None and self.by.limits.has_process(erased.process_key):
                raise NotFound(
                    Phrase(
                        "Case %(case)s was erased on %(day)s by %(name)s: %(reason)s",
                        case=case_id,
                        day=erased.at.date(),
                        name=erased.actor,
                        reason=erased.reason,
                    )
                )
        if case is None:
            raise absent_case(case_id)
        self.by.limits.check_case(case_id, case.process_key)
        if self.by.oversees or self.sees(self.model(case.process_key)):
            return case
        if case.ended_at is None and self.sees(self.version(case.version_id)):
            return case
        # A model can choose people as it runs, so a task in the case, open or done, counts too.
        if task_lists.involves(self.connection, case_id, self.person):
            return case
        raise no_such_case(case_id)

    def message_names(self) -> set[str] | None:
        """A message that found no case has no process. Theirs are the names no other awaits."""
        if self.limit is None:
            return None
        theirs: set[str] = set()
        others: set[str] = set()
        for row in processes.current_versions(self.connection):
            names = theirs if row.process_key in self.limit else others
            names |= self.version(row.id).awaited_messages
        return theirs - others

    @cached_property
    def covers(self) -> list[str]:
        """The absent people for whom they stand in now."""
        return staffing.covered_by(self.connection, self.by.name, self.now)

    @cached_property
    def person(self) -> task_lists.Person:
        """What the task lists need to know of them."""
        rows = [] if self.by.oversees else self.deployed()
        closed = [row.process_key for row in rows if self._is_closed(self.version(row.id))]
        groups, lanes = frozenset(self.by.groups), frozenset(self.shared.staffed_lanes)
        return task_lists.Person(
            self.by.name, groups, tuple(self.covers), lanes, frozenset(closed), self.now
        )

    def _is_closed(self, process: Process) -> bool:
        teams = teams_of(process)
        return not self.sees(process) and bool(
            teams.groups
            or process.key in self.shared.granted_processes
            or (teams.lanes and not teams.lanes.isdisjoint(self.shared.staffed_lanes))
        )

    @cached_property
    def _shut_out(self) -> dict[str, bool]:
        return {}

    @cached_property
    def _granted(self) -> set[str]:
        return grants.processes_of(self.connection, self.by.name, self.by.groups)


def _no_such_process(key: str) -> NotFound:
    return NotFound(Phrase("There is no process '%(process)s'.", process=key[:80]))
