"""Reads DMN files, which may import one another, into requirements graphs."""

from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter
from time import thread_time

from amends.engine.decisions.boxes import BOXES, Boxes
from amends.engine.decisions.deciding import Deciding
from amends.engine.decisions.formulas import Formulas
from amends.engine.decisions.graph import Element, Kind
from amends.engine.decisions.item_types import ItemTypes
from amends.engine.decisions.source import Source, Xml, name_of
from amends.engine.decisions.table_reader import TableReader
from amends.engine.expressions import ExpressionError
from amends.engine.expressions.feel.functions import FUNCTIONS
from amends.engine.findings import Finding, ModelRefused

MAX_KEY_LENGTH = 255
MAX_CHAIN = 100
_SECONDS_TO_READ = 60
_KINDS: dict[str, Kind] = {
    "inputData": "input",
    "decision": "decision",
    "businessKnowledgeModel": "knowledge",
    "decisionService": "service",
}
_NAMED = (*_KINDS, "variable", "itemComponent", "formalParameter", "column", "output", "import")
_REQUIREMENTS = ("informationRequirement", "knowledgeRequirement")
_REQUIRED = {
    "requiredInput": ("input",),
    "requiredDecision": ("decision",),
    "requiredKnowledge": ("knowledge", "service"),
    "inputData": ("input",),
    "inputDecision": ("decision",),
    "outputDecision": ("decision",),
}
_DESCRIPTIVE = (
    *("variable", "question", "allowedAnswers", "authorityRequirement", "supportedObjective"),
    *(
        "impactedPerformanceIndicator",
        "decisionMaker",
        "decisionOwner",
        "usingProcess",
        "usingTask",
    ),
)
_AT_THE_TOP = (
    *(*_KINDS, "import", "itemDefinition", "knowledgeSource", "association", "textAnnotation"),
    *("group", "elementCollection", "performanceIndicator", "organizationUnit"),
)


class Model:
    """One file. An element that has a finding against it cannot be evaluated."""

    def __init__(self, source: Source, imports: list[tuple[str, "Model"]]) -> None:
        self.source, self.imports = source, imports
        self.elements: dict[str, Element] = {}
        self.names: set[str] = {name_of(each) for each in source.below(source.root, *_NAMED)}
        self.names.update(*(model.names for _, model in imports))
        imported = {
            f"{prefix}.{name}".removeprefix("."): kind
            for prefix, model in imports
            for name, kind in model.types.own.items()
        }
        self.types: ItemTypes = ItemTypes(source, imported, self.names)
        self._formulas = Formulas(source, self.types.language)
        self._tables = TableReader(source, self._formulas, self.types)
        source.allow_only(source.root, *_AT_THE_TOP)
        declared = [(xml, self._declare(xml)) for xml in source.all(source.root, *_KINDS)]
        for xml, element in declared:
            before = source.error_count
            try:
                self._define(xml, element)
            except ExpressionError as error:
                source.refuse(xml, f"A constant in it cannot be computed: {error}.")
            if source.error_count > before:
                element.flaw = str(source.findings[-1]).removesuffix(".")
        self._check_chains({element: xml for xml, element in declared})

    @property
    def decisions(self) -> list[Element]:
        """What can be called: decisions that have logic, and decision services."""
        elements = self.elements.values()
        return [e for e in elements if e.kind == "service" or (e.kind == "decision" and e.logic)]

    @property
    def size(self) -> int:
        return sum(len(each.source.content) for each in self.with_imports())

    def with_imports(self) -> list["Model"]:
        found = [self]
        for model in found:
            found += {each: None for _, each in model.imports if each not in found}
        return found

    def find(self, name: str) -> Element | None:
        """By its id, or else its name."""
        named = (each for each in self.elements.values() if name in (each.label, each.name))
        return self.elements.get(name) or min(named, key=lambda e: e.kind == "input", default=None)

    def _declare(self, xml: Xml) -> Element:
        source, variable = self.source, self.source.one(xml, "variable")
        key = name_of(xml, "id") or name_of(xml)
        label = name_of(xml) or key
        element = Element(
            _KINDS[source.tag(xml)],
            key,
            label,
            name_of(variable) or label,
            source.namespace,
            source.is_standard,
            self.types.of(variable),
        )
        is_table = source.one(xml, "decisionTable") is not None
        element.has_variable = variable is not None or not (is_table and source.names_by_outputs)
        tags = (value for name, value in xml.items() if name.endswith("}versionTag"))
        element.version_tag = next(tags, "").strip()[:MAX_KEY_LENGTH] or None
        if not (key and key.isprintable() and len(key) <= MAX_KEY_LENGTH):
            source.refuse(xml, f"It needs an id of 1 to {MAX_KEY_LENGTH} characters.")
        elif self.elements.setdefault(key, element) is not element:
            source.refuse(xml, f"The id '{key}' is used twice.", "Give one of the two another id.")
        return element

    def _define(self, xml: Xml, element: Element) -> None:
        source = self.source
        if element.kind == "service":
            for tag in ("inputData", "inputDecision"):
                element.requires += self._required(source.all(xml, tag))
            element.outputs = [
                each for _, each in self._required(source.all(xml, "outputDecision"))
            ]
            if not element.outputs:
                source.refuse(xml, "The decision service has no output decision.", "Add one.")
            return
        source.allow_only(xml, *_DESCRIPTIVE, *_REQUIREMENTS, *BOXES, "encapsulatedLogic")
        for requirement in source.all(xml, *_REQUIREMENTS):
            element.requires += self._required(source.all(requirement, *_REQUIRED))
        # A knowledge model can always call itself, and some files say so.
        if element.kind == "knowledge":
            element.requires = [each for each in element.requires if each[1] is not element]
        boxes = source.all(xml, *BOXES, "encapsulatedLogic")
        if len(boxes) > 1:
            source.refuse(boxes[1], "It has more than one expression.", "Keep one.")
        if not boxes:
            if element.kind != "input":
                source.warn(xml, "It has no logic, so its value must be given as a variable.")
            return
        compiler = Boxes(source, self._formulas, self.types, self._tables, element.key)
        element.logic = compiler.compile(boxes[0], element.label)
        given = {element.name, *(each.name for _, each in element.requires), *FUNCTIONS}
        for name, where in element.logic.calls.items():
            if name not in given:
                mend = "Correct its name, or require the knowledge model that defines it."
                source.refuse(where, f"There is no function {name}().", mend)

    def _required(self, references: list[Xml]) -> list[tuple[str, Element]]:
        found = []
        for xml in references:
            namespace, _, key = xml.get("href", "").strip().rpartition("#")
            homes = [("", self)] if namespace in ("", self.source.namespace) else []
            homes += [each for each in self.imports if each[1].source.namespace == namespace]
            element = homes[0][1].elements.get(key) if homes else None
            if element is None or element.kind not in _REQUIRED[self.source.tag(xml)]:
                cause = f"Its {self.source.tag(xml)} '{xml.get('href', ''):.200}' does not exist."
                self.source.refuse(xml, cause, "Draw the requirement again.")
            else:
                found.append((homes[0][0], element))
        return found

    def _check_chains(self, declared: dict[Element, Xml]) -> None:
        needs = {each: [*each.outputs, *(e for _, e in each.requires)] for each in declared}
        try:
            order = list(TopologicalSorter(needs).static_order())
        except CycleError as error:
            circle = error.args[1]
            cause = f"Its requirements go in a circle: {' > '.join(e.label for e in circle):.500}."
            self.source.refuse(declared[circle[0]], cause, "Remove one of them.")
            circle[0].flaw = cause.removesuffix(".")
            return
        depths: dict[Element, int] = {}
        for each in order:
            depths[each] = 1 + max((depths[other] for other in needs.get(each, ())), default=0)
            if depths[each] == MAX_CHAIN + 1:
                self.source.refuse(
                    declared[each], f"It ends a chain of over {MAX_CHAIN} requirements."
                )


def read_models(files: Iterable[tuple[str, bytes]]) -> tuple[list[Model], list[Finding]]:
    """The models, and the findings on files that are none. The others are on each `source`."""
    sources, findings = [], []
    for name, content in files:
        try:
            sources.append(Source(name, content))
        except ModelRefused as refused:
            findings += refused.findings
    return [*map(Importer(sources).model, sources)], findings


class Importer:
    """Builds each model after those that it imports."""

    def __init__(self, sources: list[Source]) -> None:
        self._sources = sources
        self._models: dict[Source, Model | None] = {}

    def model(self, source: Source) -> Model:
        if (model := self._models.get(source)) is None:
            self._models[source] = None
            imports = [
                each
                for xml in source.all(source.root, "import")
                for each in self._imported(source, xml)
            ]
            run = Deciding({}, None)
            run.deadline = thread_time() + _SECONDS_TO_READ
            try:
                model = self._models[source] = run.do(Model, source, imports)
            except ExpressionError as error:
                cause = f"The file cannot be read: {error}."
                raise ModelRefused([Finding("error", source.name, None, None, cause)]) from None
        return model

    def _imported(self, source: Source, xml: Xml) -> list[tuple[str, Model]]:
        namespace, kind = name_of(xml, "namespace"), name_of(xml, "importType")
        found = [
            each for each in self._sources if each.namespace == namespace and each is not source
        ]
        if kind and "/DMN/" not in kind:
            source.refuse(xml, f"Only DMN models can be imported, not '{kind:.200}'.")
        elif len(found) != 1:
            holders = f"{len(found)} other files have" if found else "no other file has"
            cause = f"It imports the namespace '{namespace:.200}', which {holders}."
            source.refuse(
                xml, cause, "Give the one file with that namespace together with this one."
            )
        elif found[0] in self._models and self._models[found[0]] is None:
            source.refuse(xml, f"It and {found[0].name} import each other.")
        else:
            return [(name_of(xml), self.model(found[0]))]
        return []
