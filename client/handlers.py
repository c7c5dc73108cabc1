"""Handlers: functions that do the jobs of one topic."""

import hashlib
import secrets
from collections.abc import Awaitable, Callable, Collection, Mapping
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from dataclasses import dataclass, field
from datetime import timedelta
from types import ModuleType
from typing import Any, ClassVar, Protocol, Self, TypeVar

from amends.client.values import checked

_TOPIC_ATTRIBUTE, _TERMS_ATTRIBUTE = "amends_topic", "amends_terms"


@dataclass(slots=True)
class Job:
    """One attempt at a step that a service does."""

    id: str
    """Names this attempt; answers refer to it."""
    topic: str
    case_id: str
    business_key: str | None
    process: str
    version: int
    element: str
    attempt: int
    idempotency_key: str
    """The same on every attempt, and different for every run of the step."""
    undoes_key: str | None
    """On an undo job, the idempotency key of the job that it undoes."""
    variables: Mapping[str, Any]
    headers: Mapping[str, str] = field(default_factory=dict, kw_only=True)
    """Fixed texts from the model, such as Camunda 8's task headers."""
    timeout_seconds: float | None = field(default=None, kw_only=True)
    """How long an attempt may take: the step's `amends.timeout`."""

    @classmethod
    def for_test(cls, variables: Mapping[str, Any] | None = None, **fields: Any) -> Self:
        """A first attempt in a new case. The variables arrive as they would from Amends."""
        case_id = secrets.token_hex(13)
        defaults: dict[str, Any] = {
            "id": f"{case_id}.1.{fields.get('attempt', 1)}",
            "topic": "test",
            "case_id": case_id,
            "business_key": None,
            "process": "test",
            "version": 1,
            "element": "test",
            "attempt": 1,
            "idempotency_key": f"{case_id}.1",
            "undoes_key": None,
            "variables": {name: checked(name, each)[0] for name, each in (variables or {}).items()},
        }
        return cls(**defaults | fields)

    @property
    def traceparent(self) -> str:
        """W3C trace context: a case is one trace, and each attempt a span in it."""
        return f"00-{trace_id(self.case_id)}-{span_id(self.id)}-01"


def trace_id(case_id: str) -> str:
    return hashlib.sha256(case_id.encode()).hexdigest()[:32]


def span_id(name: str) -> str:
    """For the id of a case, step or attempt. Uses the hash's end, as `trace_id` uses its start."""
    return hashlib.sha256(name.encode()).hexdigest()[-16:]


class BusinessError(Exception):
    """The service has decided against the request; the case takes the model's error path."""

    def __init__(
        self, code: str, message: str = "", variables: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__(message or code)
        self.code = code
        self.message = message
        self.variables = dict(variables or {})


class NotDone(Exception):
    """Nothing was done, so even a step that must never run twice may be tried again.

    Any other exception leaves the outcome unknown.
    """

    def __init__(self, cause: str = "", retry_after: timedelta | None = None) -> None:
        if retry_after is not None and not isinstance(retry_after, timedelta):
            raise TypeError("retry_after takes a timedelta.")
        super().__init__(cause)
        self.retry_after = retry_after


class _Dataclass(Protocol):
    __dataclass_fields__: ClassVar[dict[str, Any]]


class _Struct(Protocol):
    __struct_fields__: ClassVar[tuple[str, ...]]


class _PydanticModel(Protocol):
    def model_dump(self) -> Any: ...


Result = Mapping[str, Any] | _Dataclass | _Struct | _PydanticModel | None
Handler = Callable[..., Result | Awaitable[Result]]
"""Its parameters are the job, models that are filled from the variables, or both."""
HandlerT = TypeVar("HandlerT", bound=Handler)
Begin = Callable[[], AbstractContextManager[Any] | AbstractAsyncContextManager[Any]]
"""Such as `Session.begin`. It gives a transaction, and commits it at the end."""


@dataclass(frozen=True, slots=True)
class Terms:
    """What a handler asks for. `handler` says what each means."""

    concurrency: int | None = None
    rate: int | None = None
    per: timedelta = timedelta(seconds=1)
    variables: tuple[str, ...] | None = None
    transaction: Begin | None = None


_NO_TERMS = Terms()


def handler(
    topic: str,
    *,
    concurrency: int | None = None,
    rate: int | None = None,
    per: timedelta = _NO_TERMS.per,
    variables: Collection[str] | None = None,
    transaction: Begin | None = None,
) -> Callable[[HandlerT], HandlerT]:
    """Mark a function as the handler of `topic`. It returns the variables to set, if any.

    Each node or worker runs at most `concurrency` of its jobs at once, and starts at most `rate`
    of them in any span of `per`. If `variables` names some, the handler gets only those.

    With `transaction`, its first parameter is one on the database of Amends. Its writes there and
    its answer commit together, exactly once.
    """
    if not isinstance(topic, str):
        raise TypeError('Name the topic: @handler("my-topic").')
    for name, count in (("concurrency", concurrency), ("rate", rate)):
        if count is not None and not (isinstance(count, int) and count > 0):
            raise ValueError(f"{name} takes a whole number from 1, not {count!r}.")
    if not (isinstance(per, timedelta) and per > timedelta(0)):
        raise ValueError(f"per takes a timedelta that is longer than zero, not {per!r}.")
    names = None if variables is None else tuple(variables)
    if isinstance(variables, str) or not all(isinstance(name, str) for name in names or ()):
        raise TypeError('variables takes a list of names, such as ["amount"].')
    if not (transaction is None or callable(transaction)):
        raise TypeError("transaction takes a function that begins one, such as Session.begin.")

    def mark(function: HandlerT) -> HandlerT:
        setattr(function, _TOPIC_ATTRIBUTE, topic)
        setattr(function, _TERMS_ATTRIBUTE, Terms(concurrency, rate, per, names, transaction))
        return function

    return mark


def terms_of(function: Handler) -> Terms:
    terms = getattr(function, _TERMS_ATTRIBUTE, None)
    return terms if isinstance(terms, Terms) else _NO_TERMS


def handlers_in(*modules: ModuleType) -> dict[str, Handler]:
    """Collect the marked functions of these modules by topic."""
    found: dict[str, Handler] = {}
    for module in modules:
        for function in vars(module).values():
            topic = getattr(function, "__dict__", {}).get(_TOPIC_ATTRIBUTE)
            if topic is not None and found.setdefault(topic, function) is not function:
                raise ValueError(f"Two handlers serve the topic '{topic}'.")
    return found
