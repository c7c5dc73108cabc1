// Shows a Camunda Form with form-js, and sends it with the page's own form for the server to check.
import { focusFirstField } from "./staff.js";

const { Form, FeelExpressionLanguage, Datetime, Numberfield, Text, Textfield, Button } = FormViewer;
const holder = document.querySelector(".camunda-form");
const page = holder.closest("form");
const { schema, data, fields, texts, today, decimalSymbol } = JSON.parse(holder.dataset.form);
const byPath = new Map(fields.map((field) => [field.path.join("."), field]));
const fieldOf = ({ valuePath }) => byPath.get(valuePath.join("."));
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
    const field = fieldOf(props.fieldInstance);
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
components.register("html", inertHtml(components.get("html")));
// The page has its own buttons.
components.register("button", Object.assign(() => null, { config: { ...Button.config, escapeGridRender: true } }));

// form-js has its own few words in English alone, and no way to set them.
const OWN_WORDS = ".fjs-select-display, .fjs-dropdownlist-empty, .fjs-table-td[colspan], .fjs-repeat-render-add";
function translate() {
  for (const element of holder.querySelectorAll("[placeholder], [title], [aria-label]")) {
    for (const name of ["placeholder", "title", "aria-label"]) {
      const text = element.getAttribute(name);
      if (Object.hasOwn(texts, text) && texts[text] !== text) element.setAttribute(name, texts[text]);
    }
  }
  for (const { lastChild: node } of holder.querySelectorAll(OWN_WORDS)) {
    const text = node?.data?.trim();
    if (Object.hasOwn(texts, text) && texts[text] !== text) node.data = texts[text];
  }
}
const WATCHED = { subtree: true, childList: true, characterData: true, attributeFilter: ["placeholder"] };
new MutationObserver(translate).observe(holder, WATCHED);

// A hidden field falls back to the case's value, so that is imported, and what was typed put over it.
await form.importSchema(schema, data);
const shown = structuredClone(form._getState().data);
const errors = {};
const registry = form.get("formFieldRegistry");
for (const each of registry.getAll().filter(({ key }) => key)) {
  const field = fieldOf({ valuePath: form.get("pathRegistry").getValuePath(each) });
  if (!field) continue;
  if (field.error) errors[each.id] = [field.error];
  if (!(each.disabled || each.readonly === true)) {
    field.path.slice(0, -1).reduce((map, name) => map[name], shown)[field.path.at(-1)] = valueOf(field);
  }
}
form._setState({ data: shown, errors });
setTimeout(focusFirstField);

form.on("field.updated", ({ fieldInstance, field: { type, id }, value }) => {
  const field = fieldOf(fieldInstance);
  if (!field) return; // It is computed, and the server computes it again.
  if (type !== "number" && type !== "datetime") field.text = textOf(field, value);
  field.error = null;
  delete form._getState().errors[id];
  page.dispatchEvent(new Event("input"));
});
page.addEventListener("formdata", ({ formData }) => {
  for (const { name, text } of fields) formData.set(name, text);
  // The server refuses, rather than drops, what was typed into a field that only it finds hidden.
  const isLocked = ({ id }) => form.get("expressionLanguage").evaluateUnaryTest(registry.get(id).readonly, form._getState().data);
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
