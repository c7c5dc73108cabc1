"""Alerts to a team: incidents, deadlines at risk, jobs that no worker takes, late refusals."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from gettext import NullTranslations

from amends.engine.alerts.channels import Channel
from amends.engine.alerts.messages import Message, linked, quoted, shortened
from amends.engine.alerts.notifier import Notifier
from amends.engine.engine import Engine
from amends.engine.feed.following import is_of
from amends.engine.languages import catalogue
from amends.engine.runtime.effects import Happened
from amends.engine.settings.receivers import length_of
from amends.engine.transactions.reader import Reader
from amends.models.db.bulk import Writes
from amends.models.db.schema import Record
from amends.models.feed import alerts
from amends.models.feed.alerts import NoticeRow, StalledRow

_ABOUT: dict[str, str] = {
    Happened.INCIDENT_OPENED: "incidents",
    Happened.DEADLINE_AT_RISK: "deadlines",
}
_BETWEEN_LOOKS_AT_JOBS = timedelta(minutes=1)


class TeamAlerts(Notifier):
    def __init__(self, engine: Engine, name: str) -> None:
        self._alert = alert = engine.settings.alerts[name]
        self._channel = Channel(alert.url_env, f"The alert '{name}'")
        self._jobs_after = length_of(alert.jobs_after)
        self._looked_at_jobs: datetime | None = None
        kinds = [kind for kind, about in _ABOUT.items() if about in alert.about]
        super().__init__(engine, f"alert:{name}", kinds, alert)

    def round(self) -> float:
        now, last = self.engine.clock.now(), self._looked_at_jobs
        if "jobs" in self._alert.about and (not last or now - last >= _BETWEEN_LOOKS_AT_JOBS):
            self._look_at_jobs()
            self._looked_at_jobs = now
        return super().round()

    def notices_of(self, reader: Reader, entries: list[tuple[int, Record]]) -> Writes:
        rows = [
            NoticeRow(self.name, self.name, _ABOUT[e.kind], reader.now, e.case_id, e.number)
            for _, e in entries
            if is_of(reader, e, self._alert.processes)
        ]
        return [(alerts.NOTE, rows)]

    def tell(self, recipient: str) -> bool:
        with self.engine.reading() as reader:
            incidents = alerts.open_incidents(reader.connection, recipient)
            deadlines = alerts.open_deadlines(reader.connection, recipient)
            noted = alerts.noted_topics(reader.connection, recipient)
            jobs = [row for row in self._stalled(reader) if row.topic in noted] if noted else []
            message = _message(
                reader,
                incidents,
                deadlines,
                jobs,
                alerts.listed_refusals(reader.connection, recipient),
                self._jobs_after,
                catalogue(self._alert.language),
            )
        if message:
            self._channel.send(message)
        return message is not None

    def _stalled(self, reader: Reader) -> Sequence[Record]:
        since = reader.now - self._jobs_after
        return alerts.waiting_jobs(reader.connection, since, self._alert.processes)

    def _look_at_jobs(self) -> None:
        """A topic is noted when it stalls, and not again before it has recovered."""
        with self.engine.reading() as reader:
            stalled = {row.topic for row in self._stalled(reader)}
            if stalled == alerts.known_as_stalled(reader.connection, self.name):
                return
        with self.locked() as connection:
            name, known = self.name, alerts.known_as_stalled(connection, self.name)
            new, recovered = stalled - known, known - stalled
            writes: Writes = [
                (alerts.NOTE, [NoticeRow(name, name, "jobs", reader.now, topic=t) for t in new]),
                (alerts.ADD_STALLED, [StalledRow(name, topic) for topic in new]),
                (alerts.REMOVE_STALLED, [StalledRow(name, topic) for topic in recovered]),
            ]
            self.engine.database.dialect.write(connection, writes)


def _message(
    reader: Reader,
    incidents: Sequence[Record],
    deadlines: Sequence[Record],
    jobs: Sequence[Record],
    refusals: Sequence[Record],
    waited: timedelta,
    words: NullTranslations,
) -> Message | None:
    public_url, ngettext = reader.settings.public_url, words.ngettext

    def incident_count(n: int) -> str:
        return ngettext("%(n)s incident", "%(n)s incidents", n) % {"n": n}

    def deadline_count(n: int) -> str:
        return ngettext("%(n)s deadline at risk", "%(n)s deadlines at risk", n) % {"n": n}

    def job_count(n: int) -> str:
        return ngettext("%(n)s job not taken", "%(n)s jobs not taken", n) % {"n": n}

    def refusal_count(n: int) -> str:
        return ngettext(
            "%(num)s request of an application was refused",
            "%(num)s requests of applications were refused",
            n,
        ) % {"num": n}

    def refused(row: Record) -> str:
        return linked(f"{refusal_count(row.size)}: {quoted(row.name)}.", public_url, "/messages")

    def place(row: Record, count: str, list_path: str) -> str:
        process = reader.version(row.version_id)
        text = ngettext(
            "%(count)s at %(step)s in %(process)s, in case %(case)s.",
            "%(count)s at %(step)s in %(process)s, among them case %(case)s.",
            row.size,
        ) % {
            "count": count,
            "step": quoted(process.label(row.element)),
            "process": quoted(process.name),
            "case": quoted(row.business_key) if row.business_key else row.case_id,
        }
        return linked(text, public_url, f"/cases/{row.case_id}" if row.size == 1 else list_path)

    def incident(row: Record) -> str:
        kind = words.pgettext("incident", row.kind.replace("_", " "))
        return place(row, f"{incident_count(row.size)} ({kind})", "/incidents")

    def stalled(row: Record) -> str:
        minutes = round(waited / timedelta(minutes=1))
        text = ngettext(
            "%(count)s from the topic %(topic)s for %(n)s minute or more.",
            "%(count)s from the topic %(topic)s for %(n)s minutes or more.",
            minutes,
        ) % {"count": job_count(row.size), "topic": quoted(row.topic), "n": minutes}
        return linked(text, public_url, "/topics")

    paragraphs = [
        *shortened(list(map(incident, incidents)), words),
        *shortened([place(row, deadline_count(row.size), "/overview") for row in deadlines], words),
        *shortened(list(map(stalled, jobs)), words),
        *shortened(list(map(refused, refusals)), words),
    ]
    parts = [
        (incidents, incident_count),
        (deadlines, deadline_count),
        (jobs, job_count),
        (refusals, refusal_count),
    ]
    title = ", ".join(count(sum(row.size for row in rows)) for rows, count in parts if rows)
    return Message(f"Amends: {title}", "\n\n".join(paragraphs)) if paragraphs else None
