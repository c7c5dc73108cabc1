"""What a team must do to move a set of files to Amends. Like a check, it needs no database."""

from dataclasses import dataclass, field

from amends.engine.deployment.checking import Checked, Verdict
from amends.engine.findings import Finding
from amends.engine.runtime.specs.ad_hoc_paths import SteeringJob
from amends.engine.runtime.specs.task_listeners import TaskJob
from amends.engine.versions.contract import JobNeed, contract_of


@dataclass
class FileState:
    name: str
    findings: list[Finding] = field(default_factory=list)

    @property
    def would_deploy(self) -> bool:
        return Verdict.of(self.findings).would_deploy


@dataclass
class TopicNeed:
    name: str
    uses: list[tuple[str, JobNeed]] = field(default_factory=list)
    """Each step, with the key of its process."""
    has_a_worker: bool = True
    """True if all its steps are Camunda 7's external tasks, whose workers go on working."""
    is_computed: bool = False
    is_unmarked: bool = False
    steers_a_subprocess: bool = False
    listens_to_a_task: bool = False


@dataclass(frozen=True)
class MovePlan:
    files: list[FileState]
    topics: list[TopicNeed]


def of(checked: Checked) -> MovePlan:
    names = [file.name for file, _ in checked.models]
    names += [model.source.name for model in checked.decisions.models]
    files = {name: FileState(name) for name in names}
    for finding in checked.findings:
        files.setdefault(finding.file, FileState(finding.file)).findings.append(finding)
    topics: dict[str, TopicNeed] = {}
    for model, process in checked.processes():
        for job in contract_of(process).jobs:
            if not job.topic:
                continue  # It has been refused.
            topic = topics.setdefault(job.topic, TopicNeed(job.topic))
            topic.uses.append((process.key, job))
            node = model.document.by_id.get(job.element)
            is_external = node and any(each.option("topic") for each in [node, *node.nodes])
            topic.has_a_worker &= bool(is_external or job.request)
            topic.is_computed |= job.topic.startswith("=") or "{" in job.topic
            topic.is_unmarked |= job.is_unmarked
            element = process.elements.get(job.element)
            topic.steers_a_subprocess |= isinstance(element, SteeringJob)
            topic.listens_to_a_task |= isinstance(element, TaskJob)
    return MovePlan(list(files.values()), [topics[name] for name in sorted(topics)])
