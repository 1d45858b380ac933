// The form of choices: what it shows, and the options that it stands for.

import { $, all, make, say, settings } from "./dom.js";

const form = $("form");
const ROLES = ["target", "weights", "groups", "split", "id"];
const MOST_GRID_CLASSES = 15;
const controls = () => all("[name]:not([type=radio])", form);
const fieldOf = (element) => element.closest("[data-field]");
const value = (name) => form.elements[name].value;
const boxes = () => all("#predictors input");

// `state` is everything the user has chosen, in a form that can be stored.
export function writeValues(state) {
  for (const control of controls()) {
    const stored = state.values[control.name];
    if (control.type === "checkbox") control.checked = Boolean(stored);
    else if (control.multiple) for (const each of control.options) each.selected = (stored ?? []).includes(each.value);
    else control.value = stored ?? control.defaultValue ?? "";
    if (control.selectedIndex === -1 && !control.multiple) control.value = "";
  }
  form.elements.method.value = state.values.method ?? "linear";
}

export function readControl(control) {
  if (control.type === "checkbox") return control.checked;
  return control.multiple ? [...control.selectedOptions].map((each) => each.value) : control.value;
}

export function fillSelects(selector, names) {
  for (const select of all(selector, form)) {
    select.length = select.multiple ? 0 : 1;
    for (const name of names) select.add(new Option(name, name));
  }
}

export function fillPredictors(columns, state) {
  $("predictors").replaceChildren();
  for (const { name, kind } of columns) {
    const checked = state.ticked.find(([column]) => column === name)?.[1] ?? kind === "number";
    const box = make("input", { type: "checkbox", value: name, checked });
    box.dataset.kind = kind;
    const remark = kind === "number" ? "" : make("small", {}, ` ${say(`kind_${kind}`)}`);
    $("predictors").append(make("label", { title: name }, box, " ", name, remark));
  }
}

export const changedTicks = () =>
  boxes()
    .filter((box) => box.checked !== (box.dataset.kind === "number"))
    .map((box) => [box.value, box.checked]);

export function tickShown(checked) {
  for (const box of boxes()) {
    if (!box.parentElement.hidden && (!checked || box.dataset.kind === "number")) box.checked = checked;
  }
}

// Grid cells are stored under the labels they belong to, so they outlive a change of classes.
export function fillGrids(classes, state) {
  const cell = (key, initial, label) => {
    const input = make("input", { value: state.cells[JSON.stringify(key)] ?? initial, ariaLabel: label });
    Object.assign(input.dataset, { cell: JSON.stringify(key), initial });
    return input;
  };
  $("prior-grid").replaceChildren(...classes.map((label) => make("label", {}, label, cell([label], `1/${classes.length}`, label))));
  const small = classes.length <= MOST_GRID_CLASSES;
  $("costs-hint").textContent = say(!classes.length ? "costs_later" : small ? "costs_grid" : "costs_list");
  if (!small) return $("cost-grid").replaceChildren(cell([], "", say("costs_list")));
  const head = make("tr", {}, make("td"), ...classes.map((label) => make("th", { scope: "col" }, say("as_class", { label }))));
  const rows = classes.map((actual) => {
    const inputs = classes.map((given) => cell([actual, given], actual === given ? "0" : "1", `${actual} → ${given}`));
    return make("tr", {}, make("th", { scope: "row" }, actual), ...inputs.map((input) => make("td", {}, input)));
  });
  $("cost-grid").replaceChildren(make("table", {}, head, ...rows));
}

// An option's value as the server will see it. The server declares what each option needs.
function current(name, declared, state) {
  if (name === "test") return state.test;
  if (name === "validate" && (state.test || value("split"))) return "given";
  const found = name === "method" ? value(name) : readControl(form.elements[name]);
  return found === true || found.length ? found : declared[name].default;
}

function applies(name, group, state) {
  const declared = group === "method" ? settings.methods[value("method")] : settings.options;
  if (!declared[name]) return false;
  if (name === "sheet") return $("sheet").length > 1 || Boolean(state.values.sheet);
  const now = (other) => current(other, declared, state);
  const met = ([other, values]) => (values.length ? values.includes(now(other)) : now(other));
  return Object.entries(declared[name].needs).every(met) && !declared[name].excludes.some(now);
}

// Hides what the other choices make meaningless.
export function refresh(state) {
  for (const field of all("[data-group]", form)) field.hidden = !applies(field.dataset.field, field.dataset.group, state);
  $("prior-grid").hidden = value("priors") !== "given";
  $("test-name").textContent = state.test?.name ?? "";
  $("test-remove").hidden = !state.test;
  $("test").hidden = Boolean(state.test);
  const taken = ROLES.map(value);
  const filter = $("predictor-filter").value.toLowerCase();
  for (const box of boxes()) {
    box.disabled = taken.includes(box.value);
    box.parentElement.hidden = box.disabled || !box.value.toLowerCase().includes(filter);
  }
  const usable = boxes().filter((box) => !box.disabled);
  $("predictor-count").textContent = say("ticked", { count: usable.filter((box) => box.checked).length, total: usable.length });
  const chosen = $("target").selectedIndex;
  for (const row of $("preview").rows) [...row.cells].forEach((cell, at) => cell.classList.toggle("chosen", at > 0 && at === chosen));
}

export function readOptions(names) {
  const options = { method: value("method") };
  for (const control of controls()) {
    const found = readControl(control);
    if (!fieldOf(control).hidden && (found === true || found.length)) options[control.name] = found;
  }
  if (options.priors === "given") {
    options.priors = Object.fromEntries(all("#prior-grid input").map((input) => [JSON.parse(input.dataset.cell)[0], input.value]));
  }
  if (!fieldOf($("cost-grid")).hidden) {
    options.costs = all("#cost-grid input")
      .filter((input) => input.value.trim() !== input.dataset.initial)
      .flatMap((input) => {
        const pair = JSON.parse(input.dataset.cell);
        return pair.length ? [`${pair.join(":")}=${input.value}`] : input.value.split(/[;；]/).filter((each) => each.trim());
      });
  }
  const usable = boxes().filter((box) => !box.disabled);
  if (usable.some((box) => box.checked && box.dataset.kind !== "number")) {
    options.predictors = usable.filter((box) => box.checked).map((box) => box.value);
  } else {
    options.exclude = usable.filter((box) => !box.checked && box.dataset.kind === "number").map((box) => box.value);
  }
  return Object.fromEntries(Object.entries(options).filter(([name]) => names.includes(name)));
}

export const anyTicked = () => boxes().some((box) => box.checked && !box.disabled);
