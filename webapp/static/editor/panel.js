// Binds the fields of editor/panel.html to the selected element.
import { addUndoStep, canGetUndoStep } from "./undo-step.js";

const panel = document.getElementById("amends-panel");
const undoButton = document.getElementById("add-undo");
const isProperty = (name) => name.startsWith("amends.");
const holderOf = (object) => object.extensionElements?.values?.find((each) => each.$type === "camunda:Properties");

// What else must change with an attribute, so that Camunda Modeler reads it too.
const ALONG = {
  "camunda:topic": (value) => ({ "camunda:type": value && "external" }),
  "camunda:formRef": (value) => ({ "camunda:formRefBinding": value && "deployment", "camunda:formKey": undefined }),
  "camunda:decisionRef": (value) => value && { "camunda:type": undefined, "camunda:topic": undefined },
};

export function bindPanel(modeler) {
  const [modeling, factory] = [modeler.get("modeling"), modeler.get("bpmnFactory")];
  let element, object;

  function show() {
    const [selected] = modeler.get("selection").get();
    const before = element;
    element = selected?.labelTarget ?? selected ?? modeler.get("canvas").getRootElement();
    object = element.businessObject?.processRef ?? element.businessObject;
    const parts = object ? [object, ...(object.eventDefinitions ?? [])] : [];
    for (const field of panel.querySelectorAll("[data-on]")) {
      const input = field.querySelector("[name]");
      field.hidden = !field.dataset.on.split(" ").some((type) => parts.some((each) => each.$instanceOf(`bpmn:${type}`)));
      if (field.hidden || (input === document.activeElement && element === before)) continue;
      input.value = isProperty(input.name)
        ? (holderOf(object)?.values?.find(({ name }) => name === input.name)?.value ?? "")
        : (object.get(input.name) ?? "");
      if (input.selectedIndex === -1) input.selectedIndex = 0; // A default that is spelt out.
    }
    undoButton.hidden = !canGetUndoStep(element);
  }

  // One command, so that one Ctrl+Z takes it back.
  function setProperty(name, value) {
    const holder = holderOf(object);
    const kept = (holder?.values ?? []).filter((each) => each.name !== name);
    const values = value ? [...kept, factory.create("camunda:Property", { name, value })] : kept;
    const others = (object.extensionElements?.values ?? []).filter((each) => each !== holder);
    const all = values.length ? [factory.create("camunda:Properties", { values }), ...others] : others;
    const extensionElements = all.length ? factory.create("bpmn:ExtensionElements", { values: all }) : undefined;
    if (extensionElements) extensionElements.$parent = object;
    modeling.updateModdleProperties(element, object, { extensionElements });
  }

  panel.addEventListener("input", ({ target: { name, value: typed } }) => {
    const value = typed.trim() || undefined;
    if (isProperty(name)) setProperty(name, value);
    else if (name === "name" && object === element.businessObject) modeling.updateProperties(element, { name: value });
    else modeling.updateModdleProperties(element, object, { [name]: value, ...ALONG[name]?.(value) });
  });
  undoButton.addEventListener("click", () => addUndoStep(modeler, element, panel.dataset.undoName));
  modeler.on(["selection.changed", "commandStack.changed", "root.set"], show);
  show();
}
