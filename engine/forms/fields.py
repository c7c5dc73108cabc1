"""The form of a task, a start event or an awaited message, as the model declares it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Literal

from amends.engine.expressions import Expression
from amends.engine.expressions.feel.embedded import Feel

FieldType = Literal[
    "string",
    "long",
    "decimal",
    "boolean",
    "date",
    "enum",
    "list",
    "time",
    "datetime",
    "rows",
    "files",
]
BARE_CELL = "value"


@dataclass(frozen=True)
class Field:
    """Those from `is_nested` on are of Camunda Forms alone, as are the last five types."""

    id: str
    label: str
    type: FieldType
    default: Expression | None = None
    choices: dict[str, str] = field(default_factory=dict)
    """The labels of an enum or a list, by value."""
    required: bool = False
    readonly: bool = False
    min: Decimal | Feel | None = None
    max: Decimal | Feel | None = None
    minlength: int | Feel | None = None
    maxlength: int | Feel | None = None
    properties: dict[str, str] = field(default_factory=dict)
    is_nested: bool = False
    """Its value is kept inside a map, and its id is the path there, joined by dots."""
    hidden_if: tuple[Feel, ...] = ()
    readonly_if: Feel | None = None
    choices_from: Feel | None = None
    must_be_ticked: bool = False
    pattern: str | None = None
    pattern_message: str | None = None
    shape: Literal["email", "phone"] | None = None
    decimal_digits: int | None = None
    increment: Decimal | None = None
    as_text: bool = False
    """A number that is written as a string."""
    no_past: bool = False
    zoning: str = "no_timezone"
    """How a time is written: also `utc_offset` or `utc_normalized`."""
    row: "Form | None" = None
    """What each of the rows holds. `minlength` and `maxlength` then count rows."""
    first_rows: int = 0
    """How many empty rows there are while the case has no list."""
    has_fixed_rows: bool = False
    takes_many: bool | Feel = False
    accept: str | Feel = ""
    """Which files it takes, as HTML's attribute says it."""
    required_if: Feel | None = None
    above: Decimal | None = None
    below: Decimal | None = None
    """Limits that are themselves outside. A date's `min` and `max` give lists of days."""
    is_bare: bool = False
    """A list of single values. The form shows each as a row with the one cell BARE_CELL."""
    is_unique: bool = False
    within: str | None = None
    """For a cell of an unrolled form, the id of its list."""
    place: tuple[str, ...] | None = None
    """A cell's path, which has the position of its row where the id has the row's key."""

    @property
    def path(self) -> tuple[str, ...]:
        return self.place or (tuple(self.id.split(".")) if self.is_nested else (self.id,))


@dataclass(frozen=True)
class Computed:
    """A value that the form works out. The server does so itself, and takes none that is sent."""

    field: Field
    formula: Feel


@dataclass(frozen=True)
class FormFile:
    """A Camunda Form, which form-js shows."""

    name: str
    content: bytes
    schema: dict[str, Any]


@dataclass(frozen=True)
class Form:
    fields: tuple[Field, ...]
    business_key: str | None = None
    """On a start form, the id of the field that gives the case its key."""
    file: FormFile | None = None
    computed: tuple[Computed, ...] = ()
    omits_empty: bool = False
    """A field that was empty and is left so writes nothing, not even null."""


def value_at(variables: Any, path: tuple[str, ...]) -> Any:
    for name in path:
        if isinstance(variables, list) and name.isdecimal() and int(name) < len(variables):
            variables = variables[int(name)]
        else:
            variables = variables.get(name) if isinstance(variables, Mapping) else None
    return variables
