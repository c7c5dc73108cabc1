"""OpenTelemetry spans. A case is one trace, whose ids every node and worker works out alike."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.trace.sampling import ALWAYS_ON

from amends.client.handlers import span_id, trace_id
from amends.client.values import decode
from amends.engine.engine import Engine
from amends.engine.runtime.case import Case
from amends.engine.runtime.effects import Happened, HistoryRow
from amends.engine.runtime.names import attempt_id, step_id
from amends.engine.writing.commit import Commit

_STEP_ENDS = {
    Happened.STEP_COMPLETED,
    Happened.STEP_FAILED,
    Happened.STEP_INTERRUPTED,
    Happened.STEP_SKIPPED,
}
_CASE_ENDS = {Happened.CASE_COMPLETED, Happened.CASE_CANCELLED, Happened.CASE_COMPENSATED}
_FAILURES = {Happened.STEP_FAILED, Happened.ATTEMPT_FAILED, Happened.INCIDENT_OPENED}


@contextmanager
def tracing(engine: Engine) -> Iterator[None]:
    """Exports where the OTEL_EXPORTER_OTLP_* variables say, and flushes at the end."""
    spans = _Spans()
    spans.provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    engine.writer.watchers += (spans.add,)
    engine.writer.notes_attempts = True
    try:
        yield
    finally:
        spans.provider.shutdown()


class _Spans(IdGenerator):
    """A span is made when it is over, so that none is held open through days and restarts."""

    def __init__(self) -> None:
        resource = Resource.create({"service.name": os.environ.get("OTEL_SERVICE_NAME", "amends")})
        self.provider = TracerProvider(ALWAYS_ON, resource, False, id_generator=self)
        self._tracer = self.provider.get_tracer("amends")
        self._trace = self._span = 0

    def generate_trace_id(self) -> int:
        return self._trace

    def generate_span_id(self) -> int:
        return self._span

    def add(self, commit: Commit) -> None:
        batch = commit.batch
        for entry in batch.effects.history:
            self._add_entry(batch.cases[entry.case_id], entry)
        for case_id, step, attempt, sent_at in batch.attempts or ():
            ids = attempt_id(case_id, step, attempt), step_id(case_id, step)
            self._emit(batch.cases[case_id], "attempt", ids, sent_at, batch.now, attempt=attempt)

    def _add_entry(self, case: Case, entry: HistoryRow) -> None:
        """Only ids and kinds go out: causes, names and keys may be personal."""
        name, start = f"{entry.kind} {entry.element or ''}".strip(), entry.at
        ids: tuple[str, str | None] = f"{case.id}#{entry.number}", case.id
        step = step_id(case.id, entry.step or 0)
        if entry.kind is Happened.CASE_STARTED:
            name, ids = case.process.key, (case.id, None)
        elif entry.kind in _CASE_ENDS:
            start = case.started_at
        elif entry.kind in _STEP_ENDS:
            name, ids, start = entry.element or name, (step, case.id), entry.since or start
        elif entry.kind is Happened.ATTEMPT_FAILED:
            details = decode(entry.details or "{}")
            name, ids = "attempt", (attempt_id(case.id, entry.step or 0, details["attempt"]), step)
            start = datetime.fromisoformat(details.get("sent_at", start.isoformat()))
        self._emit(case, name, ids, start, entry.at, kind=entry.kind.value, step=entry.step)

    def _emit(
        self,
        case: Case,
        name: str,
        ids: tuple[str, str | None],
        start: datetime,
        end: datetime,
        **facts: str | int | None,
    ) -> None:
        own, parent = ids
        self._trace, self._span = int(trace_id(case.id), 16), int(span_id(own), 16)
        above = trace.INVALID_SPAN
        if parent is not None:
            flags = trace.TraceFlags(trace.TraceFlags.SAMPLED)
            context = trace.SpanContext(self._trace, int(span_id(parent), 16), False, flags)
            above = trace.NonRecordingSpan(context)
        facts |= {"case_id": case.id, "process": case.process.key}
        span = self._tracer.start_span(
            name,
            trace.set_span_in_context(above),
            attributes={f"amends.{key}": fact for key, fact in facts.items() if fact is not None},
            start_time=_nanoseconds(start),
        )
        if facts.get("kind") in _FAILURES:
            span.set_status(trace.StatusCode.ERROR)
        span.end(_nanoseconds(end))


def _nanoseconds(moment: datetime) -> int:
    return round(moment.timestamp() * 1e6) * 1000
