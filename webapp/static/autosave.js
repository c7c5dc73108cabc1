// Nothing that was typed is lost: forms are autosaved, and a comment is added before the page is left.

const DELAY_MS = 400;
const RETRY_MS = 3000;

// With this header, someone whose session has ended gets a 401, and not the sign-in page.
const headers = { "HX-Request": "true" };
const post = (address, body, options) =>
  fetch(address, { method: "POST", body, headers, ...options }).catch(() => null);
const isAway = (response) => !response || response.status === 429 || response.status >= 500;

const savers = new Map();
for (const status of document.querySelectorAll("[data-autosave]")) autosave(status);

function autosave(status) {
  const [form, address] = [status.closest("form"), status.dataset.autosave];
  const [text, discard] = status.children;
  let [timer, sending, stage] = [null, Promise.resolve(), "typing"];

  // The tab holds what the server has not confirmed yet, so that it outlives a reload or a new
  // sign-in. It is held under the person's name, as someone else may sign in next.
  const key = `${status.dataset.owner} ${address}`;
  const unconfirmed = () => sessionStorage.getItem(key);

  function send(texts, keepalive) {
    const body = new URLSearchParams(texts);
    body.set("csrf_token", form.elements.csrf_token.value);
    return post(address, body, { keepalive });
  }

  function hold() {
    const texts = [...new FormData(form)].filter(
      ([name, value]) => typeof value === "string" && !["csrf_token", "form_id"].includes(name),
    );
    sessionStorage.setItem(key, new URLSearchParams(texts));
  }

  function forget() {
    clearTimeout(timer);
    sessionStorage.removeItem(key);
  }

  // Gives false if the server is away.
  async function saveNow() {
    if (!form.isConnected) forget(); // The page was emptied, as its case may no longer be shown.
    const body = unconfirmed();
    if (body === null) return true;
    const response = await send(body);
    text.textContent = response?.ok ? status.dataset.saved : status.dataset.unsaved;
    if (discard) discard.hidden = false;
    if (!response?.ok) saveIn(RETRY_MS);
    else if (unconfirmed() === body) forget();
    return !isAway(response);
  }

  // One at a time, so that an older save cannot overtake a newer one.
  const save = () => (sending = sending.then(saveNow));
  savers.set(form, save);

  function saveIn(delay) {
    clearTimeout(timer);
    timer = setTimeout(save, delay);
  }

  // The server drew this page without what the tab holds. Once it has that, it draws it again.
  async function catchUp(body) {
    const response = await send(body);
    if (unconfirmed() !== body) return;
    if (isAway(response)) {
      text.textContent = status.dataset.unsaved;
      return void setTimeout(catchUp, RETRY_MS, body);
    }
    forget();
    if (response.ok) location.replace(location.pathname + location.search);
  }

  // If the server is away, the page stays: the browser's error page would take the typing with it.
  async function saveThenSubmit(event) {
    if (event.defaultPrevented || stage === "submitting" || unconfirmed() === null) return;
    event.preventDefault();
    if (stage === "saving") return;
    stage = "saving";
    if (await save()) {
      stage = "submitting";
      form.requestSubmit(event.submitter);
    }
    stage = "typing";
  }

  function noteTyping() {
    queueMicrotask(hold);
    saveIn(DELAY_MS);
  }

  // A quick person has begun before this script has loaded.
  const texts = [...form.querySelectorAll(":is(textarea, input[type=text])[name]")];
  if (unconfirmed() !== null) catchUp(unconfirmed());
  else if (texts.some((each) => each.value !== each.defaultValue)) noteTyping();
  form.addEventListener("input", noteTyping);
  form.addEventListener("submit", saveThenSubmit);
  form.addEventListener("reset", forget);
  addEventListener("pagehide", () => unconfirmed() !== null && send(unconfirmed(), true));
  discard?.querySelector("[data-discard]").addEventListener("click", async (event) => {
    event.preventDefault();
    forget();
    await sending;
    await send({ discard: "" });
    location.assign(event.target.href);
  });
}

const note = () => document.getElementById("note");
const hasFile = () => note()?.elements.file.files.length > 0;
let isAdding = false;
let isSent = false;

async function addNoteThenSend({ target: form, submitter }) {
  isAdding = true;
  await savers.get(note())(); // An autosave that came after the comment would offer it a second time.
  const response = await post(note().action, new FormData(note()), { redirect: "manual" });
  isAdding = false;
  if (response?.type === "opaqueredirect") {
    note().elements.comment.defaultValue = "";
    note().reset();
    form.requestSubmit(submitter);
  } else {
    note().querySelector("[role=status]").textContent = note().dataset.failed;
    note().scrollIntoView();
  }
}

document.addEventListener(
  "submit",
  (event) => {
    const form = event.target;
    const leavesPage = form.method === "post" && !form.hasAttribute("hx-post");
    const isPending = hasFile() || note()?.elements.comment.value.trim();
    if (form === note() || !leavesPage || !isPending || !form.closest("main")) return;
    event.preventDefault();
    if (!isAdding) addNoteThenSend(event);
  },
  { capture: true },
);
document.addEventListener("submit", ({ target, defaultPrevented }) => {
  isSent = target === note() && !defaultPrevented;
});

// A chosen file cannot be autosaved, so the browser asks first.
addEventListener("beforeunload", (event) => hasFile() && !isSent && event.preventDefault());
