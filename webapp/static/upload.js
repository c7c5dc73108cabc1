// The upload page: files are checked as soon as they are chosen, and findings pinned on diagrams.

const form = document.getElementById("upload");
const input = document.getElementById("files");
const verdict = document.getElementById("verdict");

function complain(text) {
  const alert = Object.assign(document.createElement("div"), { className: "alert alert-danger" });
  alert.textContent = text;
  verdict.replaceChildren(alert);
}

// The input gets copies, so that what is deployed is what was shown, even if a file is saved again.
async function choose(files) {
  verdict.replaceChildren();
  document.getElementById("sheets").replaceChildren();
  if (files.reduce((sum, file) => sum + file.size, 0) > form.dataset.mostBytes) {
    input.value = "";
    return complain(form.dataset.tooLarge);
  }
  const copies = new DataTransfer();
  try {
    for (const file of files) copies.items.add(new File([await file.arrayBuffer()], file.name));
  } catch {
    return complain(form.dataset.unreadable);
  }
  input.files = copies.files;
  if (files.length) form.requestSubmit(document.getElementById("check"));
}

input.addEventListener("change", () => choose([...input.files]));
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

// What is not drawn is shown on the subprocess or pool around it.
function shownAs(viewer, id, modelled) {
  const [canvas, elements] = [viewer.get("canvas"), viewer.get("elementRegistry")];
  for (let each = modelled.get(id); each; each = each.$parent) {
    const element = elements.get(each.id) ?? elements.find((e) => e.businessObject.processRef === each);
    if (element && canvas.findRoot(element) === canvas.getRootElement()) return element;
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
  let position = { top: -14, left: -10 };
  if (element.waypoints) {
    const middle = element.waypoints.length >> 1;
    const along = (axis) => {
      const values = element.waypoints.map((point) => point[axis]);
      return (values[middle - 1] + values[middle]) / 2 - Math.min(...values) - 12;
    };
    position = { left: along("x"), top: along("y") };
  }
  overlays.add(element, "pins", { position, html, scale: { min: 1 } });
  return html;
}

document.addEventListener("diagram:drawn", ({ target: drawing, detail: viewer }) => {
  const canvas = viewer.get("canvas");
  const modelled = modelledIn(viewer.getDefinitions());
  const boards = new Map();
  for (const finding of drawing.closest(".sheet").querySelectorAll(".findings > li")) {
    let element = shownAs(viewer, finding.dataset.element, modelled);
    if (!element) continue;
    // A process without a pool has no outline, so its pins go to where it starts.
    if (!element.parent) element = element.children.find((e) => e.type === "bpmn:StartEvent") ?? element.children[0];
    else if (!boards.has(element) && !element.businessObject.processRef) canvas.addMarker(element, finding.dataset.tone);
    if (!element) continue;
    if (!boards.has(element)) boards.set(element, pinBoard(viewer, element));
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
