"""The form of a task, a start event or an awaited message, as the model declares it."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal

from amends.engine.expressions import Expression

FieldType = Literal["string", "long", "decimal", "boolean", "date", "enum"]


@dataclass(frozen=True)
class Field:
    id: str
    label: str
    type: FieldType
    default: Expression | None = None
    choices: dict[str, str] = field(default_factory=dict)
    """The labels of an enum, by value."""
    required: bool = False
    readonly: bool = False
    min: Decimal | None = None
    max: Decimal | None = None
    minlength: int | None = None
    maxlength: int | None = None
    properties: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Form:
    fields: tuple[Field, ...]
    business_key: str | None = None
    """On a start form, the id of the field that gives the case its key."""
