"""Mail about new tasks, for those who have asked for it."""

from collections.abc import Collection
from gettext import NullTranslations

from amends.engine.access import accounts, principals
from amends.engine.access.tasks import Audience, audiences_of
from amends.engine.access.visibility import Viewer
from amends.engine.alerts.channels import Channel
from amends.engine.alerts.messages import Message, linked, quoted, shortened
from amends.engine.alerts.notifier import Notifier
from amends.engine.engine import Engine
from amends.engine.feed.following import TASK_MAIL
from amends.engine.languages import catalogue
from amends.engine.runtime.effects import Happened
from amends.engine.transactions.reader import Reader
from amends.models.db.bulk import Writes
from amends.models.db.schema import Record
from amends.models.feed import alerts
from amends.models.people import task_mail
from amends.models.work import task_lists

_TaskKey = tuple[str, int]


class TaskMailer(Notifier):
    def __init__(self, engine: Engine) -> None:
        settings = engine.settings.task_mail
        assert settings is not None
        self._channel = Channel(settings.url_env, "Mail about new tasks", is_mail=True)
        kinds = [Happened.TASK_OPENED, Happened.TASK_ASSIGNED, Happened.TASK_SENT_BACK]
        super().__init__(engine, TASK_MAIL, kinds, settings)

    def notices_of(self, reader: Reader, entries: list[tuple[int, Record]]) -> Writes:
        if not (people := task_mail.subscribers(reader.connection)):
            return []
        # Whoever takes a task, or gives it back, knows of it already.
        changed_by = {(entry.case_id, entry.step): entry.actor for _, entry in entries}
        tasks = _open_tasks(reader, changed_by)
        rows = [
            alerts.NoticeRow(TASK_MAIL, f"{TASK_MAIL}:{person.name}", "tasks", reader.now, *key)
            for person in people
            for key in ((row.case_id, row.step) for row in _tasks_of(reader, person, tasks))
            if changed_by[key] != person.name
        ]
        return [(alerts.NOTE, rows)]

    def tell(self, recipient: str) -> bool:
        with self.engine.reading() as reader:
            person = task_mail.subscriber(reader.connection, recipient.partition(":")[2])
            tasks = _open_tasks(reader, task_mail.noted_tasks(reader.connection, recipient))
            if person is None or not (theirs := _tasks_of(reader, person, tasks)):
                return False
            message = _message(reader, theirs, catalogue(person.language))
        self._channel.send(message, to=person.address)
        return True


def _open_tasks(reader: Reader, keys: Collection[_TaskKey]) -> list[tuple[Record, Audience]]:
    rows = task_lists.in_cases(reader.connection, {case_id for case_id, _ in keys})
    rows = [row for row in rows if (row.case_id, row.step) in keys]
    return list(zip(rows, audiences_of(reader, rows), strict=True))


def _tasks_of(reader: Reader, person: Record, tasks: list[tuple[Record, Audience]]) -> list[Record]:
    account = accounts.account_of(person)
    viewer = Viewer(reader, principals.of_account(account))
    return [row for row, audience in tasks if account.does_tasks and audience.is_for(viewer)]


def _message(reader: Reader, tasks: list[Record], words: NullTranslations) -> Message:
    public_url, paragraphs, _ = reader.settings.public_url, [], words.gettext
    for task in tasks:
        process = reader.version(task.version_id)
        text = (
            _("%(step)s in %(process)s, case %(case)s")
            if task.business_key
            else _("%(step)s in %(process)s")
        )
        text %= {
            "step": quoted(process.label(task.element)),
            "process": quoted(process.name),
            "case": quoted(task.business_key or ""),
        }
        paragraphs.append(linked(text, public_url, f"/tasks/{task.case_id}/{task.step}"))
    footer = linked(_("You can stop this mail on the page “Mail”."), public_url, "/mail")
    title = words.ngettext("%(n)s new task", "%(n)s new tasks", len(tasks)) % {"n": len(tasks)}
    return Message(f"Amends: {title}", "\n\n".join([*shortened(paragraphs, words), footer]))
