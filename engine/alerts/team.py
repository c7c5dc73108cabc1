"""Alerts to a team: incidents, deadlines at risk, and jobs that no worker takes."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from amends.engine.alerts.channels import Channel
from amends.engine.alerts.messages import Message, counted, linked, quoted, shortened
from amends.engine.alerts.notifier import Notifier
from amends.engine.engine import Engine
from amends.engine.feed.following import is_of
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
            message = _message(reader, incidents, deadlines, jobs, self._jobs_after)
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
    waited: timedelta,
) -> Message | None:
    public_url = reader.settings.public_url

    def incident_count(rows: Sequence[Record]) -> str:
        return counted(sum(row.size for row in rows), "incident", "incidents")

    def deadline_count(rows: Sequence[Record]) -> str:
        return counted(sum(row.size for row in rows), "deadline", "deadlines") + " at risk"

    def job_count(rows: Sequence[Record]) -> str:
        return counted(sum(row.size for row in rows), "job", "jobs") + " not taken"

    def place(row: Record, count: str, list_path: str) -> str:
        process = reader.version(row.version_id)
        case = quoted(row.business_key) if row.business_key else row.case_id
        text = (
            f"{count} at {quoted(process.label(row.element))} in {quoted(process.name)}, "
            f"{'in' if row.size == 1 else 'among them'} case {case}."
        )
        return linked(text, public_url, f"/cases/{row.case_id}" if row.size == 1 else list_path)

    minutes = counted(round(waited / timedelta(minutes=1)), "minute", "minutes")
    paragraphs = [
        *shortened(
            [
                place(row, f"{incident_count([row])} ({row.kind.replace('_', ' ')})", "/incidents")
                for row in incidents
            ]
        ),
        *shortened([place(row, deadline_count([row]), "/overview") for row in deadlines]),
        *shortened(
            [
                linked(
                    f"{job_count([row])} from the topic {quoted(row.topic)} for {minutes} or more.",
                    public_url,
                    "/topics",
                )
                for row in jobs
            ]
        ),
    ]
    parts = (incidents, incident_count), (deadlines, deadline_count), (jobs, job_count)
    title = "Amends: " + ", ".join(count(rows) for rows, count in parts if rows)
    return Message(title, "\n\n".join(paragraphs)) if paragraphs else None
