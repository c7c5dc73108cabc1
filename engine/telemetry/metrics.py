"""Prometheus metrics: this node's commits, and what the database says of all nodes."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from datetime import datetime
from operator import attrgetter
from pathlib import Path

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import exc

from amends.engine.engine import Engine
from amends.engine.feed.following import follower_names
from amends.engine.runtime.effects import Happened
from amends.engine.telemetry.siblings import Siblings
from amends.engine.transactions.reader import Reader
from amends.engine.writing.commit import Commit
from amends.models.cases import holds
from amends.models.feed import broker_letters, deliveries, outbox
from amends.models.work import abandoned_threads, agenda, gauges, heartbeat, topics

_SECONDS = 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10
_kind_of = attrgetter("kind")


class Metrics(Collector):
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._own = _NodeFigures(engine).registry
        self._nodes: CollectorRegistry | Siblings = self._own

    def shared(self, folder: Path, number: int) -> AbstractContextManager[None]:
        """Inside it, the figures are those of all the nodes that name this folder."""
        self._nodes = Siblings(folder, number, self._own)
        return self._nodes.sharing()

    def as_text(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        yield from self._nodes.collect()
        try:
            with self._engine.reading() as reader:
                found = [*_delays(reader), *_work(reader), *_receivers(reader)]
        except (exc.OperationalError, exc.InterfaceError, exc.TimeoutError):
            found = []
        yield GaugeMetricFamily("amends_database_up", "Whether the database answers.", bool(found))
        yield from found


class _NodeFigures(Collector):
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.registry = registry = CollectorRegistry()
        self._events: Counter[str] = Counter(dict.fromkeys(Happened, 0))
        self._size = Histogram(
            "amends_commit_commands",
            "Commands that share a commit.",
            registry=registry,
            buckets=[2**power for power in range(9)],
        )
        self._seconds = Histogram(
            "amends_commit_seconds", "Time of a transaction.", registry=registry, buckets=_SECONDS
        )
        self._latency = Histogram(
            "amends_command_latency_seconds",
            "Time from arrival to commit, of the oldest command of each commit.",
            registry=registry,
            buckets=_SECONDS,
        )
        ProcessCollector(registry=registry)
        registry.register(self)
        engine.writer.watchers += (self._count,)

    def _count(self, commit: Commit) -> None:
        self._size.observe(commit.commands)
        self._seconds.observe(commit.seconds)
        self._latency.observe(commit.latency)
        self._events.update(map(_kind_of, commit.batch.effects.history))

    def collect(self) -> Iterator[Metric]:
        events = CounterMetricFamily(
            "amends_events", "History entries that this node has committed.", labels=["kind"]
        )
        for kind, count in self._events.items():
            events.add_metric([kind], count)
        yield events
        yield GaugeMetricFamily(
            "amends_broken_cases",
            "Cases that this node cannot run or save, and passes over. Its log names them.",
            len(self._engine.writer.quarantine.names()),
        )
        yield from _brokers(self._engine)


def _gauge(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    gauge = GaugeMetricFamily(f"amends_{name}", meaning, labels=[label])
    for text, value in values.items():
        gauge.add_metric([text], value)
    return gauge


def _brokers(engine: Engine) -> Iterator[Metric]:
    up = {each.name: float(each.is_ready) for each in engine.broker_links}
    yield _gauge("broker_up", "Whether this node can use the broker.", "connection", up)
    opened = CounterMetricFamily(
        "amends_broker_connections", "How often it has connected.", labels=["connection"]
    )
    for each in engine.broker_links:
        opened.add_metric([each.name], each.connections)
    yield opened


def _age(moment: datetime | None, now: datetime) -> float:
    return max((now - moment).total_seconds(), 0) if moment else 0


def _delays(reader: Reader) -> Iterator[Metric]:
    connection, now = reader.connection, reader.now
    yield GaugeMetricFamily(
        "amends_timer_lag_seconds",
        "How late the most overdue timer or lease is.",
        _age(agenda.read(connection, now).next_due, now),
    )
    yield GaugeMetricFamily(
        "amends_idle_seconds",
        "Time since any case last moved.",
        _age(gauges.last_progress(connection), now),
    )
    yield GaugeMetricFamily(
        "amends_scheduler_silent_seconds",
        "Time since a scheduler on any node last reported.",
        _age(*heartbeat.last(connection)),
    )


def _work(reader: Reader) -> Iterator[Metric]:
    jobs = gauges.jobs_by_topic(reader.connection, reader.now)
    ages = {topic: _age(since, reader.now) for topic, since, _ in jobs}
    yield _gauge("oldest_job_seconds", "How long the oldest job is on offer.", "topic", ages)
    yield _gauge("jobs_available", "Jobs on offer.", "topic", {row[0]: row[2] for row in jobs})
    paused = {row.topic: 1.0 for row in topics.paused(reader.connection)}
    yield _gauge("topic_paused", "Topics that are paused.", "topic", paused)
    hung = abandoned_threads.by_topic(reader.connection, reader.now)
    yield _gauge("abandoned_threads", "Handlers that run past their time-out.", "topic", hung)
    yield GaugeMetricFamily(
        "amends_cases_on_hold",
        "Cases whose `never` jobs are held, since the database was restored or copied.",
        holds.count(reader.connection, gauges.MOST_COUNTED),
    )
    counts = list(gauges.by_process(reader.connection))
    for column, name, meaning in (
        (1, "incidents_open", "Steps that wait for a person to resolve an incident."),
        (2, "cases_undoing", "Cases whose cancel with undo is under way."),
        (3, "undo_steps_left", "Steps that those cases have yet to undo."),
    ):
        yield _gauge(name, meaning, "process", {row[0]: float(row[column]) for row in counts})


def _receivers(reader: Reader) -> Iterator[Metric]:
    connection = reader.connection
    head, _ = outbox.head(connection)
    followers = gauges.follower_positions(connection, follower_names(reader.settings))
    behind = {row.name: head - row.position for row in followers}
    yield _gauge("feed_behind", "Positions of the feed that are not yet read.", "follower", behind)
    tally = deliveries.tally(connection)
    waiting, dead = ({row.webhook: row[column] for row in tally} for column in (1, 2))
    yield _gauge("deliveries_waiting", "Events that a webhook has yet to take.", "webhook", waiting)
    yield _gauge("dead_letters", "Events that were given up on.", "webhook", dead)
    kept = broker_letters.counts(connection)
    yield _gauge("broker_dead_letters", "Messages that could not be taken.", "source", kept)
