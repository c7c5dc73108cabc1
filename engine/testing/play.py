"""Plays the steps of one scenario on a kit."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from hashlib import sha256
from pathlib import Path

from amends.client.values import decode
from amends.engine.actors import Actor
from amends.engine.bpmn.properties import nearest
from amends.engine.deployment.files import File
from amends.engine.deployment.folders import files_below, names_for
from amends.engine.errors import Rejected
from amends.engine.runtime.process import Process
from amends.engine.runtime.specs.decisions import Decision
from amends.engine.testing import expectations
from amends.engine.testing.coverage import Coverage, Covered, RuleCoverage, model_elements
from amends.engine.testing.kit import Kit
from amends.engine.testing.matching import Mismatch, NothingReady
from amends.engine.testing.scenario import Scenario, Step
from amends.engine.timing import TimeError
from amends.models.cases import evaluations, whole_database
from amends.models.db.schema import Record
from amends.models.versions import processes

ReadFile = Callable[[Path], bytes]


class ScenarioFailed(AssertionError):
    def __init__(self, path: Path, line: int | None, cause: str) -> None:
        super().__init__(f"{path}{f':{line}' if line else ''}: {cause}".replace("\n", "\n  "))
        self.cause = cause


class Play:
    def __init__(self, kit: Kit, path: Path, read: ReadFile = Path.read_bytes) -> None:
        """`path` is the scenario's. `read` gives the files that it deploys."""
        self.kit, self._path, self._read = kit, path, read
        self.files: list[File] = []
        self.versions: dict[Process, Path] = {}
        self._decisions: dict[tuple[str, int], tuple[Decision, Path]] = {}
        self._elements: dict[str, str] = {}

    def run(self, scenario: Scenario) -> None:
        if scenario.steps and scenario.steps[0].verb == "refused":
            line = scenario.steps[0].line
            self._run_step("refused", Step(line, "deploy", scenario.deploy, {}, True))
            return
        self._run_step("deploy", Step(0, "deploy", scenario.deploy, {}, False))
        for number, step in enumerate(scenario.steps, 1):
            self.run_step(number, step)

    def run_step(self, number: int, step: Step) -> None:
        subject = f": {step.subject}" if isinstance(step.subject, str) else ""
        self._run_step(f"step {number} ({step.verb}{subject})", step)

    def add_to(self, coverage: Coverage) -> None:
        with self.kit.engine.database.read() as connection:
            reached = whole_database.reached_elements(connection)
        for process, file in self.versions.items():
            covered = coverage.setdefault((file, process.key), Covered(model_elements(process)))
            covered.add(process, {r.element for r in reached if r.version_id == process.version_id})

    def add_rules_to(self, coverage: RuleCoverage) -> None:
        for decision, file in self._decisions.values():
            for model in decision.model.with_imports():
                coverage.add_model(file.with_name(model.source.name), model)
        with self.kit.engine.database.read() as connection:
            for row in evaluations.everything(connection):
                decided = decode(row.details)["decision"]
                for table in self._decisions[decided["key"], decided["version"]][
                    0
                ].element.tables():
                    coverage.reach(table, decided["rules"].get(table.key, ()))

    def _run_step(self, title: str, step: Step) -> None:
        try:
            self._check_elements(step)
            if step.rejected:
                self._expect_refusal(step)
            else:
                self.do(step)
        except (Mismatch, Rejected, TimeError) as error:
            prefix = "It was refused. " if isinstance(error, Rejected) else ""
            lines = [title, f"{prefix}{error}", *self.kit.incident_causes()]
            raise ScenarioFailed(self._path, step.line, "\n".join(lines)) from None

    def _check_elements(self, step: Step) -> None:
        """With a misspelt id, a count of 0 or a refusal would always hold."""
        known = self._elements
        for element in _elements_named(step):
            if element not in known:
                raise Mismatch(f"No model has an element '{element}'. {nearest(element, known)}")

    def _expect_refusal(self, step: Step) -> None:
        before = self._all_rows()
        try:
            self.do(step)
        except (Rejected, NothingReady):
            if changed := [name for name, rows in self._all_rows().items() if rows != before[name]]:
                raise Mismatch(f"It was refused, but changed: {', '.join(changed)}") from None
        else:
            raise Mismatch("expected: refused\nactual:   accepted")

    def do(self, step: Step) -> None:
        kit, subject, option = self.kit, step.subject, step.options.get
        variables, where = option("variables"), option("where")
        actor = option("as") and Actor(step.options["as"], frozenset(option("groups", ())))
        match step.verb:
            case "expect":
                expectations.check(kit, subject)
            case "start":
                kit.start(subject, option("key"), variables, option("id"))
            case "complete":
                kit.complete(subject, variables, actor, where)
            case "press":
                kit.press(subject, step.options["button"], actor)
            case "take":
                kit.take(subject, where)
            case "fail":
                kit.fail(subject, option("outcome", "unknown"), where)
            case "error":
                kit.error(subject, step.options["code"], variables, where)
            case "resolve":
                kit.resolve(subject, step.options["action"], variables, option("code"))
            case "message":
                kit.message(subject, option("key"), variables, option("id"))
            case "signal":
                kit.signal(subject, variables)
            case "declare_safe":
                kit.declare_safe(subject)
            case "deploy":
                self._deploy(subject)
            case verb:
                getattr(kit, verb)(subject)

    def _deploy(self, names: Sequence[str]) -> None:
        paths = [self._path.parent / name for name in names]
        if self._read is Path.read_bytes:  # A try-out in the editor must not look at the disk.
            paths = [
                file for each in paths for file in (files_below(each) if each.is_dir() else [each])
            ]
        contents = {path: self._read(path) for path in paths}
        files = list(map(File, names_for(list(contents)), contents.values()))
        deployment = self.kit.deploy(*files)
        self.files += files
        sources = {sha256(content).hexdigest(): path for path, content in contents.items()}
        with self.kit.engine.reading() as reader:
            for each in deployment.processes:
                row = processes.current_version(reader.connection, each.key)
                assert row is not None
                process = reader.version(row.id)
                self.versions[process] = sources[row.file_digest].resolve()
                self._elements |= model_elements(process)
                self._elements |= {n: e.label for n, e in process.elements.items() if e.is_hook}
            for each in deployment.decisions:
                row = reader.decision_version(each.key, each.number)
                assert row is not None
                decision = reader.catalog.decisions.decision(reader.connection, row)
                self._decisions[each.key, each.number] = decision, sources[row.file_digest]

    def _all_rows(self) -> dict[str, Counter[Record]]:
        with self.kit.engine.database.read() as connection:
            return whole_database.all_rows(connection)


def _elements_named(step: Step) -> Iterator[str]:
    if step.verb in ("complete", "press", "take", "fail", "error", "resolve"):
        yield step.subject
    elif step.verb == "expect":
        for name in ("open", "available", "incidents", "sees", "completed"):
            yield from step.subject.get(name, ())
