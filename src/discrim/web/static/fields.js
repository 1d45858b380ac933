// A control for an option, from the server's description of it; and an error's remedies.

import { button, make, redraw, say, settings } from "./dom.js";
import { inGroup } from "./options.js";

const SUGGESTED = { encoding: "encoding-choices", delimiter: "delimiter-choices" };
// These say where things lie in one sheet, and mean nothing in another.
export const POSITIONS = ["header_row", "skip_rows"];
export const READING = inGroup("file");

const isSelect = (name, option) => option.choices.length > 0 || name === "sheet" || /^(columns?|labels?|priors)$/.test(option.kind);

export function field(name, id = name) {
  const option = settings.options[name];
  const control = isSelect(name, option)
    ? make("select", { multiple: option.several, size: option.several ? 4 : 0 })
    : make("input", { type: { flag: "checkbox", file: "file" }[option.kind] ?? "text", autocomplete: "off" });
  Object.assign(control, { id, name });
  control.setAttribute("aria-describedby", `${id}-hint`);
  if (SUGGESTED[name]) control.setAttribute("list", SUGGESTED[name]);
  const label = make("label", { htmlFor: id }, option.label);
  const parts = option.kind === "flag" ? [control, label] : [label, control];
  if (option.valued) parts.push(make("input", { name: `${name}=`, placeholder: say("value"), ariaLabel: say("value") }));
  const hint = make("small", { id: `${id}-hint` }, option.hint ?? "");
  return make("div", { className: `field ${option.kind}`, dataset: { field: name } }, ...parts, hint);
}

export function read(control) {
  if (control.type === "checkbox") return control.checked;
  return control.multiple ? [...control.selectedOptions].map((each) => each.value) : control.value;
}

// `choices` are a select's values, each with its text.
export function write(control, value, choices) {
  if (control.options) {
    const blank = control.multiple ? [] : [["", say(control.name === "target" ? "choose" : "default")]];
    redraw(control, choices, () => [...blank, ...choices].map(([each, text]) => new Option(text, each)));
  }
  if (control.type === "checkbox") control.checked = Boolean(value);
  else if (control.multiple) for (const each of control.options) each.selected = (value ?? []).includes(each.value);
  else if (control.type !== "file" && control.value !== (value ?? "")) control.value = value ?? "";
}

// Shows a file's reading options, which need no preview: they may be what is keeping it away.
export function writeReading(container, values, sheets) {
  for (const control of container.querySelectorAll("[name]")) {
    const option = settings.options[control.name];
    write(control, values[control.name], control.name === "sheet" ? sheets.map((each) => [each, each]) : option.choices);
    control.parentElement.hidden = control.name === "sheet" && sheets.length < 2;
  }
}

export function set(values, name, value) {
  values[name] = value;
  if (name === "sheet") for (const each of [...POSITIONS, "no_header", "transpose"]) delete values[each];
  if (value && name === "no_header") delete values.header_row;
  if (value && name === "header_row") delete values.no_header;
}

// An option with its value, in words.
export function setting(name, value, option = settings.options[name]) {
  if (value === true || (typeof value === "object" && !value.name && !Array.isArray(value))) return option.label;
  const texts = [value.name ?? value].flat().map((each) => choicesOf(option).find(([choice]) => choice === each)?.[1] ?? each);
  return say("setting", { option: option.label, value: texts.join(", ") });
}

export const choicesOf = (option) => (option.kind === "priors" ? ["proportional", "equal", "given"].map((each) => [each, say(`priors_${each}`)]) : option.choices);

export function remedy(values, { option, value }) {
  const listed = settings.options[option].several && values[option];
  set(values, option, listed ? `${values[option]},${value}` : value === true || String(value));
}

export const remedyButtons = (problem, offered, take) =>
  (problem.remedies ?? []).filter(offered).map((each) => {
    const own = `remedy_${each.option}`;
    return button(own in settings.texts ? say(own, each) : say("remedy", { setting: setting(each.option, each.value) }), () => take(each));
  });
