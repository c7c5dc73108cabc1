"""What all commands share."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Generic, TypeVar

from msgspec import Struct

from amends.engine.errors import Invalid, NotFound, Phrase, Rejected
from amends.engine.runtime.case import Case
from amends.engine.runtime.incidents import MAX_CAUSE_LENGTH, storable
from amends.engine.runtime.token import Token
from amends.engine.transactions.batch import Batch

R = TypeVar("R")
Variables = Mapping[str, Any]


class Command(Struct, Generic[R], frozen=True):
    """A change whose result is an `R`. It may run more than once before one run is committed."""

    picks_its_cases: ClassVar[bool] = False
    """True if it finds its own cases, as a sweep does. It then skips any that is broken."""
    is_answer: ClassVar[bool] = False
    """True for a worker's answer, which is accepted even under overload as its work is done."""

    def prepare(self, batch: Batch) -> Callable[[], R]:
        """Name the cases to lock, and return what to do once they are locked."""
        raise NotImplementedError


class CaseCommand(Command[R], frozen=True):
    case_id: str

    def prepare(self, batch: Batch) -> Callable[[], R]:
        batch.want(self.case_id)

        def apply() -> R:
            with batch.changing(self.case_id) as case:
                return self.change(case, batch)

        return apply

    def change(self, case: Case, batch: Batch) -> R:
        raise NotImplementedError


def find_step(case: Case, step: int) -> Token | None:
    """None if the step is over."""
    if not case.has_had(step):
        raise NotFound(f"Case {case.id} has no step {step}.")
    return case.token(step)


def checked_reason(reason: str | None) -> str | None:
    if reason is not None and len(reason) > MAX_CAUSE_LENGTH:
        raise Invalid(
            Phrase("A reason may have at most %(most)s characters.", most=MAX_CAUSE_LENGTH)
        )
    return storable(reason or "").strip() or None


def required_reason(reason: str) -> str:
    if (checked := checked_reason(reason)) is None:
        raise Invalid(Phrase("Give a reason."))
    return checked


class Settled(Command[Any], frozen=True):
    """Keeps the place of an item in a batch whose outcome is known before any command runs."""

    rejection: Rejected | None

    def prepare(self, batch: Batch) -> Callable[[], None]:
        if self.rejection is not None:
            raise self.rejection
        return lambda: None
