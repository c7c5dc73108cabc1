// The upload page: files are checked as soon as they are chosen, and findings pinned on diagrams.

const form = document.getElementById("upload");
const input = document.getElementById("files");
const verdict = document.getElementById("verdict");

function complain(text) {
  const alert = Object.assign(document.createElement("div"), { className: "alert alert-danger" });
  alert.textContent = text;
  verdict.replaceChildren(alert);
}

// By name. They are copies, so that what is deployed is what was shown, even if a file is saved again.
const chosen = new Map();
const list = document.getElementById("chosen");

function showChosen() {
  const files = new DataTransfer();
  list.replaceChildren();
  for (const [name, file] of chosen) {
    files.items.add(file);
    const button = list.appendChild(document.createElement("button"));
    Object.assign(button, { type: "button", className: "btn btn-sm btn-outline-secondary text-break" });
    Object.assign(button, { textContent: `${name} ×`, ariaLabel: `${list.dataset.remove}: ${name}` });
    button.addEventListener("click", () => chosen.delete(name) && choose([]));
  }
  input.files = files.files;
}

// The files join those chosen before, so that a model and its form can come one after the other.
async function choose(files) {
  if (verdict.querySelector("[data-deployed]") && files.length) chosen.clear();
  verdict.replaceChildren();
  document.getElementById("sheets").replaceChildren();
  const all = new Map([...chosen, ...files.map((file) => [file.name, file])]);
  try {
    if ([...all.values()].reduce((sum, file) => sum + file.size, 0) > form.dataset.mostBytes) {
      return complain(form.dataset.tooLarge);
    }
    for (const file of files) chosen.set(file.name, new File([await file.arrayBuffer()], file.name));
  } catch {
    return complain(form.dataset.unreadable);
  } finally {
    showChosen();
  }
  if (chosen.size) form.requestSubmit(document.getElementById("check"));
}

// A second click on Deploy would be sent once the button is gone, and count as a check.
form.addEventListener("htmx:beforeSend", () => {
  for (const button of verdict.querySelectorAll("button")) button.disabled = true;
});

input.addEventListener("change", () => choose([...input.files]));
// On a slow connection, a file may have been chosen before this script came.
document.addEventListener("DOMContentLoaded", () => input.files.length && choose([...input.files]));
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    form.classList.toggle("is-dragging", type === "dragover");
    if (type === "drop") choose([...event.dataTransfer.files]);
  });
}

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (!detail.isError) return;
  if (detail.xhr.status === 422) Object.assign(detail, { shouldSwap: true, isError: false });
  else complain(detail.xhr.status === 413 ? form.dataset.tooLarge : form.dataset.failed);
});
form.addEventListener("htmx:sendError", () => complain(form.dataset.failed));
// The button that was pressed has been replaced.
document.addEventListener("htmx:afterSettle", () => {
  if (document.activeElement === document.body) verdict.focus({ preventScroll: true });
});

// What is not drawn is shown on the subprocess or pool around it. A process without a pool is
// shown on its first element, and a message or signal on an event that names it.
function shownAs(viewer, wanted) {
  const [canvas, elements] = [viewer.get("canvas"), viewer.get("elementRegistry")];
  const isShown = (e) => e?.parent && !e.labelTarget && canvas.findRoot(e) === canvas.getRootElement();
  const first = (test) => elements.find((e) => isShown(e) && test(e.businessObject));
  const names = (each) => [each.messageRef, each.signalRef].includes(wanted);
  for (let each = wanted; each?.$parent; each = each.$parent) {
    const element = isShown(elements.get(each.id))
      ? elements.get(each.id)
      : (first((it) => it.processRef === each) ??
        first((it) => it.$parent === each && it.$type === "bpmn:StartEvent") ??
        first((it) => it.$parent === each || names(it) || it.eventDefinitions?.some(names)));
    if (element) return element;
  }
}

function modelledIn(parent, found = new Map()) {
  for (const name of ["rootElements", "participants", "flowElements", "artifacts"]) {
    for (const each of parent[name] ?? []) modelledIn(each, found.set(each.id, each));
  }
  return found;
}

function pinBoard(viewer, element) {
  const html = Object.assign(document.createElement("div"), { className: "pins" });
  const overlays = viewer.get("overlays");
  let position = { top: -20, left: -6 };
  if (element.waypoints) {
    const middle = element.waypoints.length >> 1;
    const along = (axis) => {
      const values = element.waypoints.map((point) => point[axis]);
      return (values[middle - 1] + values[middle]) / 2 - Math.min(...values) - 12;
    };
    position = { left: along("x"), top: along("y") };
  }
  overlays.add(element, "pins", { position, html, scale: { min: 0.7 } });
  return html;
}

document.addEventListener("diagram:drawn", ({ target: drawing, detail: viewer }) => {
  const canvas = viewer.get("canvas");
  const modelled = modelledIn(viewer.getDefinitions());
  const boards = new Map();
  for (const finding of drawing.closest(".sheet").querySelectorAll(".findings > li")) {
    const element = shownAs(viewer, modelled.get(finding.dataset.element));
    if (!element) continue;
    if (!boards.has(element)) boards.set(element, pinBoard(viewer, element));
    if (element.id === finding.dataset.element && !canvas.hasMarker(element, "failed")) {
      canvas.addMarker(element, finding.dataset.tone);
    }
    const listed = finding.querySelector(".pin");
    listed.disabled = false;
    const pin = boards.get(element).appendChild(listed.cloneNode(true));
    pin.title = pin.ariaLabel = finding.querySelector(".cause").textContent;
    pin.addEventListener("click", () => finding.focus());
    listed.addEventListener("click", () => {
      drawing.scrollIntoView({ block: "nearest" });
      canvas.scrollToElement(element, 120);
      pin.focus({ preventScroll: true, focusVisible: true });
    });
  }
});
