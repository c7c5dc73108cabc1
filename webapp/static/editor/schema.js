// The editor for a JSON schema: its text. The server's findings say what is wrong with it.
import { open, text } from "./draft.js";

const area = Object.assign(document.createElement("textarea"), {
  className: "form-control font-monospace h-100",
  ariaLabel: document.getElementById("editor").dataset.file,
  spellcheck: false,
  value: text,
});
document.getElementById("canvas").append(area);

const changed = await open({ load: () => [], write: () => area.value });
area.addEventListener("input", () => changed());
