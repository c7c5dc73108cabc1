"""Messages, signals, errors and results whose variables count as one value: their payload."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

from amends.client.values import BARE_VALUE
from amends.engine.expressions import Expression, ExpressionError, UndefinedVariable, to_text
from amends.engine.expressions.standalone import Standalone
from amends.engine.runtime.names import checked_name, is_name
from amends.engine.runtime.values import Values, admit, admit_all

if TYPE_CHECKING:
    from amends.engine.runtime.token import Token


def payload_of(expression: Expression | None, token: Token) -> Values:
    return {} if expression is None else carrying(expression.evaluate(token))


def carrying(value: Any) -> Values:
    """The variables that carry it: its entries, if it is a map that has only names as keys."""
    is_map = isinstance(value, dict) and all(map(is_name, value))
    return admit_all(value if is_map else {BARE_VALUE: value})


def read_all(token: Token, values: Values) -> dict[str, Any]:
    return {name: token.case.read(value) for name, value in values.items()}


@dataclass(frozen=True)
class Property:
    """One of the values by which a message finds its case."""

    id: str
    in_payload: Expression
    in_case: Expression | None = None


@dataclass(frozen=True)
class Conversation:
    """Messages whose key lies in their payload. A case awaits the values it last sent or got."""

    properties: tuple[Property, ...]

    def key_in(self, payload: Mapping[str, Any], now: datetime) -> str:
        return joined_key(self._values_in(payload, now).values())

    def remember(self, token: Token, payload: Values) -> str:
        """Gives the payload's key."""
        values = self._values_in(read_all(token, payload), token.now)
        token.case.correlations = token.case.correlations | values
        return joined_key(values.values())

    def awaited_key(self, token: Token) -> str | None:
        known, values = token.case.correlations, []
        for each in self.properties:
            if each.in_case is not None:
                values.append(to_text(each.in_case.evaluate(token)))
            elif each.id in known:
                values.append(known[each.id])
            else:
                try:
                    values.append(to_text(each.in_payload.evaluate(token)))
                except UndefinedVariable:
                    return token.business_key
        return joined_key(values)

    def _values_in(self, payload: Mapping[str, Any], now: datetime) -> dict[str, str]:
        context = Standalone(payload, now)
        return {each.id: to_text(each.in_payload.evaluate(context)) for each in self.properties}


def joined_key(values: Iterable[str]) -> str:
    """Several are joined by `|`, and escaped so that no other values give the same key."""
    parts = list(values)
    if len(parts) > 1:
        parts = [each.replace("\\", "\\\\").replace("|", "\\|") for each in parts]
    return checked_name("A correlation key", "|".join(parts))


@dataclass(frozen=True)
class Intake:
    """What an element makes of the variables that reach it."""

    variable: str | None = None
    """It gets them all, as one value."""
    if_empty: Any = None
    is_dropped: bool = False
    conversation: Conversation | None = None

    def variables(self, token: Token, arrived: Values) -> Values:
        if self.conversation is not None:
            with suppress(ExpressionError):  # A sender that names the key need not repeat it.
                self.conversation.remember(token, arrived)
        if self.variable is None:
            return {} if self.is_dropped else arrived
        entries = read_all(token, arrived)
        value = entries[BARE_VALUE] if [*entries] == [BARE_VALUE] else entries or self.if_empty
        return {self.variable: admit(self.variable, value)}
