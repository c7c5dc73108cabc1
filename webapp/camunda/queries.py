"""Camunda's lists and counts. A filter that is not in a list's table is refused."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import msgspec
from flask import Blueprint, Response, request

from amends.engine.errors import Invalid, NotFound
from amends.engine.transactions.reader import Reader
from amends.models.cases.limits import Limit
from amends.models.db.schema import Record
from amends.models.work.queries import Criterion, Listing, Order
from amends.webapp.camunda import wire
from amends.webapp.camunda.variables import read_date
from amends.webapp.context import engine, user
from amends.webapp.permissions import Permission, needs
from amends.webapp.visibility import visible_keys

MAX_RESULTS = 10_000
MAX_LISTED = 1000
MAX_TEXT_LENGTH = 2000

Filter = Callable[[Any], Sequence[Criterion]]
Parse = Callable[[Any], Any]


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
class Query:
    listing: Listing
    filters: Mapping[str, Filter]
    sorts: Mapping[str, str]
    present: Callable[[Reader, Record], Mapping[str, Any]]
    always: Sequence[Criterion] = ()
    are_models: bool = False
    """A modeler sees the models of processes whose cases they do not see."""

    def rows(self, reader: Reader, given: Mapping[str, Any]) -> Sequence[Record]:
        first = parsed("firstResult", number, given.get("firstResult", 0))
        most = parsed("maxResults", number, given.get("maxResults", MAX_RESULTS + 1))
        rows = self.listing.rows(
            reader.connection,
            self._limit(reader),
            self._criteria(given),
            parsed("sorting", lambda _: list(self._orders(given)), given.get("sorting")),
            first,
            min(most, MAX_RESULTS + 1),
        )
        if len(rows) > MAX_RESULTS:
            raise Invalid(f"More than {MAX_RESULTS:,} match. Use firstResult and maxResults.")
        return rows

    def one(self, reader: Reader, what: str, name: str, value: str) -> Record:
        rows = self.rows(reader, {name: value})
        if not rows:
            raise NotFound(f"There is no {what} {value!r:.80}.")
        return rows[0]

    def reply_with_one(self, what: str, name: str, value: str) -> Response:
        with engine().reading() as reader:
            return wire.reply(self.present(reader, self.one(reader, what, name, value)))

    def count(self, reader: Reader, given: Mapping[str, Any]) -> int:
        return self.listing.count(reader.connection, self._limit(reader), self._criteria(given))

    def _limit(self, reader: Reader) -> Limit:
        return user().processes if self.are_models else visible_keys(reader, user())

    def _criteria(self, given: Mapping[str, Any]) -> list[Criterion]:
        criteria = list(self.always)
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


def serve(
    blueprint: Blueprint,
    path: str,
    permission: Permission,
    query: Query | Callable[[Reader, dict[str, Any]], Query],
) -> None:
    """The list at `path`, and its count. A function may take filters out and build the query."""

    def answer(*, counts: bool) -> Response:
        given = sent()
        with engine().reading() as reader:
            chosen = query if isinstance(query, Query) else query(reader, given)
            if counts:
                return wire.reply({"count": chosen.count(reader, given)})
            return wire.reply([chosen.present(reader, row) for row in chosen.rows(reader, given)])

    name = path.strip("/").replace("/", "_")
    for suffix, view in (
        ("", lambda: answer(counts=False)),
        ("/count", lambda: answer(counts=True)),
    ):
        blueprint.add_url_rule(
            path + suffix,
            name + suffix.replace("/", "_"),
            needs(permission, keeps_limits=True)(view),
            methods=["GET", "POST"],
        )
