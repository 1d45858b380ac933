// The form of options, drawn from the state and from the server's descriptions.

import { $, all, button, cell, gridRow, make, redraw, say, settings } from "./dom.js";
import { READING, choicesOf, field, setting, write } from "./fields.js";
import { MOST_GRID_CLASSES, applying, costCell, declared, holderOf, inGroup, methodOf, optionsFor, priorCell } from "./options.js";
import { isTyped, keyOf, state } from "./state.js";

const IN_SIGHT = ["validate", "train_share", "folds", "repeats"];
const ELSEWHERE = ["target", "predictors", "exclude", "categorical", "numeric", "method", "parameters", "scheduler", ...READING, ...IN_SIGHT];
const DECISIONS = ["priors", "costs"];
const named = (names) => names.map((name) => field(name));

$("reading-fields").append(...named(READING));
$("target-field").append(field("target"));
$("validation").append(...named(IN_SIGHT));
for (const [group, title] of settings.groups.toSorted(([a], [b]) => (b === "decision") - (a === "decision"))) {
  const names = inGroup(group).filter((name) => !ELSEWHERE.includes(name) && !DECISIONS.includes(name));
  if (group === "decision") names.unshift(...DECISIONS);
  $("more").append(make("section", {}, make("h3", {}, title), make("div", { className: "fields" }, ...named(names))));
}
$("priors").after(make("div", { id: "prior-grid" }));
$("costs").parentElement.classList.add("wide");
$("costs").replaceWith(make("div", { id: "cost-grid", className: "scroll", role: "group", ariaLabel: settings.options.costs.label }));
$("test").after(make("span", { id: "test-name" }), Object.assign(button(say("remove")), { id: "test-remove", className: "quiet" }));
for (const each of all("#more .field")) each.append(make("small", { className: "aside" }, say("only_compared")));

// Cells are stored under their labels, so they outlive a change of classes or of file.
function drawGrids(classes) {
  const shown = [state.source.key, classes];
  redraw($("prior-grid"), shown, () => classes.map((label) => make("label", {}, label, cell([label], priorCell(label, classes), label))));
  $("prior-grid").hidden = state.choices.values.priors !== "given";
  const small = classes.length <= MOST_GRID_CLASSES;
  $("costs-hint").textContent = say(!classes.length ? "costs_later" : small ? "costs_grid" : "costs_list");
  redraw($("cost-grid"), shown, () => {
    if (!small) return [cell([], state.choices.cells[keyOf()] ?? "", say("costs_list"))];
    const head = make("tr", {}, make("td"), ...classes.map((label) => make("th", { scope: "col" }, say("as_class", { label }))));
    const row = (actual) => gridRow(actual, ...classes.map((given) => cell([actual, given], costCell(actual, given), `${actual} → ${given}`)));
    return [make("table", { className: "grid" }, head, ...classes.map(row))];
  });
}

export function drawForm(table) {
  const [analysed, compared] = ["analyze", "compare"].map((command) => applying(command, table));
  const lists = { column: table.columns.map(({ name }) => name), label: table.labels };
  $("form").elements.method.value = methodOf();
  for (const each of all("[name=method]")) each.parentElement.hidden = isTyped() && settings.needRows.includes(each.value);
  for (const each of all("#choices .field")) {
    const name = each.dataset.field;
    const option = declared(name, table) ?? settings.options[name];
    const list = lists[option.kind.replace(/s$/, "")];
    each.hidden = !analysed.includes(name) && !compared.includes(name);
    each.classList.toggle("only-compared", !analysed.includes(name));
    for (const control of all("[name]", each)) {
      write(control, holderOf(name)[control.name], list?.map((text) => [text, text]) ?? choicesOf(option));
      if (control.name !== name) control.hidden = !holderOf(name)[name];
    }
  }
  for (const group of all("#more section, #validation")) group.hidden = !group.querySelector(".field:not([hidden])");
  drawGrids(table.classes.map(([label]) => label));
  const { test } = state.choices.values;
  $("test-name").textContent = test?.name ?? "";
  $("test-remove").hidden = !test;
  $("test").hidden = Boolean(test);

  const folded = Object.entries(optionsFor("analyze", table)).filter(([name]) => !ELSEWHERE.includes(name));
  $("more-set").replaceChildren(...folded.map(([name, value]) => make("span", {}, setting(name, value, declared(name, table)))));
}
