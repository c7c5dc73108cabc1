// The server writes times in the viewer's zone.
const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
const root = new URL("..", import.meta.url).pathname;
document.cookie = `zone=${encodeURIComponent(zone)}; path=${root}; max-age=31536000; samesite=lax`;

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

document.addEventListener("change", ({ target: { dataset, name, value } }) => {
  if (dataset.opens) location.assign(`${dataset.opens}?${new URLSearchParams({ [name]: value })}`);
});

// A page that nobody is looking at, or whose menu is open, does not refresh itself.
document.addEventListener("htmx:beforeRequest", (event) => {
  if (document.hidden || document.querySelector("#live .dropdown-menu.show")) {
    event.preventDefault();
  }
});

// What a page may no longer show leaves the screen, and with it the element that keeps asking.
document.addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
  if (![403, 404].includes(xhr.status)) return;
  const refusal = new DOMParser().parseFromString(xhr.responseText, "text/html");
  const content = refusal.getElementById("content");
  if (!content) return;
  document.getElementById("content").replaceWith(content);
  document.title = refusal.title;
});

// Back or a reload then opens the form's own page, and does not ask to send the form again.
const forgetSending = () => history.replaceState(null, "", location.href);
if ("preview" in document.body.dataset) forgetSending();
// A refused form waits until it is sent again, because until then a reload brings back the typing.
if ("sent" in document.body.dataset) document.addEventListener("submit", forgetSending);
