"""Jobs: steps for a service. `attempts` takes the answers, and `doubts` those that come late."""

from __future__ import annotations

import zlib
from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from SpiffWorkflow.bpmn.specs import defaults

from amends.engine.errors import Invalid
from amends.engine.expressions import Expression, to_text
from amends.engine.runtime import attempts, doubts
from amends.engine.runtime.effects import StepKind, StepRow
from amends.engine.runtime.names import checked_name, step_id
from amends.engine.runtime.specs.element import Element, Parameters
from amends.engine.runtime.values import Values
from amends.engine.runtime.work import FAULTS, Aftermath, CaseState, HandlerWork, JobWork

if TYPE_CHECKING:
    from amends.engine.runtime.token import Token

DEFAULT_TIMEOUT = timedelta(hours=1)
_DEFAULT_WAITS = tuple(timedelta(seconds=10 * 2**failures) for failures in range(4))
_HIGHEST_PRIORITY = 2**31 - 1
_TOKENS_OF_A_CROWD = 64


class JobTask(Element, defaults.ServiceTask):
    _stock_arguments = {"manual": True}  # The engine does not do it by itself.
    topic: Expression
    safe_to_repeat = False
    is_unmarked = True
    """The model does not say whether it may be repeated, so a lead may say so for its topic."""
    waits: tuple[timedelta, ...] | None = None
    """The waits between attempts. None if the model states none."""
    most_attempts: Expression | None = None
    """Where the model states their number, and not the waits between them."""
    headers: Mapping[str, str] = {}
    """Fixed texts that the model gives the worker."""
    timeout = DEFAULT_TIMEOUT
    exhausted_error: str | None = None
    priority: Expression | None = None
    properties: Mapping[str, str] = {}
    """Its extension properties, as the model states them."""

    def begin(self, token: Token) -> None:
        topic = self.topic.source
        if not self.topic.is_literal:
            topic = checked_name("A topic", to_text(self.topic.evaluate(token)))
        work = JobWork(topic=topic, available_at=token.instant)
        if self.most_attempts is not None:
            work.most_attempts = attempts_in(self.most_attempts.evaluate(token))
        if self.priority is not None:
            # A priority only orders work, so one that is no number does not stop the job.
            with suppress(*FAULTS, ArithmeticError, ValueError):
                stated = Decimal(to_text(self.priority.evaluate(token)))
                work.priority = int(stated.min(_HIGHEST_PRIORITY).max(-_HIGHEST_PRIORITY))
        work.is_crowded = _is_crowded(token, work)
        token.work = work
        token.case.offered.append(token)

    def may_repeat(self, token: Token) -> bool:
        if self.is_unmarked:
            return token.case.host.is_declared_safe(token.work_as(JobWork).topic)
        return self.safe_to_repeat

    def wait_after_failure(self, token: Token) -> timedelta | None:
        """The wait before the next attempt. None once the attempts have run out."""
        work = token.work_as(JobWork)
        failures = work.failures
        waits = _DEFAULT_WAITS if self.waits is None else self.waits
        if failures >= (work.most_attempts or len(waits) + 1):
            return None
        if self.waits is not None:
            return waits[failures - 1]
        # Spread out the jobs that one outage failed together, the same way on every node.
        jitter = zlib.crc32(f"{token.case_id}{token.id}{failures}".encode()) / 2**32
        return waits[min(failures, len(waits)) - 1] * (0.8 + 0.4 * jitter)

    def late_outputs(self, results: Values) -> Parameters:
        """The output mappings to evaluate for the undo handler of a late success."""
        return self.output_parameters

    def time_is_up(self, token: Token) -> None:
        attempts.expire_lease(token)

    def retry(self, token: Token) -> None:
        work = token.work
        if isinstance(work, JobWork) and work.aftermath is None:
            work.failures, work.retries_left, work.available_at = 0, None, token.instant
            token.case.offered.append(token)
        token.wake()

    def skip(self, token: Token, by: str | None) -> None:
        doubts.move_past(token)
        super().skip(token, by)

    def _on_cancel(self, token: Token) -> None:
        doubts.move_past(token)
        super()._on_cancel(token)

    def retire(self, token: Token) -> None:
        if doubts.must_be_remembered(token):
            doubts.move_to_root(token)
        else:
            super().retire(token)

    def keeps_scope_open(self, token: Token) -> bool:
        return not doubts.is_remnant(token)

    def outlives_interruption(self, token: Token) -> bool:
        return doubts.is_remnant(token)

    def step_kind(self, token: Token) -> StepKind | None:
        if not doubts.is_remnant(token):
            return StepKind.JOB
        return StepKind.DOUBT if token.work_as(JobWork).unsettled else None

    def fill_row(self, token: Token, row: StepRow) -> None:
        work = token.work_as(JobWork)
        row.topic, row.attempt, row.retries_left = work.topic, work.attempt, work.retries_left
        row.worker, row.wake_at = work.worker, work.wake_at
        row.job_rank, row.crowded = -work.priority, work.is_crowded or None
        if token.case.state is not CaseState.SUSPENDED:
            row.available_at = work.available_at

    def describe(self, token: Token) -> dict[str, Any]:
        work = token.work
        if not isinstance(work, JobWork):
            return {}
        return {
            "topic": work.topic,
            "attempts": work.attempt,
            "sent_at": work.sent_at,
            "idempotency_key": idempotency_key(token),
            "needs_confirmation": self.repeat_needs_confirmation(token),
            "in_doubt": bool(work.unsettled),
            "already_done": work.aftermath is Aftermath.DONE,
            "moved_past": work.aftermath is not None,
        }

    def repeat_needs_confirmation(self, token: Token) -> bool:
        """True if a retry could do the step twice. Dismissed attempts count: they may have run."""
        work = token.work
        if not (isinstance(work, JobWork) and (work.unsettled or work.dismissed)):
            return False
        return not (work.is_atomic or self.may_repeat(token))


def attempts_in(stated: Any) -> int:
    text = to_text(stated).strip().removesuffix(".0")
    if not (text.isascii() and text.isdecimal() and len(text) < 10):
        raise Invalid(f"The retries must be a whole number, not '{text:.80}'.")
    return max(int(text), 1)


def _is_crowded(token: Token, work: JobWork) -> bool:
    """Whether its case may offer other jobs of this topic. It does not count, which is slow."""
    case = token.case
    if len(case.parts[0]) > _TOKENS_OF_A_CROWD:
        return True
    if token.part and any(
        each.task_spec.has_parts(each) and not each.task_spec.sequential for each in token.upwards()
    ):
        return True
    # A few that have a priority stay in line, where it orders them among those of all cases.
    return bool(case.offered and not work.priority) and any(
        each.work_as(JobWork).topic == work.topic for each in case.offered[-_TOKENS_OF_A_CROWD:]
    )


def idempotency_key(token: Token) -> str:
    undone = token.holder.work
    if isinstance(undone, HandlerWork):
        return f"{step_id(token.case_id, undone.step)}.undo"
    return step_id(token.case_id, token.id)


def undone_key(token: Token) -> str | None:
    around = token.owner
    while around is not None:
        if isinstance(around.work, HandlerWork):
            return step_id(token.case_id, around.work.step)
        around = around.owner
    return None
