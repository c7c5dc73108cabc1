// Draws each `.diagram` once it scrolls into view, and marks it again when its page refreshes.

const MARKS = ["done", "current", "failed", "undone", "heat-1", "heat-2", "heat-3", "heat-4"];
const MARGIN = 24;
const SMALLEST_SCALE = 0.5;
const TALLEST = 620;
const viewers = new WeakMap();

async function draw(drawing) {
  const viewer = new BpmnJS({
    container: drawing.querySelector(".canvas"),
    zoomScroll: { enabled: false }, // The wheel scrolls the page.
    bpmnRenderer: {
      defaultFillColor: "var(--bs-body-bg)",
      defaultStrokeColor: "var(--bs-secondary-color)",
      defaultLabelColor: "var(--bs-body-color)",
    },
  });
  try {
    const inPage = drawing.closest("[data-xml]")?.dataset.xml;
    viewer.on("import.parse.complete", ({ elementsById }) => restoreIds(elementsById ?? {}));
    await viewer.importXML(inPage ?? (await (await fetch(drawing.dataset.address)).text()));
    // A file may draw several processes, each on a plane of its own.
    const { diagrams } = viewer.getDefinitions();
    const isOwn = (element) => element?.id === drawing.dataset.process;
    const own =
      diagrams.find(({ plane }) => isOwn(plane.bpmnElement)) ??
      diagrams.find(({ plane }) => plane.bpmnElement?.participants?.some((p) => isOwn(p.processRef)));
    if (own) await viewer.open(own);
    if (!viewer.get("canvas").viewbox().inner.width) throw new Error("Nothing is drawn.");
  } catch {
    viewer.destroy();
    drawing.classList.add("is-missing");
    return;
  }
  viewers.set(drawing, viewer);
  mark(drawing);
  frame(drawing, SMALLEST_SCALE);
  viewer.on("root.set", () => queueMicrotask(() => frame(drawing, SMALLEST_SCALE)));
  addControls(drawing, viewer.get("canvas"));
  drawing.dispatchEvent(new CustomEvent("diagram:drawn", { bubbles: true, detail: viewer }));
}

// The server spells in hex the ids that the viewer would not read, such as those with an umlaut.
function restoreIds(elementsById) {
  for (const [id, element] of Object.entries(elementsById)) {
    const hex = id.match(/^_hex_((?:[0-9a-f]{2})+)$/)?.[1];
    if (hex) element.id = decodeURIComponent(hex.replace(/../g, "%$&"));
  }
}

// Shows it whole if that is readable, and otherwise the part where something is going on.
function frame(drawing, smallest) {
  const viewer = viewers.get(drawing);
  const canvas = viewer.get("canvas");
  const { inner } = canvas.viewbox(false);
  const [wide, high] = [inner.width + 2 * MARGIN, inner.height + 4 * MARGIN];
  const scale = Math.max(smallest, Math.min(1, drawing.clientWidth / wide, TALLEST / high));
  drawing.style.height = `${Math.min(TALLEST, high * scale)}px`;
  canvas.resized();
  const [width, height] = [drawing.clientWidth / scale, drawing.clientHeight / scale];
  const busy = canvas.getActiveLayer().querySelector(".djs-shape:is(.current, .counted, .failed)");
  const focus = busy ? viewer.get("elementRegistry").get(busy.dataset.elementId) : inner;
  const start = (axis, length, shown) => {
    const spare = inner[length] + 2 * MARGIN - shown;
    const wanted = focus[axis] + (busy ? focus[length] / 2 : 0) - shown / 2 - inner[axis] + MARGIN;
    return inner[axis] - MARGIN + (spare <= 0 ? spare / 2 : Math.min(spare, Math.max(0, wanted)));
  };
  canvas.viewbox({ x: start("x", "width", width), y: start("y", "height", height), width, height });
}

function mark(drawing) {
  const viewer = viewers.get(drawing);
  const [canvas, elements, overlays] = ["canvas", "elementRegistry", "overlays"].map((name) =>
    viewer.get(name),
  );
  const marks = JSON.parse(drawing.parentElement.dataset.marks);
  // A listener's job, such as "pay#before1", is shown on its element.
  for (const [id, mark] of Object.entries(marks)) {
    if (id.includes("#") && ["current", "failed"].includes(mark)) marks[id.split("#")[0]] = mark;
  }
  elements.forEach((element) => {
    // "inside" is for a subprocess that holds a marked element. It counts only where that is hidden.
    const wanted = marks[element.id] === "inside" && element.collapsed ? "current" : marks[element.id];
    for (const name of MARKS) {
      canvas[wanted === name ? "addMarker" : "removeMarker"](element, name);
    }
    canvas.removeMarker(element, "counted");
  });
  overlays.remove({ type: "counts" });
  for (const counts of drawing.parentElement.querySelectorAll("[hidden] > .counts")) {
    const element = elements.get(counts.dataset.element.split("#")[0]);
    if (element) {
      // A collapsed subprocess hides the element, so it takes the mark too.
      for (let each = element.businessObject; each; each = each.$parent) {
        const shape = elements.get(each.id);
        if (shape === element || shape?.collapsed) canvas.addMarker(shape, "counted");
      }
      const position = { top: -11, left: element.width - 44 };
      overlays.add(element, "counts", { position, html: counts.cloneNode(true), scale: { min: 1 } });
    }
  }
}

function addControls(drawing, canvas) {
  drawing.querySelector(".zoom").addEventListener("click", ({ target: { dataset } }) => {
    if (dataset.zoom === "fit") frame(drawing, 0);
    else canvas.zoom(canvas.zoom() * dataset.zoom, "auto");
  });
  // The viewer pans with a mouse only.
  let last;
  drawing.addEventListener("pointerdown", (event) => (last = event));
  drawing.addEventListener("pointermove", (event) => {
    if (event.pointerType === "touch" && event.pointerId === last?.pointerId) {
      canvas.scroll({ dx: event.clientX - last.clientX, dy: event.clientY - last.clientY });
      last = event;
    }
  });
}

const inView = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      inView.unobserve(target);
      target.dataset.begun = "";
      draw(target);
    }
  },
  { rootMargin: "600px" },
);

function refresh() {
  for (const drawing of document.querySelectorAll(".drawing")) {
    if (viewers.has(drawing)) mark(drawing);
    else if (!("begun" in drawing.dataset)) inView.observe(drawing);
  }
}

refresh();
document.addEventListener("htmx:afterSettle", refresh);
