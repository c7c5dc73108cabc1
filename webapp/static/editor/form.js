// The editor for a form: form-js.
import { open, text } from "./draft.js";

const editor = new FormEditor.FormEditor({ container: document.getElementById("canvas") });

const changed = await open({
  load: async () => (await editor.importSchema(JSON.parse(text))).warnings,
  write: () => `${JSON.stringify(editor.saveSchema(), null, 2)}\n`,
});
editor.on("commandStack.changed", () => changed());
