"""What deploying some files here would come to: their findings, and what this server lacks."""

import json
from collections.abc import Sequence

from amends.engine.bpmn.nodes import Node
from amends.engine.deployment import checking
from amends.engine.deployment.checking import Checked
from amends.engine.deployment.deploying import check_for
from amends.engine.deployment.files import File
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.events import StartEvent
from amends.engine.runtime.specs.http import HttpTask
from amends.engine.runtime.specs.jobs import JobTask
from amends.engine.runtime.specs.subprocesses import CallActivity
from amends.engine.runtime.specs.tasks import UserTask
from amends.engine.runtime.specs.triggers import MessageTrigger
from amends.engine.transactions.reader import Reader
from amends.models.people import users
from amends.models.versions import processes
from amends.webapp.context import engine, user


def preview(files: Sequence[File], *, mark_executable: bool) -> Checked:
    here = engine()
    checked = check_for(
        here.catalog, here.settings, files, here.clock.now(), mark_executable=mark_executable
    )
    for key in checked.sources:
        user().limits.check_process(key)
    topics = here.served_topics.recent()
    with here.reading() as reader:
        server = _Server(reader, topics, checked)
        for model, process in checked.processes():
            for element in process.elements.values():
                if node := model.document.by_id.get(element.bpmn_id):
                    server.compare(element, node)
    return checked


class _Server:
    def __init__(self, reader: Reader, topics: set[str], checked: Checked) -> None:
        self._connection = reader.connection
        self._topics = topics
        self._uploaded = checked.sources.keys()
        deployed = processes.current_versions(reader.connection)
        self._keys = {row.process_key for row in deployed} | self._uploaded
        everyone = users.everyone(reader.connection)
        self._groups = {name for row in everyone for name in json.loads(row.groups)}

    def compare(self, element: Element, node: Node) -> None:
        match element:
            case HttpTask():
                pass
            case JobTask(topic=topic) if topic.is_literal and topic.source not in self._topics:
                node.warn(
                    f"No worker has asked for the topic '{topic.source}' in the last day.",
                    "Start one, or correct the topic. Until then its jobs wait.",
                )
            case UserTask(candidate_groups=groups) if groups and groups.is_literal:
                for name in map(str.strip, groups.source.split(",")):
                    if name and name not in self._groups:
                        node.warn(
                            f"There is no group '{name}': no account belongs to it.",
                            "Correct the name, or ask an administrator to give it members.",
                        )
            case CallActivity(called=key) if key.is_literal and key.source not in self._keys:
                node.warn(
                    f"The process '{key.source}' is not deployed.",
                    "Deploy it before a case gets here, or correct the id.",
                )
            case StartEvent(trigger=MessageTrigger(name=message)) if not element.scope.activity:
                for row in processes.starts_on(self._connection, "message", message.source):
                    if row.process_key not in self._uploaded:
                        cause = checking.starts_already(message.source, row.process_key)
                        node.refuse(cause, checking.MEND_START_MESSAGE)
