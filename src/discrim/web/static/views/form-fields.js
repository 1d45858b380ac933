// The fields of step 2's options, with the controls that only one option has.

import { addTestFile } from "../actions/files.js";
import { h } from "../base/dom.js";
import { isSet, remembering } from "../base/records.js";
import { listed, say, settings } from "../base/text.js";
import { classesOf } from "../derived/classes.js";
import { isTyped } from "../derived/grids.js";
import * as options from "../derived/options.js";
import { previewOf } from "../derived/table.js";
import { choicesOf } from "../derived/wording.js";
import { optionSet, optionTyped, remedyTaken } from "../state/choices.js";
import { dispatch } from "../state/store.js";
import { costsField, priorsField } from "./decisions.js";
import { controlFor, controlProps, framed } from "./fields.js";
import { button, checkBox, fileButton, list, problemIn, remark, textBox } from "./parts.js";

const OWN_FIELDS = {
  priors: priorsField,
  costs: costsField,
  transform: transformsField,
  order: gradesField,
  test: testFilesField,
  split: trainingValueField,
};

const columnPairs = remembering((columns) => columns.map(({ name }) => [name, name]));

export function takeRemedy(remedy) {
  dispatch(remedyTaken, remedy);
}

/** Return the fields of those of the named options that have a meaning beside the others. */
export function formFields(state, names) {
  const shown = options.shownOptions(state);
  const analysed = options.applying(state, "analyze");
  const given = options.givenOptions(state);
  // The column is chosen by its role, so all that is left to give is its training rows' value.
  const isOffered = (name) => shown.includes(name) && (name !== "split" || given.split);

  return names.filter(isOffered).map((name) => {
    const clashes = options.clashesOf(name, given).filter((other) => shown.includes(other));
    const notes = [
      !analysed.includes(name) && h("small", { class: "aside" }, say("only_compared")),
      clashes.length > 0 && !problemIn(state, name) && clashRemark(name, clashes),
    ];
    const field = fieldOf(state, name);
    const ownField = OWN_FIELDS[name];
    return ownField
      ? ownField(state, field, notes)
      : framed(state, field, controlFor(state, field), notes);
  });
}

function clashRemark(name, others) {
  const labelOf = (each) => settings.options[each].label;
  return remark(say("clash", { option: labelOf(name), others: listed(others.map(labelOf)) }));
}

/** @returns {import("./fields.js").Field} */
function fieldOf(state, name) {
  const option = options.declared(state, name) ?? settings.options[name];
  return {
    name,
    id: name,
    option,
    value: options.valuesOf(state)[name],
    choices: choicesFor(state, option),
    set: (value) => dispatch(optionSet, name, value),
    type: (text) => dispatch(optionTyped, name, text),
    takeRemedy,
  };
}

function choicesFor(state, option) {
  if (option.kind === "columns") {
    return columnPairs(previewOf(state).columns);
  }
  if (option.kind === "label" && isTyped(state)) {
    return classesOf(state).map(({ key, label }) => [key, label]);
  }
  if (option.kind === "label" || option.kind === "labels") {
    return previewOf(state).labels.map((label) => [label, label]);
  }
  const choices = choicesOf(option);
  return choices.length ? choices : null;
}

/** Transforms are applied in order, so each has a list, and after the last stands an empty one. */
function transformsField(state, field, notes) {
  const chosen = [field.value || []].flat();
  const lists = [...chosen, ""].map((value, position) => {
    const free = field.choices.filter(([each]) => each === value || !chosen.includes(each));
    const blank = ["", say(value || position === 0 ? "none" : "then")];
    const set = (each) => field.set(chosen.toSpliced(position, 1, each).filter(Boolean));
    const label = say("numbered", { option: field.option.label, number: position + 1 });
    const later = { id: `transform-${position + 1}`, "aria-label": label };
    return list([blank, ...free], value, set, position ? later : controlProps(state, field));
  });
  return framed(state, field, h("div", { class: "stack" }, lists), notes);
}

function gradesField(state, field, notes) {
  const grades = [field.value || []].flat();
  const labels = classesOf(state).map(({ label }) => label);
  const box = checkBox(isSet(grades), (isTicked) => field.set(isTicked ? labels : []), {
    ...controlProps(state, field),
    disabled: !isSet(grades) && !labels.length,
  });

  function mover(label, step, arrow, key) {
    const from = grades.indexOf(label);
    const to = Math.min(Math.max(from + step, 0), grades.length - 1);
    const move = () => field.set(grades.toSpliced(from, 1).toSpliced(to, 0, label));
    // A button that is disabled outright would drop the focus.
    const props = { "aria-label": say(key, { label }), "aria-disabled": to === from && "true" };
    return button(arrow, move, { ...props, class: "quiet repeatable" });
  }
  const items = grades.map((label) => {
    const movers = [mover(label, -1, "↑", "move_up"), mover(label, 1, "↓", "move_down")];
    return h("li", { key: label }, h("div", { class: "row" }, h("span", {}, label), movers));
  });
  const ordered = isSet(grades) && h("ol", { id: "grades" }, items);
  const option = { ...field.option, kind: "flag", label: say("grades"), hint: say("grades_hint") };
  return framed(state, { ...field, option }, box, ordered, notes);
}

function testFilesField(state, field, notes) {
  const files = field.value ?? [];
  const items = files.map((file) => {
    const remove = () => field.set(files.filter((each) => each !== file));
    const props = { class: "quiet", "aria-label": say("remove_file", file) };
    return h("li", { key: file.key }, file.name, button(say("remove"), remove, props));
  });
  const picker = fileButton("test", say(files.length ? "pick_another" : "pick"), addTestFile);
  return framed(state, field, [h("ul", { id: "test-files" }, items), picker], notes);
}

function trainingValueField(state, field, notes) {
  const option = { ...field.option, label: say("value"), hint: say("value_hint") };
  const type = (text) => dispatch(optionTyped, "split=", text);
  const box = textBox(options.valuesOf(state)["split="] ?? "", type, controlProps(state, field));
  return framed(state, { ...field, option }, box, notes);
}
