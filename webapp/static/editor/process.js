// The editor for a process: Camunda's modeler, without what Amends does not run.
import { open, pinOn, text, translation } from "./draft.js";
import { bindPanel } from "./panel.js";
import { addUndoStep, canGetUndoStep } from "./undo-step.js";

const LAST = 100; // Providers with a lower priority see what the others have offered.
const NOT_RUN = /complex|ad-hoc|data-store|data-object/;
const NOT_READ =
  /^ElementTemplates__|__(Asynchronous|CandidateStarter|Connector|Errors|ExternalTask|FieldInjection|HistoryCleanup|JobExecution|TaskListener|Tasklist)/;
const words = document.getElementById("amends-panel").dataset;

const modeler = new BpmnModeler({
  container: "#canvas",
  propertiesPanel: { parent: "#properties" },
  elementTemplateChooser: false,
  disableAdjustOrigin: true, // It would move the drawing at each save.
  additionalModules: [await translation()],
});
const offered = (entries) => Object.fromEntries(Object.entries(entries).filter(([id]) => !NOT_RUN.test(id)));

function creating(type, className, title) {
  const start = (event) => modeler.get("create").start(event, modeler.get("elementFactory").createShape({ type }));
  return { group: "activity", className, title, action: { dragstart: start, click: start } };
}

modeler.get("palette").registerProvider(LAST, {
  getPaletteEntries: () => (entries) => ({
    ...offered(entries),
    "create.service-task": creating("bpmn:ServiceTask", "bpmn-icon-service-task", words.serviceTask),
    "create.user-task": creating("bpmn:UserTask", "bpmn-icon-user-task", words.userTask),
  }),
});
for (const menu of ["bpmn-replace", "bpmn-create", "bpmn-append"]) {
  const deeply = (entries) =>
    Object.fromEntries(
      Object.entries(offered(entries)).map(([id, each]) => [id, each.entries ? { ...each, entries: deeply(each.entries) } : each]),
    );
  modeler.get("popupMenu").registerProvider(menu, LAST, { getPopupMenuEntries: () => deeply });
}
modeler.get("propertiesPanel").registerProvider(LAST, {
  getGroups: () => (groups) => groups.filter((each) => each && !NOT_READ.test(each.id)),
});
modeler.get("contextPad").registerProvider(LAST, {
  getContextPadEntries: (element) =>
    canGetUndoStep(element)
      ? {
          "append.undo-step": {
            group: "model",
            className: "bpmn-icon-intermediate-event-catch-compensation",
            title: document.getElementById("add-undo").textContent,
            action: { click: () => addUndoStep(modeler, element, words.undoName) },
          },
        }
      : {},
});

function showLinkedElement() {
  const element = modeler.get("elementRegistry").get(decodeURIComponent(location.hash.slice(1)));
  if (!element?.parent) return;
  modeler.get("canvas").scrollToElement(element);
  modeler.get("selection").select(element);
}

const changed = await open({
  async load() {
    const { warnings } = await modeler.importXML(text);
    const canvas = modeler.get("canvas");
    const { inner, outer } = canvas.viewbox();
    // Whole if that is readable, and clear of the palette.
    const scale = Math.max(0.5, Math.min(1, (outer.width - 170) / inner.width, (outer.height - 80) / inner.height));
    const [width, height] = [outer.width / scale, outer.height / scale];
    canvas.viewbox({ x: inner.x - 140 / scale, y: inner.y - Math.max(40, (height - inner.height) / 3), width, height });
    bindPanel(modeler);
    return warnings;
  },
  write: async () => (await modeler.saveXML({ format: true })).xml,
  pin: (items) => pinOn(modeler, items),
});
modeler.on("commandStack.changed", () => changed());
addEventListener("hashchange", showLinkedElement);
showLinkedElement();
