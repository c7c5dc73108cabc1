"""The stock parser's ways of taking files, in front of the model reader of Amends."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import IO, Any

from lxml import etree
from SpiffWorkflow.bpmn.parser.ValidationException import ValidationException
from SpiffWorkflow.dmn.parser.BpmnDmnParser import BpmnDmnParser

from amends.engine.bpmn import parsing
from amends.engine.bpmn.spiff.files import schemas_named_in
from amends.engine.decisions import is_decision_file
from amends.engine.deployment import decisions
from amends.engine.deployment.files import File
from amends.engine.findings import Finding
from amends.engine.runtime.specs.scope import ScopeSpec
from amends.engine.spiff.models import Models, calls_of, models_of
from amends.engine.spiff.refusals import NotSupported, refused

FileName = str | PathLike[str]
_OWN_READER = "models are read by its own reader, which has no parsers for single elements"


class AmendsParser(BpmnDmnParser):
    """Faults are reported all at once, when a spec is asked for."""

    def __init__(self, namespaces: Any = None, validator: Any = None) -> None:
        super().__init__(namespaces, validator)
        self._files: list[File] = []

    def add_bpmn_files(self, filenames: Iterable[FileName]) -> None:
        """Each brings along the JSON schemas that it names, from its own folder."""
        for path in map(Path, filenames):
            self.add_bpmn_str(content := path.read_bytes(), path)
            schemas = (path.parent / name for name in sorted(schemas_named_in(content)))
            self.add_form_files(each for each in schemas if each.is_file())

    def add_bpmn_io(self, file_like_object: IO[Any], filename: FileName | None = None) -> None:
        self.add_bpmn_str(file_like_object.read(), filename)

    def add_bpmn_xml(self, bpmn: Any, filename: FileName | None = None) -> None:
        self.add_bpmn_str(etree.tostring(bpmn), filename)

    def add_bpmn_str(self, bpmn_str: str | bytes, filename: FileName | None = None) -> None:
        file = File(self._name(filename, ".bpmn"), _as_bytes(bpmn_str))
        if self.validator:
            self.validator.validate(parsing.parse(file.name, file.content), file.name)
        self._files.append(file)

    def add_dmn_files(self, filenames: Iterable[FileName]) -> None:
        for name in filenames:
            self.add_dmn_str(Path(name).read_bytes(), name)

    def add_dmn_io(self, file_like_object: IO[Any], filename: FileName | None = None) -> None:
        self.add_dmn_str(file_like_object.read(), filename)

    def add_dmn_xml(self, node: Any, filename: FileName | None = None) -> None:
        self.add_dmn_str(etree.tostring(node), filename)

    def add_dmn_str(self, dmn_str: str | bytes, filename: FileName | None = None) -> None:
        name = self._name(filename, ".dmn")
        self._files.append(
            File(name if is_decision_file(name) else f"{name}.dmn", _as_bytes(dmn_str))
        )

    def add_form_files(self, filenames: Iterable[FileName]) -> None:
        """The forms that the models name. Stock SpiffWorkflow has no such method."""
        self._files += [File(self._name(name, ""), Path(name).read_bytes()) for name in filenames]

    @property
    def findings(self) -> list[Finding]:
        """The errors and warnings that `amends check` would give."""
        return self._models().findings if self._files else []

    def get_process_ids(self) -> list[str]:
        return list(self._models().processes) if self._files else []

    def get_spec(self, process_id: str, required: bool = True) -> ScopeSpec | None:
        known = self.get_process_ids()
        if process_id not in known and not required:
            return None
        if self._files and (errors := self._models().errors_for([process_id])):
            first = errors[0]
            raise ValidationException(
                "\n".join(map(str, errors)).removesuffix("."),
                file_name=first.file,
                id=first.element or "",
                line_number=first.line or "",
            )
        if process_id not in known:
            raise ValidationException(
                f"There is no process '{process_id}'. The files have: {', '.join(known) or 'none'}"
            )
        return self._models().processes[process_id].spec

    def get_subprocess_specs(
        self, name: str, specs: Any = None, require_call_activity_specs: bool = True
    ) -> dict[str, ScopeSpec | None]:
        """The processes that it calls, directly or not. Subprocesses are part of their process."""
        found: dict[str, ScopeSpec | None] = dict(specs or {})
        callers = [self.get_spec(name)]
        for caller in callers:
            for call in calls_of(caller.process) if caller else ():
                called = call.called
                for key in [called.source] if called.is_literal else self.get_process_ids():
                    if key not in found:
                        found[key] = self.get_spec(key, require_call_activity_specs)
                        callers.append(found[key])
        return found

    def get_process_dependencies(self) -> set[str]:
        processes = self._models().processes.values()
        return {c.called.source for p in processes for c in calls_of(p) if c.called.is_literal}

    def get_dmn_dependencies(self) -> set[str]:
        return {key for p in self._models().processes.values() for key in decisions.calls_of(p, {})}

    def get_dependencies(self) -> set[str]:
        return self.get_process_dependencies() | self.get_dmn_dependencies()

    get_collaboration = refused(
        "get_collaboration", "run a workflow for each pool, and pass on what get_events gives"
    )
    get_process_parser = refused("get_process_parser", _OWN_READER)
    create_parser = refused("create_parser", _OWN_READER)
    get_engine = refused("get_engine", "decisions are evaluated by its own DMN engine")

    def _models(self) -> Models:
        if self.OVERRIDE_PARSER_CLASSES or self.DATA_STORE_CLASSES:
            raise NotSupported("OVERRIDE_PARSER_CLASSES or DATA_STORE_CLASSES", _OWN_READER)
        return models_of(tuple(self._files))

    def _name(self, filename: FileName | None, suffix: str) -> str:
        """With only its own folder, as the name is saved with every workflow."""
        if not filename:
            return f"file{len(self._files) + 1}{suffix}"
        return Path(Path(filename).parent.name, Path(filename).name).as_posix()


def _as_bytes(xml: str | bytes) -> bytes:
    """Text has been decoded already, so the encoding that it declares no longer holds."""
    if isinstance(xml, bytes):
        return xml
    text = xml.removeprefix("\ufeff")
    return (text.partition("?>")[2] if text.startswith("<?xml ") else text).encode()
