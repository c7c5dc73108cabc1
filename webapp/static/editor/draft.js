// What the three editors share: saving as one goes, and showing the server's findings.

const DELAY_MS = 200;
const RETRY_MS = 3000;
const byId = (id) => document.getElementById(id);
const [editor, status, refused, findings] = ["editor", "saving", "refused", "findings"].map(byId);
const { revision, csrf_token: token } = byId("remove").elements;

export const text = editor.dataset.text;

// bpmn.io's own texts, as far as its community has translated them.
export async function translation() {
  const isGerman = document.documentElement.lang === "de";
  const words = isGerman ? (await import("../vendor/bpmn-js-i18n/de.js")).default : {};
  const translate = (template, values = {}) =>
    (Object.hasOwn(words, template) ? words[template] : template)?.replace(/{([^}]+)}/g, (all, name) => values[name] ?? all);
  return { translate: ["value", translate] };
}

// `load` imports the text and gives the parser's warnings. `write` gives the text as it is now.
// Gives the function to call after each change, which does nothing if a save would lose content.
export async function open({ load, write, pin = () => {} }) {
  let losses; // What the editor would drop or alter merely by writing the file.
  try {
    losses = (await load()).filter(({ message }) => /^unparsable content/.test(message));
    const altered = await (await post(editor.dataset.verify, await write())).json();
    if (altered.length) losses.push({ message: altered.join(", ") });
  } catch (error) {
    losses = [error];
  }
  if (losses.length) {
    byId("unreadable").hidden = false;
    byId("unreadable").lastElementChild.textContent = losses[0].message;
  }
  const check = checker(pin);
  await check();
  editor.inert = losses.length > 0;
  editor.dataset.ready = "";
  return losses.length ? () => {} : saver(write, check);
}

function post(address, content) {
  const body = new FormData();
  body.set("csrf_token", token.value);
  body.set("revision", revision.value);
  body.set("content", new Blob([content]));
  return fetch(address, { method: "POST", body, redirect: "error" });
}

function checker(pin) {
  let latest = 0;
  return async () => {
    const own = ++latest;
    const response = await fetch(editor.dataset.findings, { redirect: "error" }).catch(() => null);
    const html = response?.ok && (await response.text());
    if (!html || own !== latest) return;
    findings.innerHTML = html;
    pin([...findings.querySelectorAll("li")].filter(({ dataset }) => dataset.file === editor.dataset.file));
  };
}

function saver(write, check) {
  let [changes, saved, timer, queue, theirs] = [0, 0, null, Promise.resolve(), null];
  const save = () => (queue = queue.then(send));

  async function send() {
    const sent = changes;
    if (sent === saved || !refused.hidden) return;
    let response, answer;
    try {
      response = await post(editor.dataset.save, await write());
      answer = await response.json();
    } catch {
      status.textContent = status.dataset.unsaved;
      timer = setTimeout(save, RETRY_MS);
      return;
    }
    if (response.ok) {
      [saved, revision.value] = [sent, answer.revision];
      if (saved === changes) status.textContent = status.dataset.saved;
      check();
    } else {
      [theirs, refused.firstElementChild.textContent] = [answer.revision, answer.refusal];
      byId("keep-mine").hidden = !theirs;
      refused.hidden = false;
      status.textContent = "";
    }
  }

  byId("keep-mine").addEventListener("click", () => {
    [revision.value, refused.hidden] = [theirs, true];
    save();
  });
  byId("load-theirs").addEventListener("click", () => {
    saved = changes;
    location.reload();
  });
  byId("download-mine").addEventListener("click", async () => {
    const href = URL.createObjectURL(new Blob([await write()]));
    Object.assign(document.createElement("a"), { href, download: editor.dataset.file }).click();
  });
  // The next page must show what was just drawn.
  document.addEventListener("click", async (event) => {
    const link = event.target.closest("a[href]:not([target])");
    if (!link || event.defaultPrevented || saved === changes) return;
    event.preventDefault();
    await save();
    location.assign(link.href);
  });
  addEventListener("beforeunload", (event) => {
    if (saved !== changes) event.preventDefault();
  });

  return () => {
    changes++;
    if (refused.hidden) status.textContent = status.dataset.saving;
    clearTimeout(timer);
    timer = setTimeout(save, DELAY_MS);
  };
}

// Puts the number of its findings on each element of a diagram.
export function pinOn(diagram, items) {
  const [elements, overlays] = [diagram.get("elementRegistry"), diagram.get("overlays")];
  overlays.remove({ type: "findings" });
  for (const [id, own] of Map.groupBy(items, ({ dataset }) => dataset.element)) {
    if (!elements.get(id)?.parent) continue;
    for (const item of own) item.querySelector("a").textContent = elements.get(id).businessObject.name || id;
    const html = Object.assign(document.createElement("span"), {
      className: `finding-pin ${own[0].dataset.tone}`,
      textContent: own.length,
      title: own.map((each) => each.querySelector(".what").textContent).join("\n"),
    });
    overlays.add(id, "findings", { position: { top: -14, left: -10 }, html });
  }
}
