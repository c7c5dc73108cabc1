"""Where the cases of a test stand."""

import traceback
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from amends.client import Job
from amends.engine.engine import Engine
from amends.engine.runtime.effects import Happened, StepKind
from amends.engine.runtime.names import split_attempt_id
from amends.engine.runtime.token import number_of
from amends.engine.testing.matching import Mismatch, NothingReady, Variables, has
from amends.models.cases import whole_database
from amends.models.db.schema import Record
from amends.models.work import incidents

WORK = (StepKind.JOB, StepKind.TASK, StepKind.RECEIVE)


class Observer:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._arrival: dict[tuple[str, int], int] = {}
        self._case_order: dict[str, None] = {}
        self._errors: dict[tuple[str, int], BaseException | None] = {}
        """By step, what its handler raised on the last attempt."""

    def steps(self) -> list[Record]:
        """The rows of all open steps, oldest first."""
        with self.engine.database.read() as connection:
            rows = sorted(
                whole_database.open_steps(connection), key=lambda row: number_of(row.step)
            )
        # The clock stands still between steps, so it cannot tell which came first.
        for row in rows:
            self._arrival.setdefault((row.case_id, row.step), len(self._arrival))
        return sorted(rows, key=lambda row: self._arrival[row.case_id, row.step])

    def open(self) -> list[str]:
        return sorted(step.element for step in self.steps() if _is_open(step))

    def available(self) -> list[str]:
        return sorted(step.element for step in self.steps() if self._is_available(step))

    def incidents(self) -> list[str]:
        return sorted(step.element for step in self.steps() if step.incident)

    def incident_causes(self) -> Iterator[str]:
        """For each open incident, its cause, and the traceback of the handler that led to it."""
        for step in self.steps():
            if step.incident:
                with self.engine.database.read() as connection:
                    incident = incidents.find(connection, step.case_id, step.incident)
                assert incident is not None
                error = self._errors.get((step.case_id, step.step))
                lines = traceback.format_exception(error) if error else []
                yield f"incident at {step.element}: {incident.cause}\n{''.join(lines)}".rstrip()

    def note_error(self, job: Job, error: BaseException | None) -> None:
        self._errors[split_attempt_id(job.id)[:2]] = error

    def explain(self, failure: BaseException) -> None:
        """Adds the open incidents to what a failed test shows."""
        with suppress(Exception):  # The test may have failed because its database is gone.
            for cause in self.incident_causes():
                if cause not in getattr(failure, "__notes__", ()) and cause not in str(failure):
                    failure.add_note(cause)

    def sees(self, element: str) -> Mapping[str, Any]:
        for step in self.steps():
            if step.element == element and _is_open(step):
                return self.engine.variables(step.case_id, step.step)
        raise Mismatch(f"Nothing is open at '{element}'. Open: {self.open()}")

    def completed(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        with self.engine.database.read() as connection:
            for row in whole_database.entry_counts(connection, Happened.STEP_COMPLETED):
                counts[row.element] += row.times
        return counts

    def cases(self) -> list[Record]:
        """In the order of their starts."""
        with self.engine.database.read() as connection:
            rows = {row.id: row for row in whole_database.case_states(connection)}
        self._case_order.update(dict.fromkeys(rows))
        return [rows[case_id] for case_id in self._case_order]

    @property
    def first_case(self) -> str:
        if not self._case_order:
            raise Mismatch("No case has been started.")
        return next(iter(self._case_order))

    @property
    def state(self) -> str:
        first = self.first_case
        return str(next(row.state for row in self.cases() if row.id == first))

    @property
    def ended(self) -> bool:
        first = self.first_case
        return any(row.ended_at for row in self.cases() if row.id == first)

    @property
    def variables(self) -> Mapping[str, Any]:
        return self.engine.variables(self.first_case)

    def _is_available(self, step: Record) -> bool:
        return step.available_at is not None and step.available_at <= self.engine.clock.now()

    def _oldest_ready(self, element: str, where: Variables, kinds: Sequence[StepKind]) -> Record:
        for step in self.steps():
            if (
                step.element == element
                and step.kind in kinds
                and (self._is_available(step) if step.kind == StepKind.JOB else _is_open(step))
                and (not where or has(self.engine.variables(step.case_id, step.step), where))
            ):
                return step
        seeing = f" that sees {dict(where)}" if where else ""
        raise NothingReady(
            f"There is no {' or '.join(kinds)} ready at '{element}'{seeing}. "
            f"Open: {self.open()}; available: {self.available()}; incidents: {self.incidents()}"
        )


def _is_open(step: Record) -> bool:
    return step.kind in WORK and step.incident is None
