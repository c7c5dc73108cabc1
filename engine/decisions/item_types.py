"""A model's item definitions as FEEL types, and how JSON from outside is fitted to them."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any

from amends.engine.decisions.source import Source, Xml, name_of
from amends.engine.expressions import ExpressionError
from amends.engine.expressions.feel import temporal
from amends.engine.expressions.feel.compiler import INPUT, Language
from amends.engine.expressions.feel.types import ANY, BUILT_IN, Type
from amends.engine.expressions.feel.values import DAYS_AND_TIME, YEARS_AND_MONTHS, as_text

WHOLE = Type("integer", base=BUILT_IN["number"], allowed_text="the whole numbers")
WHOLE.allows = lambda number: number == int(number)
_MOMENT = Type("date", allowed_text="the dates")
_MOMENT.allows = lambda value: type(value) in (temporal.Date, temporal.DateTime)
_OF_OTHER_TOOLS = {
    **dict.fromkeys(("integer", "int", "long"), WHOLE),
    **dict.fromkeys(("double", "decimal"), BUILT_IN["number"]),
    "any": ANY,
    "collection": BUILT_IN["list"],
}
_NUMERAL = re.compile(r"[-+]?[0-9]{1,100}(\.[0-9]{1,100})?")
_PARSERS: dict[str, Callable[[str], Any]] = {
    "date": lambda text: temporal.parse_date_time(text).date,
    "time": temporal.parse_time,
    "date and time": temporal.parse_date_time,
    DAYS_AND_TIME: temporal.parse_duration,
    YEARS_AND_MONTHS: temporal.parse_duration,
}


def kind_name(kind: Type) -> str:
    """The FEEL type that it comes down to."""
    return "date and time" if kind.root is _MOMENT else kind.root.kind


def limited(kind: Type | None) -> Type | None:
    """The type itself, or the nearest that it builds on, that has allowed values."""
    while kind is not None and kind.limits is None:
        kind = kind.base
    return kind


def from_json(kind: Type, value: Any, *, like_java: bool) -> Any:
    """JSON has no dates, so text is read as the date, time or duration that the type asks for."""
    root = kind.root
    if type(value) is list and root.item:
        return [from_json(root.item, each, like_java=like_java) for each in value]
    if type(value) is dict and root.members:
        typed = ((name, root.members.get(name, ANY), each) for name, each in value.items())
        # JSON leaves out what FEEL would have as null.
        return dict.fromkeys(root.members) | {
            name: from_json(member, each, like_java=like_java) for name, member, each in typed
        }
    if type(value) is str:
        if parse := temporal.parse_temporal if root is _MOMENT else _PARSERS.get(root.kind):
            with suppress(ValueError):
                return parse(value)
        elif like_java and root.kind == "number" and _NUMERAL.fullmatch(value):
            return Decimal(value)
        elif like_java and root.kind == "boolean" and value.lower() in ("true", "false"):
            return value.lower() == "true"
    elif kind is WHOLE and type(value) is Decimal and value == int(value):
        return int(value)
    elif like_java and root.kind == "string" and type(value) not in (type(None), list, dict):
        return as_text(value)
    return value


def _written(source: Source, xml: Xml) -> str:
    members = [f"{name_of(e)}: {_written(source, e)}" for e in source.all(xml, "itemComponent")]
    text = f"{{{', '.join(members)}}}" if members else source.text(xml, "typeRef") or "Any"
    limits = map(source.text, source.all(xml, "allowedValues", "typeConstraint"))
    text += "".join(f" in ({each})" for each in limits)
    return f"list of {text}" if xml.get("isCollection") in ("true", "1") else text


class ItemTypes:
    """Also makes the model's `language`, which needs the types, as their limits need it."""

    def __init__(self, source: Source, imported: Mapping[str, Type], names: set[str]) -> None:
        self._source = source
        definitions = source.all(source.root, "itemDefinition")
        self.own = {name_of(xml): Type(name_of(xml)) for xml in definitions}
        self.texts = {name_of(xml): _written(source, xml) for xml in definitions}
        """For comparing versions."""
        # Camunda's and Flowable's `date` is Java's, which has a time of day.
        dialect = {} if source.is_standard else {"date": _MOMENT}
        self._known = {**imported, **self.own}
        self.language = Language(names, self._known)
        self._known = {**_OF_OTHER_TOOLS, **BUILT_IN, **dialect, **self._known}
        for xml in definitions:
            self._fill(self.own[name_of(xml)], xml)
        for xml in definitions:
            self._check_bases(self.own[name_of(xml)], xml)

    def of(self, xml: Xml, attribute: str = "typeRef") -> Type:
        return ANY if xml is None else self._named(xml, name_of(xml, attribute))

    def _named(self, xml: Xml, name: str) -> Type:
        # DMN 1.1 writes a type with the prefix of its namespace.
        for spelling in (
            name,
            name.replace(":", "."),
            name.rpartition(":")[2].removeprefix("feel."),
        ):
            if spelling in self._known:
                return self._known[spelling]
        if name:
            try:
                return self.language.parser(name).type()
            except ExpressionError:
                report = self._source.refuse if self._source.is_standard else self._source.warn
                report(xml, f"There is no type '{name:.80}'.", "Define it, or choose another.")
        return ANY

    def _fill(self, kind: Type, xml: Xml) -> None:
        source, item = self._source, kind
        if xml.get("isCollection") in ("true", "1"):
            item = kind.item = Type(kind.name)
            kind.kind = "list"
        if components := source.all(xml, "itemComponent"):
            item.kind = "context"
            for each in components:
                self._fill(item.members.setdefault(name_of(each), Type(name_of(each))), each)
        elif (function := source.one(xml, "functionItem")) is not None:
            item.kind, item.item = "function", self.of(function, "outputTypeRef")
        else:
            item.base = self._named(xml, source.text(xml, "typeRef") or name_of(xml, "typeRef"))
        self._limit(item, source.one(xml, "allowedValues"))
        self._limit(kind, source.one(xml, "typeConstraint"))

    def _limit(self, kind: Type, xml: Xml) -> None:
        if text := self._source.text(xml):
            try:
                tests = self.language.tests(text)
            except ExpressionError as error:
                self._source.refuse(xml, f"The allowed values: {error}.")
                return
            earlier = kind.allows or (lambda value: True)
            kind.allows = lambda value: earlier(value) and tests.run({INPUT: value}) is True
            kind.limits, kind.allowed_text = tests, text

    def _check_bases(self, kind: Type, xml: Xml) -> None:
        chain = [kind]
        while (base := chain[-1].base) is not None:
            if base in chain:
                self._source.refuse(xml, f"The type '{kind.name}' is defined by itself.")
                chain[-1].base = None
            else:
                chain.append(base)
