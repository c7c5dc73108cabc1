"""Which processes and cases a caller may see or steer: a person, or a token as a `User`.

Roles say what a caller may do (`permissions`); this says to which cases.

- One case: `visible_case`, or `require_case` before a command on it.
- One process: `may_see_process`, or `require_process` where a key is all there is.
- A list or count: `visible_keys`, handed to the conditions in `models.limits`.
- What touches every process, such as pausing a topic: `require_no_limit`.
"""

from collections.abc import Collection, Sequence

from amends.engine.errors import Forbidden, NotFound, Phrase
from amends.engine.runtime.process import Process
from amends.engine.runtime.search import folded
from amends.engine.runtime.specs.tasks import UserTask
from amends.engine.transactions.reader import Reader
from amends.models.cases import case_lists, removals
from amends.models.db.paging import Page, Position
from amends.models.db.schema import Record
from amends.models.versions import processes
from amends.models.work import task_lists
from amends.webapp import context
from amends.webapp.accounts import User
from amends.webapp.accounts.groups import groups_named_in
from amends.webapp.permissions import Permission, allows


def visible_keys(reader: Reader, user: User) -> frozenset[str] | None:
    """The processes whose cases they see. None is all of them."""
    if allows(user, Permission.OVERSEE):
        return user.processes
    return frozenset(row.process_key for row in visible_processes(reader, user))


def visible_processes(reader: Reader, user: User) -> Sequence[Record]:
    """The current versions of the processes whose cases they see."""
    return [
        row
        for row in processes.current_versions(reader.connection)
        if within_limit(user, row.process_key)
        and (allows(user, Permission.OVERSEE) or may_see_process(user, reader.version(row.id)))
    ]


def within_limit(user: User, process_key: str) -> bool:
    """All that needs asking about models, and about a route that takes OVERSEE or STEER."""
    return user.processes is None or process_key in user.processes


def may_see_process(user: User, process: Process) -> bool:
    return within_limit(user, process.key) and (
        allows(user, Permission.OVERSEE)
        or process.key in user.granted
        or not groups_named_in(process).isdisjoint(user.groups)
        or not _lanes_of(process).isdisjoint(map(str.casefold, user.groups))
    )


def may_see_case(reader: Reader, user: User, case: Record) -> bool:
    """A model can choose people as it runs, so a task in the case, open or done, counts too."""
    if not within_limit(user, case.process_key):
        return False
    if allows(user, Permission.OVERSEE):
        return True
    current = reader.process(case.process_key, None)
    if current is not None and may_see_process(user, current):
        return True
    return task_lists.involves(reader.connection, case.id, reader.person(user.actor))


def find_cases(
    reader: Reader,
    user: User,
    process_keys: Collection[str],
    states: Collection[str],
    text: str,
    number: Position,
    business_key: str | None = None,
) -> Page:
    """Of these processes, or with none of all. A search finds every case that they may open."""
    keys = {row.process_key for row in visible_processes(reader, user)}
    text, others = folded(text.strip()), None
    if (text or business_key) and not allows(user, Permission.OVERSEE):
        wanted = [key for key in process_keys if within_limit(user, key)]
        limit = wanted if process_keys else user.processes
        others = task_lists.cases_involving(reader.person(user.actor), limit)
    keys.intersection_update(process_keys or keys)
    return case_lists.newest(reader.connection, keys, states, text, number, business_key, others)


def visible_case(reader: Reader, user: User, case_id: str) -> Record:
    case = case_lists.head(reader.connection, case_id)
    if case is None and allows(user, Permission.OVERSEE):
        erased = removals.erasure_of(reader.connection, case_id)
        if erased is not None and within_limit(user, erased.process_key):
            raise NotFound(
                Phrase(
                    "Case %(case)s was erased on %(day)s by %(name)s: %(reason)s",
                    case=case_id,
                    day=erased.at.date(),
                    name=erased.actor,
                    reason=erased.reason,
                )
            )
    if case is None or not may_see_case(reader, user, case):
        raise NotFound(Phrase("There is no case %(case)s.", case=case_id))
    return case


def require_case(case_id: str) -> Record:
    """For the caller, before a command: its refusal could name a task and who has it."""
    with context.engine().reading() as reader:
        return visible_case(reader, context.user(), case_id)


def visible_messages(reader: Reader, user: User) -> set[str] | None:
    """A message that found no case has no process. Theirs are the names that no other awaits."""
    if user.processes is None:
        return None
    theirs: set[str] = set()
    others: set[str] = set()
    for row in processes.current_versions(reader.connection):
        names = theirs if row.process_key in user.processes else others
        names |= reader.version(row.id).awaited_messages
    return theirs - others


def require_process(reader: Reader, user: User, process_key: str) -> Process:
    """Its current version."""
    process = reader.process(process_key, None)
    if process is None or not may_see_process(user, process):
        raise NotFound(Phrase("There is no process '%(process)s'.", process=process_key))
    return process


def require_no_limit(user: User) -> None:
    if user.processes is not None:
        raise Forbidden(Phrase("This concerns every process, and you are limited to some."))


def _lanes_of(process: Process) -> set[str]:
    return {
        task.lane.casefold()
        for task in process.elements.values()
        if isinstance(task, UserTask)
        and task.lane
        and not (task.candidate_groups or task.candidate_users)
    }
