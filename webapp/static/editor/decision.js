// The editor for decisions: Camunda's DMN modeler.
import { open, pinOn, text } from "./draft.js";

const modeler = new DmnModeler({
  container: "#canvas",
  common: { propertiesPanel: { parent: "#properties" } },
  drd: { disableAdjustOrigin: true }, // It would move the drawing at each save.
});
let [changed, findings] = [() => {}, []];
const pin = () => modeler.getActiveView()?.type === "drd" && pinOn(modeler.getActiveViewer(), findings);

// The diagram and each kind of table have an editor of their own.
modeler.on("viewer.created", ({ viewer }) => {
  viewer.on("commandStack.changed", ({ trigger }) => trigger !== "clear" && changed());
  viewer.on("import.done", () => pin());
});

changed = await open({
  async load() {
    const { warnings } = await modeler.importXML(text);
    const tables = modeler.getViews().filter(({ type }) => type !== "drd");
    if (tables.length === 1) await modeler.open(tables[0]);
    return warnings;
  },
  write: async () => (await modeler.saveXML({ format: true })).xml,
  pin(items) {
    findings = items;
    pin();
  },
});
