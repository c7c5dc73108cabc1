// Gives a step its undo step: a compensation event on it, a job, and the association between them.

const isCompensation = ({ businessObject }) =>
  businessObject.eventDefinitions?.some((each) => each.$type === "bpmn:CompensateEventDefinition");

export function canGetUndoStep({ businessObject: step, attachers }) {
  const isStep = step?.$instanceOf("bpmn:Activity") && !step.isForCompensation && !step.triggeredByEvent;
  return Boolean(isStep) && !attachers?.some(isCompensation);
}

export function addUndoStep(modeler, step, namePattern) {
  const [modeling, shapes, objects] = ["modeling", "elementFactory", "bpmnFactory"].map((name) => modeler.get(name));
  const { name, id } = step.businessObject;
  const safe = objects.create("camunda:Property", { name: "amends.repeat", value: "safe" });
  const businessObject = objects.create("bpmn:ServiceTask", {
    name: namePattern.replace("{}", () => name || id),
    isForCompensation: true,
    "camunda:type": "external",
    "camunda:topic": `undo-${step.businessObject.get("camunda:topic") || id}`,
    extensionElements: objects.create("bpmn:ExtensionElements", {
      values: [objects.create("camunda:Properties", { values: [safe] })],
    }),
  });
  const [right, bottom] = [step.x + step.width, step.y + step.height];
  const event = shapes.createShape({ type: "bpmn:BoundaryEvent", eventDefinitionType: "bpmn:CompensateEventDefinition" });
  const job = shapes.createShape({ type: "bpmn:ServiceTask", businessObject });

  // Commands that follow from another are taken back together with it.
  modeler.get("eventBus").once("commandStack.shape.create.postExecuted", () => {
    modeling.createShape(job, { x: right + 50, y: bottom + 90 }, step.parent);
    modeling.connect(event, job, { type: "bpmn:Association", associationDirection: "One" });
  });
  modeling.createShape(event, { x: right - 30, y: bottom }, step, { attach: true });
  modeler.get("selection").select(job);
}
