// The fields of the priors and the costs, which have a cell for each class or pair of classes.

import { h } from "../base/dom.js";
import { say } from "../base/text.js";
import { classesOf, costText, hasCostGrid, priorText } from "../derived/classes.js";
import { costTyped, priorTyped } from "../state/choices.js";
import { dispatch } from "../state/store.js";
import { controlFor, controlProps, framed } from "./fields.js";
import { headedRow, headingRow, markIfFaulty, problemIn, textBox } from "./parts.js";

export function priorsField(state, field, notes) {
  const classes = classesOf(state);
  const problem = problemIn(state, "priors");
  const lines = () =>
    classes.map(({ key, label }) => {
      const type = (text) => dispatch(priorTyped, key, text);
      const props = { "aria-label": label, ...markIfFaulty(problem, [label]) };
      return h("label", { key }, label, textBox(priorText(state, key, classes), type, props));
    });
  const grid = field.value === "given" && h("div", { id: "prior-grid" }, lines());
  return framed(state, field, [controlFor(state, field), grid], notes);
}

export function costsField(state, field, notes) {
  const classes = classesOf(state);
  const hinted = (key) => ({ ...field, option: { ...field.option, hint: say(key) } });
  if (!classes.length) {
    return framed(state, hinted("costs_later"), null, notes);
  }
  if (!hasCostGrid(state)) {
    const box = textBox(field.value ?? "", field.type, controlProps(state, field));
    return framed(state, hinted("costs_list"), box, notes);
  }

  const problem = problemIn(state, "costs");
  const table = h(
    "table",
    { class: "grid" },
    headingRow(classes.map(({ label }) => say("as_class", { label }))),
    classes.map((actual) =>
      headedRow(
        actual.label,
        classes.map((given) => costCell(state, actual, given, problem)),
      ),
    ),
  );
  const region = {
    id: "cost-grid",
    class: "scroll",
    role: "group",
    "aria-labelledby": "costs-label",
  };
  return framed(state, hinted("costs_grid"), h("div", region, table), notes);
}

function costCell(state, actual, given, problem) {
  // A right answer costs nothing, so there is nothing to type.
  if (actual === given) {
    return h("span", { class: "fixed" }, "0");
  }
  const type = (text) => dispatch(costTyped, actual.key, given.key, text);
  return textBox(costText(state, actual.key, given.key), type, {
    "aria-label": `${actual.label} → ${given.label}`,
    ...markIfFaulty(problem, [actual.label, given.label]),
  });
}
