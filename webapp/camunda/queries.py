"""Camunda's lists and counts. A filter that is not in a list's table is refused."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, Generic, TypeVar

import msgspec
from flask import Blueprint, Response, request

from amends.engine.errors import Invalid, NotFound
from amends.engine.views.queries import Subject
from amends.engine.views.rows import Model, Paged
from amends.engine.views.terms import Criterion, Order
from amends.webapp.camunda import wire
from amends.webapp.camunda.variables import read_date
from amends.webapp.context import door
from amends.webapp.routes import opens

MAX_RESULTS = 10_000
MAX_LISTED = 1000
MAX_TEXT_LENGTH = 2000
_CHOOSES_AMONG = re.compile(r"(?!tenantIdIn).*((?<!Not)In|Ids|Keys|Groups)")

Filter = Callable[[Any], Sequence[Criterion]]
Parse = Callable[[Any], Any]


T = TypeVar("T")


def text(value: Any) -> str:
    if not isinstance(value, str) or "\0" in value or len(value) > MAX_TEXT_LENGTH:
        raise ValueError
    return value


def number(value: Any) -> int:
    count: int = msgspec.convert(value, wire.Count, strict=False)
    return count


def moment(value: Any) -> datetime:
    return read_date(value).astimezone(UTC)


def version(value: Any) -> int:
    return wire.version_id_in(text(value))


def several(value: Any, parse: Parse = text) -> list[Any]:
    values = value.split(",") if isinstance(value, str) else msgspec.convert(value, list)
    if len(values) > MAX_LISTED:
        raise Invalid(f"A filter may list at most {MAX_LISTED:,} values.")
    return [parse(each) for each in values]


def equal(field: str, parse: Parse = text, test: str = "is") -> Filter:
    return lambda value: [Criterion(field, test, parse(value))]


def among(field: str, parse: Parse = text, test: str = "in") -> Filter:
    return lambda value: [Criterion(field, test, several(value, parse))]


def like(field: str) -> Filter:
    return equal(field, text, "like")


def before(field: str) -> Filter:
    return equal(field, moment, "below")


def after(field: str) -> Filter:
    return equal(field, moment, "above")


def switch(*criteria: Criterion) -> Filter:
    """As in Camunda, false is no filter."""
    return lambda value: criteria if msgspec.convert(value, bool, strict=False) else ()


def is_set(field: str, wanted: bool = True) -> Criterion:
    return Criterion(field, "is set", wanted)


def one_id(what: str, number_field: str) -> Filter:
    def criteria(value: Any) -> list[Criterion]:
        try:
            case_id, serial = wire.split_id(what, text(value))
        except NotFound:
            case_id, serial = "", 0
        return [Criterion("case_id", "is", case_id), Criterion(number_field, "is", serial)]

    return criteria


class _Comparison(msgspec.Struct):
    name: str
    operator: str
    value: str | bool | int | Decimal | None = None


_OPERATORS = {
    "eq": "is",
    "neq": "is not",
    "like": "like",
    "lt": "below",
    "gt": "above",
    "lteq": "at most",
    "gteq": "at least",
}


def by_variables(value: Any) -> list[Criterion]:
    """A GET writes `NAME_OPERATOR_VALUE`, and its values are text."""
    if isinstance(value, str):
        value = [
            dict(zip(_Comparison.__struct_fields__, each.split("_"), strict=True))
            for each in value.split(",")
        ]
    tests = []
    for each in several(value, lambda each: _Comparison(**each)):
        if each.operator not in _OPERATORS:
            raise unsupported(each.operator, list(_OPERATORS))
        tests.append(Criterion(text(each.name), _OPERATORS[each.operator], each.value))
    return [Criterion("variables", "is", tests)]


NO_TENANTS = {"withoutTenantId": switch()}
OF_A_CASE = NO_TENANTS | {
    "processInstanceId": equal("case_id"),
    "processInstanceIdIn": among("case_id"),
    "processDefinitionId": equal("version_id", version),
}


def sent() -> dict[str, Any]:
    """The filters of a GET, or those of a POST with its window."""
    given = wire.body(dict[str, Any]) if request.method == "POST" else {}
    if repeated := [name for name, values in request.args.lists() if len(values) > 1]:
        raise Invalid(f"{repeated[0]!r:.80} is given twice. Separate values with commas.")
    for name, value in given.items():
        # Dropping it would match everything, and a script may go on to cancel what it finds.
        if value == [] and _CHOOSES_AMONG.fullmatch(name):
            raise Invalid(f"{name!r:.80} is empty. List at least one, or leave it out.")
    return {
        name: value
        for name, value in (given | request.args.to_dict()).items()
        if not wire.is_unused(value)
    }


def parsed(name: str, parse: Parse, value: Any) -> Any:
    try:
        return parse(value)
    except (ValueError, TypeError, OverflowError, msgspec.ValidationError):
        raise Invalid(f"'{name}' cannot be {value!r:.80}.") from None


def unsupported(name: str, supported: Sequence[str]) -> Invalid:
    return Invalid(f"{name!r:.80} is not supported here. These are: {', '.join(supported)}.")


@dataclass(frozen=True)
class Query(Generic[T]):
    subject: Subject[T]
    filters: Mapping[str, Filter]
    sorts: Mapping[str, str]
    present: Callable[[T, Mapping[int, Model]], Mapping[str, Any]]
    always: Callable[[Mapping[str, Any]], Sequence[Criterion]] = lambda _given: ()

    def rows(self, given: Mapping[str, Any]) -> Paged[T]:
        first = parsed("firstResult", number, given.get("firstResult", 0))
        most = parsed("maxResults", number, given.get("maxResults", MAX_RESULTS + 1))
        criteria, orders = (
            self._criteria(given),
            parsed("sorting", lambda _: list(self._orders(given)), given.get("sorting")),
        )
        page = self.subject.view(door(), criteria, orders, first, min(most, MAX_RESULTS + 1))
        if len(page.rows) > MAX_RESULTS:
            raise Invalid(f"More than {MAX_RESULTS:,} match. Use firstResult and maxResults.")
        return page

    def one(self, what: str, name: str, value: str) -> tuple[T, Mapping[int, Model]]:
        if not (page := self.rows({name: value})).rows:
            raise NotFound(f"There is no {what} {value!r:.80}.")
        return page.rows[0], page.models

    def reply_with_one(self, what: str, name: str, value: str) -> Response:
        return wire.reply(self.present(*self.one(what, name, value)))

    def serve(self, blueprint: Blueprint, path: str) -> None:
        """The list at `path`, and its count."""

        def listed() -> Response:
            page = self.rows(sent())
            return wire.reply([self.present(row, page.models) for row in page.rows])

        def counted() -> Response:
            return wire.reply({"count": self.subject.counter(door(), self._criteria(sent()))})

        name, guard = path.strip("/").replace("/", "_"), opens(self.subject.view)
        for suffix, view in (("", listed), ("/count", counted)):
            blueprint.add_url_rule(
                path + suffix, name + suffix.replace("/", "_"), guard(view), methods=["GET", "POST"]
            )

    def _criteria(self, given: Mapping[str, Any]) -> list[Criterion]:
        criteria = list(self.always(given))
        for name, value in given.items():
            if name in self.filters:
                criteria += parsed(name, self.filters[name], value)
            elif name not in _NOT_FILTERS:
                raise unsupported(name, sorted(self.filters))
        return criteria

    def _orders(self, given: Mapping[str, Any]) -> Iterator[Order]:
        is_sorted = "sortBy" in given or "sortOrder" in given
        sortings = msgspec.convert(given.get("sorting", []), list[dict[str, Any]])
        for each in [given] if is_sorted else sortings:
            if each.get("sortOrder") not in ("asc", "desc") or "sortBy" not in each:
                raise Invalid("Give both sortBy and sortOrder, which is asc or desc.")
            if each["sortBy"] not in self.sorts:
                raise unsupported(f"sortBy={each['sortBy']}", sorted(self.sorts))
            yield Order(self.sorts[each["sortBy"]], each["sortOrder"] == "desc")


_NOT_FILTERS = ("firstResult", "maxResults", "sortBy", "sortOrder", "sorting")
