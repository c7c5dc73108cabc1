"""What all views share: a version as plain data, pages of rows, and making rows typed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import msgspec

from amends.client.values import decode
from amends.engine.forms.fields import Field, Form
from amends.engine.runtime.process import Process
from amends.engine.runtime.specs.decisions import RESULT
from amends.engine.runtime.values import Packed
from amends.engine.transactions.reader import Reader
from amends.models.db.paging import PAGE_SIZE, BadCursor, Cursor, Page, Position
from amends.models.db.schema import Record

__all__ = [
    "PAGE_SIZE",
    "BadCursor",
    "Cursor",
    "Model",
    "Paged",
    "Part",
    "Position",
    "from_row",
    "model_of",
    "named",
    "paged",
    "present",
    "unpacked",
]

T = TypeVar("T")


class Part(NamedTuple):
    """An element of a model."""

    name: str
    label: str
    tag: str
    documentation: str | None
    form: Form | None
    definition: str | None = None
    """The kind of an event, such as `timer`."""
    form_key: str | None = None


@dataclass(frozen=True, eq=False)
class Model:
    """One version of a process, as far as it takes to show its cases."""

    key: str
    name: str
    number: int
    version_id: int
    documentation: str | None = field(repr=False)
    search: Sequence[str] = field(repr=False)
    elements: Mapping[str, Part] = field(repr=False)
    fields: Mapping[str, Field] = field(repr=False)
    """By id. Of those that several forms have, the last."""
    is_startable_in_lists: bool = True

    def label(self, element: str) -> str:
        # A deadline of the whole case stands in the history under the process itself.
        return self.elements[element].label if element in self.elements else self.name


_models: WeakKeyDictionary[Process, Model] = WeakKeyDictionary()


def model_of(process: Process) -> Model:
    if process not in _models:
        elements = {
            name: Part(
                name,
                each.label,
                each.activity.tag,
                each.activity.documentation,
                each.activity.form,
                each.definition,
                each.activity.form_key,
            )
            for name, each in process.elements.items()
        }
        fields = {name: alike[-1] for name, alike in process.fields.items()}
        identity = process.key, process.name, process.number, process.version_id
        _models[process] = Model(
            *identity,
            process.documentation,
            process.search,
            elements,
            fields,
            process.is_startable_in_lists,
        )
    return _models[process]


@dataclass(frozen=True)
class Paged(Generic[T]):
    rows: list[T]
    number: int = 1
    has_more: bool = False
    next: str | None = None
    """The cursor of the next page, if this one was read with a cursor."""
    models: Mapping[int, Model] = field(default_factory=dict, repr=False)
    """By the `version_id` of the rows."""


def paged(reader: Reader, page: Page | Sequence[Record], rows: Iterable[T]) -> Paged[T]:
    typed, page = list(rows), page if isinstance(page, Page) else Page(page, 1, has_more=False)
    ids = {getattr(row, "version_id", 0) for row in typed} - {0}
    models = {each: model_of(reader.version(each)) for each in ids}
    return Paged(typed, page.number, page.has_more, page.next, models)


def from_row(shape: type[T], row: Record, **more: Any) -> T:
    """Columns that the shape has no field for are left out."""
    # SQLAlchemy's names are of a subclass of str, which msgspec refuses.
    return msgspec.convert(dict(zip(map(str.__str__, row._fields), row, strict=True)) | more, shape)


def named(shape: type[T], reader: Reader, row: Record, **more: Any) -> T:
    """A row of a case, with its process, version and element named, and its details opened."""
    return from_row(shape, row, **{"details": {}, **_names(reader, row), **more})


def present(reader: Reader, row: Record) -> dict[str, Any]:
    """As `named`, with every column that is set."""
    left_out = "case_id", "version_id", "process_key", "title"
    columns = {
        n: value for n, value in row._asdict().items() if value is not None and n not in left_out
    }
    return columns | _names(reader, row)


def unpacked(reader: Reader, case_id: str, packed: Packed) -> dict[str, Any]:
    large = {
        name: decode(reader.large_value(case_id, digest)) for name, digest in packed.large.items()
    }
    return packed.small | large


def opened_decision(reader: Reader, case_id: str, decided: dict[str, Any]) -> dict[str, Any]:
    """An evaluation as the history has it, with its inputs and its result unpacked."""
    inputs, result = (unpacked(reader, case_id, Packed(**decided[n])) for n in ("inputs", "result"))
    return decided | {"inputs": inputs, "result": result[RESULT]}


def _names(reader: Reader, row: Record) -> dict[str, Any]:
    process = reader.version(row.version_id)
    names: dict[str, Any] = {"process": process.key, "version": process.number}
    if element := row._mapping.get("element"):
        names["name"] = row._mapping.get("title") or process.label(element)
    if text := row._mapping.get("details"):
        details = names["details"] = decode(text)
        for name in details.keys() & {"variables", "was"}:
            if isinstance(details[name], dict):  # A moved deadline's `was` is a time.
                details[name] = unpacked(reader, row.case_id, Packed(**details[name]))
        if "decision" in details:
            details["decision"] = opened_decision(reader, row.case_id, details["decision"])
    return names
