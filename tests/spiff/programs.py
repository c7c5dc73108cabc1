"""One small program in SpiffWorkflow's style, which takes its classes from either library."""

from SpiffWorkflow import TaskState
from SpiffWorkflow.bpmn import BpmnEvent, BpmnWorkflow
from SpiffWorkflow.bpmn.parser import BpmnParser
from SpiffWorkflow.bpmn.serializer import BpmnWorkflowSerializer
from SpiffWorkflow.bpmn.specs.event_definitions import MessageEventDefinition

from amends.engine.deployment.files import File
from amends.engine.spiff import AmendsParser, AmendsSerializer, AmendsWorkflow

STOCK = BpmnParser, BpmnWorkflow, BpmnWorkflowSerializer
AMENDS = AmendsParser, AmendsWorkflow, AmendsSerializer
SPIFF = "http://spiffworkflow.org/bpmn/schema/1.0/core"


def for_spiff(file):
    """As its modeler would save it: with SpiffWorkflow's namespace, so conditions are Python."""
    marked = f'<definitions xmlns:spiffworkflow="{SPIFF}" '.encode()
    return File(file.name, file.content.replace(b"<definitions ", marked))


class Program:
    def __init__(self, library, *files, key="p", reloads=True, **data):
        parser_class, workflow_class, serializer_class = library
        parser, self.serializer, self.reloads = parser_class(), serializer_class(), reloads
        for file in files:
            parser.add_bpmn_str(file.content, file.name)
        self.workflow = workflow_class(parser.get_spec(key), parser.get_subprocess_specs(key))
        self.workflow.get_next_task(state=TaskState.READY).data.update(data)
        self.steps()

    def steps(self):
        self.workflow.do_engine_steps()
        if self.reloads:
            self.workflow = self.serializer.deserialize_json(self.saved())

    def saved(self):
        return self.serializer.serialize_json(self.workflow)

    def ready(self):
        return self.workflow.get_tasks(state=TaskState.READY, manual=True)

    def open(self):
        return sorted(task.task_spec.bpmn_id for task in self.ready())

    def task(self, name):
        return next(task for task in self.ready() if task.task_spec.bpmn_id == name)

    def do(self, name, /, **data):
        task = self.task(name)
        task.set_data(**data)
        task.run()
        self.steps()
        return self

    def send(self, name, payload=None, definition=MessageEventDefinition, **options):
        self.workflow.send_event(BpmnEvent(definition(name), payload or {}, **options))
        self.steps()
        return self
