// Shows a Camunda Form with form-js, and sends it with the page's own form for the server to check.
import { focusFirstField } from "./staff.js";

const { Form, FeelExpressionLanguage, Datetime, Numberfield, Text, Textfield, Button } = FormViewer;
const holder = document.querySelector(".camunda-form");
const page = holder.closest("form");
const { schema, data, fields, blanks, texts, today, decimalSymbol } = JSON.parse(holder.dataset.form);
const byName = new Map(fields.map((field) => [field.name, field]));
const at = (value, path) => path.reduce((inner, name) => inner?.[name], value);

// A cell is named by the key of its row, which stays when a row above it is removed.
const ROW_KEY = "amends row";
let lowestKey = Math.min(0, ...fields.flatMap(({ keys }) => keys ?? []));
for (const { path, keys } of fields) keys?.forEach((key, place) => (at(data, path)[place][ROW_KEY] = key));

function fieldOf({ valuePath }) {
  const keyAt = (end) => at(form._getState().data, valuePath.slice(0, end + 1))?.[ROW_KEY];
  const parts = valuePath.map((part, place) => (typeof part === "number" ? keyAt(place) : part));
  return byName.get(["field", ...parts].join("."));
}

// The fields that the form has now. A new row gets its key and its cells here.
function* present(values, templates = blanks, prefix = "field") {
  for (const blank of templates) {
    const name = [prefix, ...blank.path].join(".");
    if (!byName.has(name)) byName.set(name, { ...blank, name });
    yield byName.get(name);
    if (!blank.row) continue;
    const rows = at(values, blank.path) ?? [];
    byName.get(name).text = JSON.stringify(rows.map((row) => (row[ROW_KEY] ??= --lowestKey)));
    for (const row of rows) yield* present(row, blank.row, `${name}.${row[ROW_KEY]}`);
  }
}

const isAmount = ({ type }) => type === "long" || type === "decimal";
const isChoice = ({ type }) => type === "enum" || type === "list";

// Conditions get a JavaScript number. The server gets the text, and keeps every digit.
function valueOf(field) {
  const { type, text } = field;
  if (type === "string") return text;
  if (type === "boolean") return text === "true";
  if (!text) return type === "list" ? [] : null;
  if (!isAmount(field)) return isChoice(field) ? JSON.parse(text) : text;
  const digits = text.split(decimalSymbol).map((part) => part.replace(/[\s.,'’]/g, ""));
  const numeral = digits.join(".");
  return Number.isNaN(Number(numeral)) ? null : field.asText ? numeral : Number(numeral);
}

function textOf(field, value) {
  if (value === null || value === undefined || value.length === 0) return "";
  return isChoice(field) ? JSON.stringify(value) : String(value);
}

// form-js reads "1.234,50" as no number, and has a date picker in English alone. A text field
// takes their place, with the browser's own date picker.
function typedInput(original) {
  function Typed(props) {
    const field = fieldOf(props.fieldInstance) ?? { text: "" }; // Its row may just have been removed.
    const { label, dateLabel, timeLabel } = props.field;
    const drawn = Textfield({
      ...props,
      field: { ...props.field, label: isAmount(field) ? label : dateLabel || timeLabel || label },
      value: field.text,
      onChange({ value }) {
        field.text = value;
        props.onChange({ value: valueOf(field) });
      },
    });
    const input = drawn.props.children[1].props.children;
    input.props.type = { date: "date", time: "time", datetime: "datetime-local" }[field.type] ?? "text";
    input.props.autocomplete = "off";
    // A phone's number pad has no minus.
    if (isAmount(field) && !(props.field.validate?.min < 0)) input.props.inputMode = "decimal";
    return drawn;
  }
  return Object.assign(Typed, { config: original.config });
}

// The model's own text is Markdown; what a variable puts into it stays text.
const asEntities = (value) => String(value).replace(/[!-/:-@[-`{-~]/g, (c) => `&#${c.charCodeAt()};`);
const TEMPLATING = { debug: true, sanitizer: asEntities };
function SafeText(props) {
  const text = FormViewer.useTemplateEvaluation(props.field.text ?? "", TEMPLATING);
  return Text({ ...props, field: { ...props.field, text } });
}

// form-js takes a choice's label for a template. One that comes from a variable stays text.
function plainChoices(original) {
  function Choices(props) {
    const drawn = original(props);
    const rows = props.field.valuesKey || props.field.valuesExpression ? drawn.props.children[1] : [];
    for (const row of rows || []) {
      const label = row.props.children[1].props;
      Object.assign(label, { children: String(label.label), label: "" });
    }
    return drawn;
  }
  return Object.assign(Choices, { config: original.config });
}

// form-js takes scripts out of HTML. What could pass for a part of the page or its form goes too.
const ACTIVE = "form, input, button, select, textarea, label, dialog, style, link, meta";
function inertHtml(original) {
  function Inert(props) {
    const drawn = original(props);
    const template = document.createElement("template");
    template.innerHTML = drawn.props.dangerouslySetInnerHTML.__html;
    for (const each of template.content.querySelectorAll(ACTIVE)) each.remove();
    for (const each of template.content.querySelectorAll("*")) {
      for (const name of each.getAttributeNames()) {
        if (/^(id|name|class|style|popover|data-.*)$/.test(name)) each.removeAttribute(name);
      }
    }
    drawn.props.dangerouslySetInnerHTML = { __html: template.innerHTML };
    return drawn;
  }
  return Object.assign(Inert, { config: original.config });
}

// form-js keeps the chosen files under a key. The form's data gets what the server will write.
function filePicker(original) {
  function Picker(props) {
    const field = fieldOf(props.fieldInstance) ?? {};
    const drawn = original({
      ...props,
      value: field.filesKey,
      onChange({ value }) {
        field.filesKey = value ?? undefined;
        field.files = form.get("fileRegistry").getFiles(value);
        field.text = field.files.map(({ name }) => name).join(", ");
        const metadata = field.files.map(({ name, type, size }) => ({ fileName: name, contentType: type, size }));
        props.onChange({ value: metadata.map((each) => ({ metadata: each })) });
      },
    });
    const [button, chosen] = drawn.props.children[2].props.children;
    const names = [props.value ?? []].flat().map((each) => each?.metadata?.fileName);
    button.props.children = texts.Browse;
    chosen.props.children = names.join(", ") || texts["No files selected"];
    return drawn;
  }
  return Object.assign(Picker, { config: original.config });
}

// Only the case's own files are shown: a picture in place, and anything else as a download.
const addresses = new Map([...page.querySelectorAll("[data-document]")].map((each) => [each.dataset.document, each.value]));
function documentPreview(original) {
  function Preview(props) {
    const drawn = original({ ...props, field: { ...props.field, dataSource: "=[]" } });
    const found = FormViewer.useExpressionEvaluation(props.field.dataSource);
    const list = document.createElement("div");
    for (const { documentId, metadata } of [found].flat().filter((each) => each?.metadata?.fileName)) {
      const [href, name] = [addresses.get(documentId), String(metadata.fileName)];
      const item = list.appendChild(document.createElement("p"));
      if (!href) {
        item.append(documentId ? `${name}: ${texts["Not a file of this case"]}` : name);
        continue;
      }
      if (/^image\/(png|jpeg|gif|webp)$/.test(metadata.contentType)) {
        item.append(Object.assign(new Image(), { src: href, alt: name }));
      }
      item.append(Object.assign(document.createElement("a"), { href, textContent: name }));
    }
    const inside = drawn.props.children[1].props;
    inside.style = { "--height": props.field.maxHeight ? `${Number(props.field.maxHeight)}px` : "none" };
    inside.dangerouslySetInnerHTML = { __html: list.innerHTML };
    return drawn;
  }
  return Object.assign(Preview, { config: original.config });
}

// today() is the server's, and in UTC like date(), with which it could not be compared otherwise.
class Language extends FeelExpressionLanguage {
  evaluate(expression, context) {
    return super.evaluate(expression, this.withToday(context));
  }
  evaluateUnaryTest(expression, context) {
    return super.evaluateUnaryTest(expression, this.withToday(context));
  }
  withToday(context) {
    return { today: () => super.evaluate("=date(day)", { day: today }), ...context };
  }
}

const form = new Form({
  container: holder,
  debounce: false,
  properties: { readOnly: "readonly" in holder.dataset, textLinkTarget: "_blank" },
  additionalModules: [
    {
      expressionLanguage: ["type", Language],
      validator: ["value", { validateFieldInstance: (each) => [fieldOf(each)?.error].filter(Boolean) }],
    },
  ],
});
const components = form.get("formFields");
components.register("number", typedInput(Numberfield));
components.register("datetime", typedInput(Datetime));
components.register("text", Object.assign(SafeText, { config: Text.config }));
for (const type of ["radio", "checklist"]) components.register(type, plainChoices(components.get(type)));
components.register("html", inertHtml(components.get("html")));
components.register("filepicker", filePicker(components.get("filepicker")));
components.register("documentPreview", documentPreview(components.get("documentPreview")));
// The page has its own buttons.
components.register("button", Object.assign(() => null, { config: { ...Button.config, escapeGridRender: true } }));

// form-js has its own few words in English alone, and no way to set them.
const OWN_WORDS =
  ".fjs-select-display, .fjs-dropdownlist-empty, .fjs-table-td[colspan], .fjs-repeat-render-footer button";
function translated(text) {
  const [, words, number = ""] = text.match(/^(.*?)( \(?\d+\)?)?$/s);
  return Object.hasOwn(texts, words) ? texts[words] + number : text;
}
function translate() {
  for (const element of holder.querySelectorAll("[placeholder], [title], [aria-label]")) {
    for (const name of ["placeholder", "title", "aria-label"]) {
      const text = element.getAttribute(name);
      if (text && translated(text) !== text) element.setAttribute(name, translated(text));
    }
  }
  for (const { lastChild: node } of holder.querySelectorAll(OWN_WORDS)) {
    const text = node?.data?.trim();
    if (text && translated(text) !== text) node.data = translated(text);
  }
}
const WATCHED = { subtree: true, childList: true, characterData: true, attributeFilter: ["placeholder"] };
new MutationObserver(translate).observe(holder, WATCHED);

// A hidden field falls back to the case's value, so that is imported, and what was typed put over it.
await form.importSchema(schema, data);
const shown = structuredClone(form._getState().data);
for (const field of fields) {
  if (field.isOpen) at(shown, field.path.slice(0, -1))[field.path.at(-1)] = valueOf(field);
}
form._setState({ data: shown });
showErrors();
setTimeout(focusFirstField);

// form-js files an error under the position of its row, so they are filed anew when rows move.
function showErrors() {
  const errors = {};
  function file(component, indexes) {
    const valuePath = form.get("pathRegistry").getValuePath(component, { indexes });
    const error = component.key && fieldOf({ valuePath })?.error;
    const place = [component.id, ...Object.values(indexes)];
    if (error) place.slice(0, -1).reduce((map, name) => (map[name] ??= {}), errors)[place.at(-1)] = [error];
    const rows = component.isRepeating && at(form._getState().data, valuePath);
    const scopes = rows ? rows.map((_, row) => ({ ...indexes, [component.id]: row })) : [indexes];
    for (const scope of scopes) component.components?.forEach((each) => file(each, scope));
  }
  file(form.get("formFieldRegistry").getForm(), {});
  form._setState({ errors });
}

form.on("field.updated", ({ fieldInstance, value }) => {
  const field = fieldOf(fieldInstance);
  if (!field) return; // It is computed, and the server computes it again.
  if (field.type === "rows") Array.from(present(form._getState().data));
  else if (["string", "boolean"].includes(field.type) || isChoice(field)) field.text = textOf(field, value);
  if (field.error || field.type === "rows") queueMicrotask(showErrors);
  if (field.files?.length) page.enctype = "multipart/form-data";
  field.error = null;
  page.dispatchEvent(new Event("input"));
});
page.addEventListener("formdata", ({ formData }) => {
  for (const { name, text, files = [] } of present(form._getState().data)) {
    formData.set(name, text);
    for (const file of files) formData.append(name, file);
  }
  // The server refuses, rather than drops, what was typed into a field that only it finds hidden.
  const isLocked = ({ id, expressionContextInfo }) =>
    form
      .get("expressionLanguage")
      .evaluateUnaryTest(form.get("formFieldRegistry").get(id).readonly, FormViewer.buildExpressionContext(expressionContextInfo));
  const inView = form.get("formFieldInstanceRegistry").getAllKeyed().filter((each) => fieldOf(each) && !isLocked(each));
  const names = inView.map((each) => [fieldOf(each)?.name, true]);
  formData.set("in_view", JSON.stringify(Object.fromEntries(names)));
});
// form-js draws a form of its own inside the page's, so Enter does not reach the page's buttons.
holder.addEventListener("keydown", (event) => {
  const isInPicker = event.target.closest(".fjs-form-field-select, .fjs-form-field-taglist");
  if (event.key === "Enter" && event.target.matches("input") && !(isInPicker || event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    page.requestSubmit();
  }
});
