// The keyboard, drafts, and the size of an attachment.

const INPUTS = "input, select, textarea";

document.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const rows = [...document.querySelectorAll("[data-arrows] a.item")];
  const isFree = event.target.matches("body, [data-arrows] a.item");
  if (step && rows.length && isFree && !(event.altKey || event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    rows[Math.max(rows.indexOf(event.target) + step, 0)]?.focus();
  } else if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.repeat) {
    // In a comment it sends the comment, and in any other form it never finishes the task.
    const form =
      event.target.closest("#note, #task") ??
      event.target.closest("form") ??
      document.getElementById("task");
    const button = form?.querySelector("#note button, #task button[name=next]");
    if (button) {
      event.preventDefault();
      form.requestSubmit(button);
    }
  }
});

document.querySelector("[data-select]")?.select();

export function focusFirstField() {
  const form = document.getElementById("task");
  const first =
    form?.querySelector("[aria-invalid=true]") ??
    form?.querySelector(`:is(${INPUTS}):enabled:not([type=hidden], [readonly])`);
  // On a phone the keys would cover what the task is about.
  if (matchMedia("(min-width: 768px)").matches) first?.focus({ preventScroll: true });
}
focusFirstField();

document.addEventListener("change", ({ target }) => {
  if (target.dataset.mostBytes) {
    const isTooLarge = target.files[0]?.size > Number(target.dataset.mostBytes);
    target.setCustomValidity(isTooLarge ? target.title : "");
    target.reportValidity();
  }
});

// A screen reader would read the same warning again each time that it is fetched.
document.getElementById("news")?.addEventListener("htmx:beforeSwap", ({ target, detail }) => {
  detail.shouldSwap &&= detail.serverResponse !== target.dataset.latest;
  target.dataset.latest = detail.serverResponse;
});

const DRAFT_DELAY_MS = 400;
const note = document.querySelector("[data-draft]");
if (note) keepDraft(note.closest("form"));

function keepDraft(form) {
  const [status, discard] = note.children;
  let timer = null;
  let sending = Promise.resolve();

  async function send(extra, keepalive) {
    const body = new URLSearchParams([...new FormData(form), ...extra]);
    const options = { method: "POST", body, keepalive, redirect: "error" };
    const response = await fetch(note.dataset.draft, options).catch(() => null);
    status.textContent = response?.ok ? note.dataset.saved : note.dataset.unsaved;
    discard.hidden = false;
  }

  function cancel() {
    const wasWaiting = timer !== null;
    clearTimeout(timer);
    timer = null;
    return wasWaiting;
  }

  form.addEventListener("input", () => {
    cancel();
    // One at a time, so that an older draft cannot overtake a newer one.
    timer = setTimeout(() => {
      cancel();
      sending = sending.then(() => send([], false));
    }, DRAFT_DELAY_MS);
  });
  form.addEventListener("submit", cancel);
  addEventListener("pagehide", () => cancel() && send([], true));
  discard.addEventListener("click", async (event) => {
    event.preventDefault();
    cancel();
    await sending;
    await send([["discard", ""]], false);
    location.assign(discard.href);
  });
}
