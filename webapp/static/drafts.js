// Nothing that was typed is lost: forms keep drafts, and a comment is added before the page is left.

const DELAY_MS = 400;
const RETRY_MS = 3000;

const post = (address, body, options) =>
  fetch(address, { method: "POST", body, ...options }).catch(() => null);

for (const status of document.querySelectorAll("[data-draft]")) keepDraft(status);

function keepDraft(status) {
  const [form, address] = [status.closest("form"), status.dataset.draft];
  const [text, discard] = status.children;
  let [timer, sending] = [null, Promise.resolve()];

  // The tab holds what the server has not confirmed yet, so that it outlives a reload.
  const unconfirmed = () => sessionStorage.getItem(address);
  const send = (body, keepalive) =>
    post(address, new URLSearchParams(body), { keepalive, redirect: "error" });

  function hold() {
    const texts = [...new FormData(form)].filter(([, value]) => typeof value === "string");
    sessionStorage.setItem(address, new URLSearchParams(texts));
  }

  function forget() {
    clearTimeout(timer);
    sessionStorage.removeItem(address);
  }

  async function save() {
    const body = unconfirmed();
    if (body === null) return;
    const isSaved = (await send(body))?.ok;
    text.textContent = isSaved ? status.dataset.saved : status.dataset.unsaved;
    if (discard) discard.hidden = false;
    if (!isSaved) saveIn(RETRY_MS);
    else if (unconfirmed() === body) forget();
  }

  function saveIn(delay) {
    clearTimeout(timer);
    // One at a time, so that an older draft cannot overtake a newer one.
    timer = setTimeout(() => (sending = sending.then(save)), delay);
  }

  async function catchUp(body) {
    const response = await send(body);
    if (unconfirmed() !== body) return;
    if (!response) return void setTimeout(catchUp, RETRY_MS, body);
    forget(); // Also if it is refused, as that of someone who has signed out is.
    if (response.ok) location.replace(location.href);
  }

  if (unconfirmed() !== null) catchUp(unconfirmed());
  form.addEventListener("input", () => {
    queueMicrotask(hold);
    saveIn(DELAY_MS);
  });
  form.addEventListener("submit", ({ defaultPrevented }) => defaultPrevented || forget());
  form.addEventListener("reset", forget);
  addEventListener("pagehide", () => unconfirmed() !== null && send(unconfirmed(), true));
  discard?.querySelector("[data-discard]").addEventListener("click", async (event) => {
    event.preventDefault();
    forget();
    await sending;
    await send([...new FormData(form), ["discard", ""]]);
    location.assign(event.target.href);
  });
}

const note = () => document.getElementById("note");
const hasFile = () => note()?.elements.file.files.length > 0;
let isAdding = false;
let isSent = false;

async function addNoteThenSend({ target: form, submitter }) {
  isAdding = true;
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
    isSent = form === note();
    const leavesPage = form.method === "post" && !form.hasAttribute("hx-post");
    const isPending = hasFile() || note()?.elements.comment.value.trim();
    if (isSent || !leavesPage || !isPending || !form.closest("main")) return;
    event.preventDefault();
    if (!isAdding) addNoteThenSend(event);
  },
  { capture: true },
);

// A chosen file cannot be kept as a draft, so the browser asks first.
addEventListener("beforeunload", (event) => hasFile() && !isSent && event.preventDefault());
