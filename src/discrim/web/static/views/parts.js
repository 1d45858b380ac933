// Small parts that several screens use.

import { h } from "../base/dom.js";
import { same } from "../base/records.js";
import { say } from "../base/text.js";
import { outcomeOf } from "../derived/needs.js";
import { shownProblem } from "../derived/problems.js";
import { foldToggled, forgotten } from "../state/page.js";
import { dispatch, getState } from "../state/store.js";

export function button(text, onclick, props = {}) {
  return h("button", { type: "button", onclick, ...props }, text);
}

/** Return a button that has a file picked, and gives it to `take`: even the same one twice. */
export function fileButton(id, text, take, className = "button") {
  function onchange({ target }) {
    const [file] = target.files;
    target.value = "";
    if (file) {
      take(file);
    }
  }
  const input = h("input", { id, type: "file", class: "unseen", onchange });
  return h("label", { class: className }, text, input);
}

/** Return a box for a line of text, which gives `take` the text as it is typed. */
export function textBox(value, take, props = {}) {
  const oninput = ({ target }) => take(target.value);
  return h("input", { type: "text", autocomplete: "off", value, oninput, ...props });
}

export function checkBox(checked, take, props = {}) {
  const onchange = ({ target }) => take(target.checked);
  return h("input", { type: "checkbox", checked, onchange, ...props });
}

// A list may have 100,000 columns, so the very same pairs are described, and drawn, only once.
const describedOptions = new WeakMap();

export function optionsOf(pairs) {
  if (!describedOptions.has(pairs)) {
    describedOptions.set(
      pairs,
      pairs.map(([value, label]) => h("option", { value }, label)),
    );
  }
  return describedOptions.get(pairs);
}

/** Return a list of [value, label] pairs, which gives `take` the value or values chosen. */
export function list(pairs, value, take, props = {}) {
  function onchange({ target }) {
    const chosen = [...target.selectedOptions].map((option) => option.value);
    take(props.multiple ? chosen : target.value);
  }
  return h("select", { value, onchange, ...props }, optionsOf(pairs));
}

export function chips(texts, props = {}) {
  return h(
    "span",
    { class: "chips", ...props },
    texts.map((text) => h("span", {}, text)),
  );
}

/** Return a part that folds away. One that `isWanted` opens by itself. */
export function fold(state, { id, isWanted, ...props }, summary, ...content) {
  const open = Boolean(isWanted || state.kept.unfolded[id]);
  function ontoggle({ target }) {
    if (target.open !== getState().kept.unfolded[id]) {
      dispatch(foldToggled, id, target.open);
    }
  }
  return h("details", { id, open, ontoggle, ...props }, h("summary", {}, summary), ...content);
}

/** Return a table's row, headed by its title. */
export function headedRow(title, cells, props = {}) {
  const data = cells.map((cell) => h("td", {}, cell));
  return h("tr", props, h("th", { scope: "row" }, title), data);
}

/** Return the row of a table's column headings, after an empty corner. */
export function headingRow(headings) {
  return h(
    "tr",
    {},
    h("td"),
    headings.map((heading) => h("th", { scope: "col" }, heading)),
  );
}

function buttonRow(buttons) {
  return buttons.length > 0 && h("div", { class: "row" }, buttons);
}

export function remark(text, buttons = [], props = {}) {
  const attributes = { class: "remark", role: "status", ...props };
  return h("div", attributes, h("p", {}, text), buttonRow(buttons));
}

/** Return a button for each remedy, which gives it to `take`. Without `take`, there are none. */
export function remedyButtons(remedies, take, props = {}) {
  const offered = take ? (remedies ?? []) : [];
  return offered.map((remedy) => button(remedy.label, () => take(remedy), props));
}

/** Return a question about the table, with a button and a figure for each way to read it. */
export function questionBox({ text, readings }, take, { isCurrent, disabled } = {}) {
  const lines = readings.map((reading) => {
    const figure = reading.accuracy === null ? reading.figure : say("reading_figure", reading);
    const choice = button(reading.label, () => take(reading), { disabled });
    return h("li", {}, choice, h("span", {}, figure));
  });
  const props = { class: isCurrent ? "question current" : "question", role: "status" };
  return h("div", props, h("p", {}, text), h("ul", {}, lines));
}

/** Return a problem's text with its remedies. The `current` one is brought into sight. */
export function problemBox(problem, buttons, isCurrent = true) {
  const props = { class: isCurrent ? "problem current" : "problem", role: "alert" };
  return h("div", props, h("p", {}, problem.error), buttonRow(buttons));
}

/** Return the screen's problem if it belongs in this place, or else null. */
export function problemIn(state, place) {
  const problem = shownProblem(state);
  return problem?.place === place ? problem : null;
}

/** Return the box of the problem that belongs in this place, if any. `take` takes its remedies. */
export function problemAt(state, place, take) {
  const problem = problemIn(state, place);
  return problem && problemBox(problem, remedyButtons(problem.remedies, take));
}

/** Return the props that mark a grid's cell, if the problem is with that cell. */
export function markIfFaulty(problem, cell) {
  return { "aria-invalid": same(problem?.cell, cell) && "true" };
}

/** Return why a need has no answer, with a button to ask again, or null if it has not failed. */
export function loadFailure(state, need) {
  const { problem } = outcomeOf(state, need);
  const again = button(say("load_again"), () => dispatch(forgotten, need), { id: "load-again" });
  return problem && problemBox(problem, [again], false);
}
