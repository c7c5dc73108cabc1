"""Mail about new tasks, for those who have asked for it."""

import json
import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from amends.engine.alerts.channels import Channel
from amends.engine.alerts.messages import Message, counted, linked, quoted, shortened
from amends.engine.alerts.notifier import Notifier
from amends.engine.engine import Engine
from amends.engine.errors import Invalid
from amends.engine.feed.following import TASK_MAIL
from amends.engine.runtime.effects import Happened
from amends.engine.transactions.reader import Reader
from amends.models.db.bulk import Writes
from amends.models.db.schema import Record
from amends.models.feed import alerts
from amends.models.people import task_mail
from amends.models.people.staffing import WORKING_ROLES

_ADDRESS = re.compile(r"[A-Za-z0-9][A-Za-z0-9._+'-]{0,63}@[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)+")
_MAX_ADDRESS = 254

_TaskKey = tuple[str, int]


def address_of(engine: Engine, user: str) -> str | None:
    with engine.database.read() as connection:
        row = task_mail.subscriber(connection, user)
    return row.address if row else None


def set_address(engine: Engine, user: str, address: str | None) -> None:
    """No address ends the mail."""
    writes: Writes = [(task_mail.REMOVE, [task_mail.NameRow(user)])]
    if address := (address or "").strip():
        if len(address) > _MAX_ADDRESS or not _ADDRESS.fullmatch(address):
            raise Invalid(f"{address!r:.80} is not one mail address, such as name@example.org.")
        writes = [(task_mail.SAVE, [task_mail.AddressRow(user, address)])]
    with engine.database.write() as connection:
        engine.database.dialect.write(connection, writes)


@dataclass(frozen=True)
class _Task:
    row: Record
    named: dict[str, set[str]]

    def is_for(self, name: str, groups: Collection[str]) -> bool:
        if name in self.named["barred"]:
            return False
        if self.row.assignee is not None:
            return bool(self.row.assignee == name)
        if lanes := self.named["lane"]:
            return not lanes.isdisjoint(map(str.casefold, groups))
        users, teams = self.named["user"], self.named["group"]
        return not (users or teams) or name in users or not teams.isdisjoint(groups)


class TaskMailer(Notifier):
    def __init__(self, engine: Engine) -> None:
        settings = engine.settings.task_mail
        assert settings is not None
        self._channel = Channel(settings.url_env, "Mail about new tasks", is_mail=True)
        super().__init__(
            engine, TASK_MAIL, [Happened.TASK_OPENED, Happened.TASK_ASSIGNED], settings
        )

    def notices_of(self, reader: Reader, entries: list[tuple[int, Record]]) -> Writes:
        if not (people := task_mail.subscribers(reader.connection)):
            return []
        # Whoever takes a task, or gives it back, knows of it already.
        changed_by = {(entry.case_id, entry.step): entry.actor for _, entry in entries}
        tasks = _open_tasks(reader, changed_by)
        rows = [
            alerts.NoticeRow(TASK_MAIL, f"{TASK_MAIL}:{person.name}", "tasks", reader.now, *key)
            for person in people
            for key in _tasks_of(person, tasks)
            if changed_by[key] != person.name
        ]
        return [(alerts.NOTE, rows)]

    def tell(self, recipient: str) -> bool:
        with self.engine.reading() as reader:
            person = task_mail.subscriber(reader.connection, recipient.partition(":")[2])
            tasks = _open_tasks(reader, task_mail.noted_tasks(reader.connection, recipient))
            if person is None or not (theirs := _tasks_of(person, tasks)):
                return False
            message = _message(reader, [tasks[key].row for key in theirs])
        self._channel.send(message, to=person.address)
        return True


def _open_tasks(reader: Reader, keys: Collection[_TaskKey]) -> dict[_TaskKey, _Task]:
    rows, candidates = task_mail.tasks_and_candidates(reader.connection, (key[0] for key in keys))
    tasks = {
        key: _Task(row, defaultdict(set))
        for row in rows
        if (key := (row.case_id, row.step)) in keys
    }
    for candidate in candidates:
        if task := tasks.get((candidate.case_id, candidate.step)):
            task.named[candidate.kind].add(candidate.name)
    staffed = reader.staffed_lanes()
    for task in tasks.values():
        task.named["lane"] &= staffed
    return tasks


def _tasks_of(person: Record, tasks: dict[_TaskKey, _Task]) -> list[_TaskKey]:
    if WORKING_ROLES.isdisjoint(json.loads(person.roles)):
        return []
    groups = json.loads(person.groups)
    return [key for key, task in tasks.items() if task.is_for(person.name, groups)]


def _message(reader: Reader, tasks: list[Record]) -> Message:
    public_url, paragraphs = reader.settings.public_url, []
    for task in tasks:
        process = reader.version(task.version_id)
        case = f", case {quoted(task.business_key)}" if task.business_key else ""
        text = f"{quoted(process.label(task.element))} in {quoted(process.name)}{case}"
        paragraphs.append(linked(text, public_url, f"/tasks/{task.case_id}/{task.step}"))
    footer = linked("You can stop this mail on the page “Mail”.", public_url, "/mail")
    return Message(
        f"Amends: {counted(len(tasks), 'new task', 'new tasks')}",
        "\n\n".join([*shortened(paragraphs), footer]),
    )
