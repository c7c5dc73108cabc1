"""Reads a handler's signature once, when it is registered, so that no job pays for that."""

import inspect
from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import replace
from decimal import Decimal
from functools import partial
from inspect import Parameter
from types import SimpleNamespace
from typing import Any, NamedTuple, get_type_hints

from amends.client import typed
from amends.client.handlers import Handler, Job, Terms, terms_of

_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
_VALUES = (bool, int, float, Decimal, str, list, dict)


class Prepared(NamedTuple):
    call: Callable[..., Any]
    """Takes the job, and a transaction if its terms have one. It may be the handler itself."""
    terms: Terms
    is_async: bool


def prepare_all(handlers: Mapping[str, Handler]) -> dict[str, Prepared]:
    """Raises ValueError for a handler whose parameters cannot be filled."""
    prepared = {}
    for topic, function in handlers.items():
        try:
            prepared[topic] = _prepare(function)
        except (NameError, TypeError) as error:
            raise ValueError(f"The handler of '{topic}' cannot be used. {error}") from None
    return prepared


def by_kind(handlers: Mapping[str, Handler]) -> tuple[dict[str, Prepared], dict[str, Prepared]]:
    """Those that run on threads, and those that are async."""
    prepared = prepare_all(handlers)
    awaited = {topic: each for topic, each in prepared.items() if each.is_async}
    return {topic: each for topic, each in prepared.items() if not each.is_async}, awaited


def _prepare(function: Handler) -> Prepared:
    terms = terms_of(function)
    call, names = _filling(function, has_transaction=terms.transaction is not None)
    if terms.variables is not None:
        if missing := [name for name in names or () if name not in terms.variables]:
            raise TypeError(f"Its input has {missing[0]!r}, which its `variables` leave out.")
        call = _narrowed(call, terms.variables)
    elif names is not None:
        terms = replace(terms, variables=names)
    is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))
    return Prepared(call, terms, is_async)


def _filling(
    function: Handler, *, has_transaction: bool
) -> tuple[Callable[..., Any], tuple[str, ...] | None]:
    """How to call it with a job, and the variables that it reads, if that can be known."""
    try:
        outer = inspect.signature(function, follow_wrapped=False)
    except ValueError:  # Many built-in functions have no signature.
        return function, None
    needed = [
        each
        for each in inspect.signature(function).parameters.values()
        if each.default is each.empty and each.kind not in _VARIADIC
    ]
    if has_transaction:
        first = needed.pop(0) if needed else None
        if first is None or first.kind is first.KEYWORD_ONLY or first.name == "job":
            raise TypeError("Its first parameter must take the transaction.")
    placed = [each for each in needed if each.kind is not each.KEYWORD_ONLY]
    named = [each for each in needed if each.kind is each.KEYWORD_ONLY]
    if not _accepts(outer, has_transaction + len(placed), *(each.name for each in named)):
        if has_transaction:
            raise TypeError("What wraps it must take the same parameters.")
        return function, None  # A decorator supplies the other arguments.
    kinds = {each.name: _annotation(function, each) for each in needed}
    readers = {name: typed.reader_of(kind) for name, kind in kinds.items() if _is_input(kind)}
    is_decorated = hasattr(function, "__wrapped__")
    wants_a_value = any(kind in _VALUES and name != "job" for name, kind in kinds.items())
    is_plain = is_decorated or (len(needed) <= 1 and not wants_a_value)
    if is_plain and not readers and not has_transaction and _accepts(outer, 1):
        return function, None
    others = [name for name in kinds if name not in readers]
    if unknown := [name for name in others if not _is_job(name, kinds[name])]:
        raise TypeError(
            f"Its parameter '{unknown[0]}' must be annotated with Job, or with a pydantic model, "
            "a dataclass or a msgspec struct."
        )

    def filler(name: str) -> Callable[[Job], Any]:
        if name not in readers:
            return lambda job: job
        read = readers[name].read
        return lambda job: read(job.variables)

    by_place = [filler(each.name) for each in placed]
    by_name = {each.name: filler(each.name) for each in named}

    def call(job: Job, *transaction: Any) -> Any:
        return function(
            *transaction,
            *[fill(job) for fill in by_place],
            **{n: f(job) for n, f in by_name.items()},
        )

    if others or any(each.names is None for each in readers.values()):
        return call, None
    return call, tuple(dict.fromkeys(n for each in readers.values() for n in each.names or ()))


def _accepts(signature: inspect.Signature, count: int, *names: str) -> bool:
    try:
        signature.bind(*[None] * count, **dict.fromkeys(names))
    except TypeError:
        return False
    return True


def _annotation(function: Any, parameter: Parameter) -> Any:
    """Each by itself, as the others may name what is imported only for a type checker."""
    if parameter.annotation is parameter.empty:
        return None
    while isinstance(function := inspect.unwrap(function), partial):
        function = function.func
    owner = function if inspect.isroutine(function) else type(function).__call__
    holder = SimpleNamespace(__annotations__={"it": parameter.annotation})
    try:
        return get_type_hints(holder, getattr(owner, "__globals__", {}))["it"]
    except NameError as error:
        if parameter.name == "job" or str(parameter.annotation).split(".")[-1] == "Job":
            return Job
        raise TypeError(
            f"The type of its parameter '{parameter.name}' must exist at the top of its module, "
            f"and not only for a type checker: {error}."
        ) from None


def _is_job(name: str, kind: Any) -> bool:
    return name == "job" or (isinstance(kind, type) and issubclass(kind, Job))


def _is_input(kind: Any) -> bool:
    return typed.is_model(kind) and not _is_job("", kind)


def _narrowed(call: Callable[..., Any], names: tuple[str, ...]) -> Callable[..., Any]:
    def call_with_fewer(job: Job, *transaction: Any) -> Any:
        job = copy(job)
        job.variables = {name: job.variables[name] for name in names if name in job.variables}
        return call(job, *transaction)

    return call_with_fewer
