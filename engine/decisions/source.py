"""A DMN file's XML, and the findings on it."""

from collections.abc import Iterator
from enum import Enum
from typing import Any, Literal

from lxml import etree

from amends.engine.findings import Finding
from amends.engine.xml_files import parse

MAX_FILE_BYTES = 32 * 2**20
MAX_FINDINGS = 200
_ROOT = r"\{https?://www\.omg\.org/spec/DMN/20\d{6}(/(MODEL/?|dmn(11)?\.xsd))?\}definitions"
_ANYWHERE = ("description", "extensionElements")

Xml = Any
"""An lxml element."""


class Dialect(Enum):
    STANDARD = "standard"
    CAMUNDA = "camunda"
    """Converts values as Java does, and takes allowed values as mere hints."""
    FLOWABLE = "flowable"
    """The same, and its tables are in JUEL."""


class Source:
    def __init__(self, name: str, content: bytes) -> None:
        """Raises ModelRefused."""
        self.name, self.content = name, content
        self.root: Xml = parse(name, content, "DMN", _ROOT, MAX_FILE_BYTES)
        self.namespace: str = self.root.get("namespace", "").strip()
        self.findings: list[Finding] = []
        self.error_count = 0
        self._prefix: str = self.root.tag.removesuffix("definitions")
        marks = " ".join([self.namespace, *self.root.nsmap.values()])
        self.dialect = Dialect.STANDARD
        if "flowable.org" in marks or "activiti.org" in marks:
            self.dialect = Dialect.FLOWABLE
        elif "camunda.org" in marks or "operaton.org" in marks:
            self.dialect = Dialect.CAMUNDA

    @property
    def is_standard(self) -> bool:
        return self.dialect is Dialect.STANDARD

    @property
    def names_by_outputs(self) -> bool:
        """Whether it is for Camunda 7 or Flowable, where a table gives only its outputs."""
        return not self.is_standard and "Camunda Cloud" not in self.root.values()

    def as_text(self) -> str:
        return str(etree.tostring(self.root, encoding="unicode"))

    def tag(self, xml: Xml) -> str:
        """Empty for an element of another namespace."""
        tag: str = xml.tag
        return tag[len(self._prefix) :] if tag.startswith(self._prefix) else ""

    def all(self, xml: Xml, *tags: str) -> list[Xml]:
        return list(xml.iterchildren(*(self._prefix + tag for tag in tags)))

    def one(self, xml: Xml, *tags: str) -> Xml:
        """None if there is none."""
        return next(iter(self.all(xml, *tags)), None)

    def below(self, xml: Xml, *tags: str) -> Iterator[Xml]:
        yield from xml.iter(*(self._prefix + tag for tag in tags or "*"))

    def text(self, xml: Xml, tag: str = "text") -> str:
        return "" if xml is None else str(xml.findtext(self._prefix + tag) or "").strip()

    def allow_only(self, xml: Xml, *tags: str) -> None:
        for child in xml:
            if (tag := self.tag(child)) and tag not in tags and tag not in _ANYWHERE:
                self.refuse(child, f"A {self.tag(xml)} cannot hold a {tag}.", "Remove it.")

    def refuse(self, xml: Xml, cause: str, mend: str = "") -> None:
        self.error_count += 1
        self._report("error", xml, cause, mend)

    def warn(self, xml: Xml, cause: str, mend: str = "") -> None:
        self._report("warning", xml, cause, mend)

    def _report(
        self, severity: Literal["error", "warning"], xml: Xml, cause: str, mend: str
    ) -> None:
        if severity == "warning" or self.error_count <= MAX_FINDINGS:
            owner = [xml, *xml.iterancestors()][-2:][0]
            element = owner.get("id") or owner.get("name")
            self.findings.append(Finding(severity, self.name, xml.sourceline, element, cause, mend))


def name_of(xml: Xml, attribute: str = "name") -> str:
    return "" if xml is None else " ".join(xml.get(attribute, "").split())
