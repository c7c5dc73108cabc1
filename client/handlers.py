"""Handlers: plain functions that do the jobs of one topic."""

import hashlib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from types import ModuleType
from typing import Any, TypeVar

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


Handler = Callable[[Job], Mapping[str, Any] | None]
HandlerT = TypeVar("HandlerT", bound=Handler)


@dataclass(frozen=True, slots=True)
class Terms:
    """What a handler asks for. `handler` says what each means."""

    concurrency: int | None = None
    rate: int | None = None
    per: timedelta = timedelta(seconds=1)
    variables: tuple[str, ...] | None = None


_NO_TERMS = Terms()


def handler(
    topic: str,
    *,
    concurrency: int | None = None,
    rate: int | None = None,
    per: timedelta = _NO_TERMS.per,
    variables: Collection[str] | None = None,
) -> Callable[[HandlerT], HandlerT]:
    """Mark a function as the handler of `topic`. It returns the variables to set, if any.

    Each node or worker runs at most `concurrency` of its jobs at once, and starts at most `rate`
    of them in any span of `per`. If `variables` names some, the handler gets only those.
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

    def mark(function: HandlerT) -> HandlerT:
        setattr(function, _TOPIC_ATTRIBUTE, topic)
        setattr(function, _TERMS_ATTRIBUTE, Terms(concurrency, rate, per, names))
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
