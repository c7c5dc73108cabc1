// The server writes times in the viewer's zone.
const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
document.cookie = `zone=${encodeURIComponent(zone)}; path=/; max-age=31536000; samesite=lax`;

document.querySelector(".is-invalid")?.focus();

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-add-row]")) {
    const row = target.previousElementSibling.cloneNode(true);
    for (const input of row.querySelectorAll("input, textarea")) input.value = "";
    row.querySelector("select").selectedIndex = 0;
    target.before(row);
    row.querySelector("input").focus();
  } else if (target.matches("[data-select-all]")) {
    target.select();
  } else if (target.matches("[data-tick-all]")) {
    for (const box of target.form.querySelectorAll("[type=checkbox]")) box.checked = true;
  } else if (target.dataset.chooses) {
    document.getElementById(target.dataset.chooses).checked = true;
  }
});

// A page that nobody is looking at, or whose menu is open, does not refresh itself.
document.addEventListener("htmx:beforeRequest", (event) => {
  if (document.hidden || document.querySelector("#live .dropdown-menu.show")) {
    event.preventDefault();
  }
});

// The second half of a double click would only be told that the first has done the work.
const DOUBLE_CLICK_MS = 1000;
const sentAt = new WeakMap();
document.addEventListener("submit", (event) => {
  if (event.timeStamp - sentAt.get(event.target) < DOUBLE_CLICK_MS) event.preventDefault();
  else sentAt.set(event.target, event.timeStamp);
});
