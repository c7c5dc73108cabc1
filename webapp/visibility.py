"""Which processes and cases a person may see."""

from collections.abc import Sequence

from amends.engine.errors import NotFound
from amends.engine.runtime.process import Process
from amends.engine.runtime.specs.tasks import UserTask
from amends.engine.writing.reader import Reader
from amends.models import case_lists, processes, task_lists, timelines
from amends.models.schema import Record
from amends.webapp.accounts import User
from amends.webapp.permissions import Permission, allows


def visible_processes(reader: Reader, user: User) -> Sequence[Record]:
    """The current versions of the processes whose cases they see."""
    current = processes.current_versions(reader.connection)
    if allows(user, Permission.OVERSEE):
        return current
    return [row for row in current if _works_in(user, reader.version(row.id))]


def may_see_process(user: User, process: Process) -> bool:
    return allows(user, Permission.OVERSEE) or _works_in(user, process)


def may_see_case(reader: Reader, user: User, case: Record) -> bool:
    """A model can choose people as it runs, so a task in the case, open or done, counts too."""
    current = reader.process(case.process_key, None)
    return (
        (current is not None and may_see_process(user, current))
        or bool(task_lists.steps_meant_for(reader.connection, case.id, user.name, user.groups))
        or timelines.has_acted(reader.connection, case.id, user.name)
    )


def visible_case(reader: Reader, user: User, case_id: str) -> Record:
    case = case_lists.head(reader.connection, case_id)
    if case is None or not may_see_case(reader, user, case):
        raise NotFound(f"There is no case {case_id}.")
    return case


def _works_in(user: User, process: Process) -> bool:
    return any(
        group.strip() in user.groups
        for task in process.elements.values()
        if isinstance(task, UserTask) and task.candidate_groups and task.candidate_groups.is_literal
        for group in task.candidate_groups.source.split(",")
    )
