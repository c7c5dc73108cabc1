"""FEEL's types, and the conversions that the standard makes without being asked."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from amends.engine.expressions.feel import temporal
from amends.engine.expressions.feel.run import MAX_CALL_DEPTH, LimitReached, current, fault, step
from amends.engine.expressions.feel.values import KINDS, Function, described

if TYPE_CHECKING:
    from amends.engine.expressions.feel.compiler import Tests


@dataclass(eq=False)
class Type:
    """It can be filled in after it is made, since types may refer to each other."""

    name: str
    kind: str = "Any"
    item: "Type | None" = None
    """Of a list or a range; for a function, its result."""
    members: dict[str, "Type"] = field(default_factory=dict)
    parameters: list["Type"] | None = None
    base: "Type | None" = None
    allows: Callable[[Any], bool] | None = None
    allowed_text: str = ""
    limits: "Tests | None" = None
    """The unary tests behind `allows`, if a model has set them."""

    @property
    def root(self) -> "Type":
        return self if self.base is None else self.base.root

    def holds(self, value: Any, *, limits: bool = True) -> bool:
        """Null is of every type. `instance of` ignores the limits on values."""
        if value is None:
            return True
        fits = (
            self.base.holds(value, limits=limits) if self.base else self._has_shape(value, limits)
        )
        return fits and not (limits and self.allows and not self.allows(value))

    def _has_shape(self, value: Any, limits: bool) -> bool:
        kind, item = KINDS[type(value)], self.item
        if kind != self.kind:
            return self.kind == "Any"
        if kind == "function":
            wanted, own = self.parameters, value.parameters.values()
            return (
                wanted is None
                or not own
                or (
                    len(wanted) == len(own)
                    and all(
                        mine.root.kind in ("Any", theirs.root.kind)
                        for mine, theirs in zip(own, wanted, strict=True)
                    )
                )
            )
        if item is not None:
            items = value if kind == "list" else (value.start, value.end)
            step(len(items))
            return all(item.holds(each, limits=limits) for each in items)
        return not self.members or all(
            name in value and each.holds(value[name], limits=limits)
            for name, each in self.members.items()
        )

    def coerce(self, value: Any) -> Any:
        """Raises Misfit."""
        if self.holds(value):
            return value
        alternatives = [value[0]] if type(value) is list and len(value) == 1 else []
        if type(value) is temporal.Date:
            alternatives.append(temporal.start_of(value))
        for alternative in (*alternatives, [value]):
            if self.holds(alternative):
                return alternative
        raise Misfit(self._why_not(value))

    def _why_not(self, value: Any) -> str:
        if self.base and not self.base.holds(value):
            return self.base._why_not(value)
        if self.allows and (self.base or self._has_shape(value, limits=True)):
            return f"{described(value)} is not among {self.allowed_text:.200}"
        if type(value) is list and self.item and self.kind == "list":
            return self.item._why_not(next(each for each in value if not self.item.holds(each)))
        for name, each in self.members.items() if type(value) is dict else ():
            if name not in value:
                return f"it has no '{name}'"
            if not each.holds(value[name]):
                return f"in '{name}', {each._why_not(value[name])}"
        return f"{described(value)} is not of the type {self.name}"


class Misfit(Exception):
    """A value is not of the type that is asked for."""


ANY = Type("Any")
BUILT_IN = {"Any": ANY} | {kind: Type(kind, kind) for kind in KINDS.values()}
BUILT_IN |= {
    "Null": BUILT_IN.pop("null"),
    "dateTime": BUILT_IN["date and time"],
    "dayTimeDuration": BUILT_IN["days and time duration"],
    "yearMonthDuration": BUILT_IN["years and months duration"],
}


def function_of(
    parameters: Mapping[str, Type], body: Callable[[dict[str, Any]], Any], name: str = "a function"
) -> Function:
    """A function that a model defines. `body` gets the arguments by name."""

    def call_by_name(arguments: Mapping[str, Any]) -> Any:
        if unknown := arguments.keys() - parameters.keys():
            fault(f"{name} has no parameter '{min(unknown)}'")
            return None
        try:
            bound = {each: kind.coerce(arguments.get(each)) for each, kind in parameters.items()}
        except Misfit as misfit:
            fault(f"an argument of {name} does not fit: {misfit}")
            return None
        run = current()
        if run.depth == MAX_CALL_DEPTH:
            raise LimitReached(f"calls are nested more than {MAX_CALL_DEPTH} deep")
        step(5)
        run.depth += 1
        result = body(bound)
        run.depth -= 1
        return result

    def call(arguments: Sequence[Any]) -> Any:
        if len(arguments) == len(parameters):
            return call_by_name(dict(zip(parameters, arguments, strict=True)))
        fault(f"{name} takes {len(parameters)} arguments, not {len(arguments)}")
        return None

    return Function(call, call_by_name, parameters)
