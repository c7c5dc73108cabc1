// The keyboard, and the size of an attachment.

import "./autosave.js";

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
