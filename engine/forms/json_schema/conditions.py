"""Takes an object's schema apart: which properties it has and requires, and when, in FEEL."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import unquote

from amends.client.values import encode

Schema = dict[str, Any]
ALWAYS = "true"
_MOST_STEPS = 20_000
_LONGEST_CONDITION = 10_000
_COMPARISONS = {"minimum": ">=", "maximum": "<=", "exclusiveMinimum": ">", "exclusiveMaximum": "<"}
_WORDS = ("title", "description", "default", "type", "$comment", "enumNames")


class Variant(NamedTuple):
    """What holds for a value while a condition does."""

    when: str
    schema: Schema


@dataclass
class Properties:
    variants: dict[str, list[Variant]] = field(default_factory=dict)
    required: dict[str, list[str]] = field(default_factory=dict)
    """The conditions, any of which makes a property required."""


def literal(value: Any) -> str:
    return encode(value).decode()


def all_of(*conditions: str) -> str:
    return _joined(" and ", [each for each in conditions if each != ALWAYS]) or ALWAYS


def any_of(conditions: Iterable[str]) -> str:
    parts = list(conditions)
    return ALWAYS if ALWAYS in parts else _joined(" or ", parts) or "false"


def _joined(word: str, conditions: list[str]) -> str:
    parts = list(dict.fromkeys(conditions))
    joined = "".join(parts) if len(parts) < 2 else f"({word.join(parts)})"
    if len(joined) > _LONGEST_CONDITION:
        raise ValueError("its conditions are too long")
    return joined


def _holds(test: str) -> str:
    """Never null, which FEEL gives where types differ."""
    return f"(({test}) = true)"


def _is_empty(value: str) -> str:
    return any_of([_holds(f"{value} = null"), _holds(f'{value} = ""')])


def _is_filled(value: str) -> str:
    return f"not({_is_empty(value)})"


def inside(place: str, name: str) -> str:
    return f"{place}.{name}" if place else name


class Reader:
    """A `place` is the FEEL for an object's value. It is empty for the case's variables."""

    def __init__(self, root: Schema) -> None:
        self._root, self._steps = root, 0

    def resolved(self, schema: Any) -> Schema:
        """Without its `$ref`. What stands beside that wins."""
        while True:
            self._steps += 1
            if self._steps > _MOST_STEPS:
                raise ValueError("it is too large, or refers to itself")
            if not isinstance(schema, dict):
                raise ValueError(f"{literal(schema):.80} is not a schema that a form can show")
            if "$ref" not in schema:
                return schema
            beside = {key: value for key, value in schema.items() if key != "$ref"}
            schema = self._target(str(schema["$ref"])) | beside

    def _target(self, reference: str) -> Schema:
        found: Any = self._root if reference.startswith("#") else None
        for part in unquote(reference).split("/")[1:]:
            name = part.replace("~1", "/").replace("~0", "~")
            found = found.get(name) if isinstance(found, dict) else None
        if not isinstance(found, dict):
            raise ValueError(f"the $ref {reference!r:.200} names nothing in this file")
        return found

    def properties(self, variants: list[Variant], place: str) -> Properties:
        found = Properties()
        for when, schema in variants:
            self._collect(found, schema, when, place)
        return found

    def _collect(self, found: Properties, schema: Any, when: str, place: str) -> None:
        schema = self.resolved(schema)
        for keyword in ("oneOf", "anyOf", "not"):
            if keyword in schema:
                raise ValueError(f"{keyword} on an object is not supported; use dependencies or if")
        defaults = schema.get("default") or {}
        for name, each in schema.get("properties", {}).items():
            own = self.resolved(each) | ({"default": defaults[name]} if name in defaults else {})
            found.variants.setdefault(name, []).append(Variant(when, own))
        for name in schema.get("required", ()):
            found.required.setdefault(name, []).append(when)
        for each in schema.get("allOf", ()):
            self._collect(found, each, when, place)
        if "if" in schema:
            test = self._test(schema["if"], place)
            self._collect(found, schema.get("then", {}), all_of(when, test), place)
            self._collect(found, schema.get("else", {}), all_of(when, f"not({test})"), place)
        for keyword in ("dependencies", "dependentRequired", "dependentSchemas"):
            for name, needs in schema.get(keyword, {}).items():
                given = all_of(when, _is_filled(inside(place, name)))
                stated = {"required": needs} if isinstance(needs, list) else self.resolved(needs)
                self._collect_dependent(found, name, stated, given, place)

    def _collect_dependent(
        self, found: Properties, name: str, schema: Schema, when: str, place: str
    ) -> None:
        """Under `oneOf`, the value of the property `name` chooses the branch."""
        self._collect(found, {key: schema[key] for key in schema if key != "oneOf"}, when, place)
        for branch in map(self.resolved, schema.get("oneOf", ())):
            others = dict(branch.get("properties", {}))
            chosen = all_of(when, self._test(others.pop(name, {}), inside(place, name)))
            self._collect(found, branch | {"properties": others}, chosen, place)

    def _test(self, schema: Any, value: str) -> str:
        stated = self.resolved(schema).items()
        return all_of(*(self._keyword(key, each, value) for key, each in stated))

    def _keyword(self, keyword: str, stated: Any, value: str) -> str:
        match keyword:
            case "properties":  # One that is absent passes.
                places = {inside(value, name): each for name, each in stated.items()}
                return all_of(
                    *(any_of([_is_empty(p), self._test(s, p)]) for p, s in places.items())
                )
            case "required":
                return all_of(*(_is_filled(inside(value, name)) for name in stated))
            case "const":
                return _holds(f"{value} = {literal(stated)}")
            case "enum":
                return any_of(_holds(f"{value} = {literal(each)}") for each in stated)
            case "contains" if [*stated] in (["const"], ["enum"]):
                wanted = stated.get("enum") or [stated.get("const")]
                return any_of(_holds(f"list contains({value}, {literal(e)})") for e in wanted)
            case "not":
                return f"not({self._test(stated, value)})"
            case "allOf":
                return all_of(*(self._test(each, value) for each in stated))
            case "anyOf":
                return any_of([self._test(each, value) for each in stated])
        if keyword in _COMPARISONS:
            return _holds(f"{value} {_COMPARISONS[keyword]} {literal(stated)}")
        if keyword in _WORDS:
            return ALWAYS
        raise ValueError(f"{keyword:.80} in a condition is not supported")
