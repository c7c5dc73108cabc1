"""Whose a task is. Commands, pages and mail all ask here.

Lists cannot ask about each task, so `models.work.task_lists` says the same in SQL. A test holds
the two to each other.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import cast

from amends.client.values import decode
from amends.engine.access import principals
from amends.engine.access.principals import Account
from amends.engine.access.visibility import Viewer
from amends.engine.actors import Actor
from amends.engine.errors import Conflict, Forbidden, Phrase, Rejected
from amends.engine.runtime.effects import Happened
from amends.engine.runtime.specs.tasks import UserTask
from amends.engine.runtime.token import Token
from amends.engine.runtime.work import TaskWork
from amends.engine.transactions.reader import Reader
from amends.models.cases import timelines
from amends.models.db.schema import Record
from amends.models.work import task_lists


@dataclass(frozen=True)
class Audience:
    """Those whom one open task names."""

    case_id: str
    step: int
    process: str
    """That of its case, also for a task of a called process."""
    task: UserTask
    assignee: str | None
    named: Mapping[str, Sequence[str]]
    """By kind: `user`, `group`, `lane` and `barred`."""

    @classmethod
    def of_token(cls, token: Token, task: UserTask) -> "Audience":
        case, assignee = token.case, token.work_as(TaskWork).assignee
        return cls(case.id, token.id, case.process.key, task, assignee, task.candidates(token))

    @property
    def has_candidates(self) -> bool:
        return bool(self.named["user"] or self.named["group"])

    def is_candidate(self, viewer: Viewer) -> bool:
        """Whether they could take it, if it were free and they were not barred."""
        by = viewer.by
        if not by.limits.has_process(self.process):
            return False
        if self.has_candidates:
            return by.name in self.named["user"] or not by.groups.isdisjoint(self.named["group"])
        # A lane that names no group with a member in it is only a part of the drawing.
        if any(self.named["lane"]) and (
            lanes := viewer.shared.staffed_lanes & {*self.named["lane"]}
        ):
            return not lanes.isdisjoint(map(str.casefold, by.groups))
        return not viewer.is_shut_out_of(self.process)

    def is_barred(self, by: Actor) -> bool:
        return by.name in self.named["barred"] or by.person in self.named["barred"]

    def is_for(self, viewer: Viewer) -> bool:
        """Whether it is on their own to-do list, stand-ins aside."""
        if self.is_barred(viewer.by) or not viewer.by.limits.has_process(self.process):
            return False
        return self.assignee == viewer.by.name if self.assignee else self.is_candidate(viewer)

    def check_may_do(self, viewer: Viewer) -> str | None:
        """Gives the absent person in whose place they act, if it is not theirs otherwise."""
        by = viewer.by
        self.check_not_barred(by)
        if by.does_any_task or (self.is_for(viewer) and not self._has_lost_group(viewer)):
            return None
        owners = [self.assignee] if self.assignee else self.named["user"]
        for absent in viewer.covers:
            if absent in owners and absent not in self.named["barred"]:
                return absent
        if self.assignee not in (None, by.name):
            raise self.taken()
        raise self.not_theirs()

    def may_do(self, viewer: Viewer) -> bool:
        try:
            self.check_may_do(viewer)
        except Rejected:
            return False
        return True

    def check_not_barred(self, by: Actor) -> None:
        if self.is_barred(by):
            raise self.task.barring(by.name)

    def was_given_by_name(self, reader: Reader) -> bool:
        """False if its assignee took it, or was handed it, as one of its candidates."""
        unsaved = [
            entry
            for entry in reader.effects.history
            if (entry.case_id, entry.step, entry.kind) == (self.case_id, self.step, _ASSIGNED)
        ]
        entries = unsaved or timelines.of_steps(
            reader.connection, self.case_id, [self.step], [_ASSIGNED]
        )
        if not entries:
            return True  # The model assigned it.
        details = decode(entries[-1].details or "{}")
        return bool(details.get("by_name", entries[-1].actor != self.assignee))

    def taken(self) -> Conflict:
        return Conflict(
            Phrase("%(name)s has taken '%(step)s'.", name=self.assignee, step=self.task.label)
        )

    def not_theirs(self) -> Forbidden:
        names = ", ".join([*self.named["group"], *self.named["user"]]) or self.task.lane
        if not names:
            return Forbidden(Phrase("This task is for someone else."))
        return Forbidden(Phrase("'%(step)s' is for %(names)s.", step=self.task.label, names=names))

    def _has_lost_group(self, viewer: Viewer) -> bool:
        """Such a task goes back to its group, but a request may arrive before it has."""
        return (
            self.assignee is not None
            and self.has_candidates
            and not self.is_candidate(viewer)
            and not self.was_given_by_name(viewer.shared)
        )


_ASSIGNED = Happened.TASK_ASSIGNED


def audiences_of(reader: Reader, tasks: Sequence[Record]) -> list[Audience]:
    """One for each row of an open task."""
    named: dict[tuple[str, int], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for row in task_lists.candidates_in(reader.connection, {task.case_id for task in tasks}):
        named[row.case_id, row.step][row.kind].append(row.name)
    return [
        Audience(
            row.case_id,
            row.step,
            row.called_from or row.process_key,
            cast("UserTask", reader.version(row.version_id).elements[row.element].activity),
            row.assignee,
            named[row.case_id, row.step],
        )
        for row in tasks
    ]


def lost_by(reader: Reader, accounts: Iterable[Account]) -> list[Audience]:
    """The tasks that these people hold and may not keep, as their accounts are now."""
    lost = []
    by_name = {each.name: (each, Viewer(reader, principals.of_account(each))) for each in accounts}
    for task in audiences_of(reader, task_lists.assigned_to(reader.connection, by_name)):
        account, viewer = by_name[task.assignee or ""]
        if account.does_tasks and viewer.by.limits.has_process(task.process):
            is_lost = not task.is_candidate(viewer) and not task.was_given_by_name(reader)
        else:
            # One that was only ever meant for them has no group to go back to.
            is_lost = task.has_candidates or not task.was_given_by_name(reader)
        if is_lost:
            lost.append(task)
    return lost
