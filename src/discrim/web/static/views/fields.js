// The field of an option, built from the server's description of it.

import { h } from "../base/dom.js";
import { say, settings } from "../base/text.js";
import { READING } from "../derived/options.js";
import { checkBox, list, problemAt, problemIn, textBox } from "./parts.js";

// A list box shows this many choices without scrolling.
const LIST_BOX_ROWS = 4;
// The template has a <datalist> of likely values for each of these.
const SUGGESTED = ["encoding", "delimiter"];

/**
 * @typedef {object} Field
 * @property {string} name The option's.
 * @property {string} id The control's.
 * @property {object} option The server's description.
 * @property {any} value
 * @property {string[][] | null} choices The [value, label] pairs, if the value is not typed.
 * @property {(value: any) => void} set Takes a value that has been chosen.
 * @property {(text: string) => void} type Takes a text as it is typed.
 * @property {(remedy: object) => void} takeRemedy
 */

/** Return the field with its label, hint and problem around a control, and any `notes` below. */
export function framed(state, field, control, ...notes) {
  const { name, id, option } = field;
  const label = h("label", { id: `${id}-label`, for: id }, option.label);
  return h(
    "div",
    { key: name, class: `field ${option.kind}`, "data-field": name },
    option.kind === "flag" ? [control, label] : [label, control],
    h("small", { id: `${id}-hint` }, option.hint),
    notes,
    problemAt(state, name, field.takeRemedy),
  );
}

/** Return the props that tie a control to its field's label, hint and problem. */
export function controlProps(state, { name, id }) {
  const problem = problemIn(state, name);
  const isAtFault = problem && problem === state.problem && !problem.cell;
  return { id, "aria-describedby": `${id}-hint`, "aria-invalid": isAtFault && "true" };
}

/** Return the usual control for a field: a tick box, a list, or a box to type in. */
export function controlFor(state, field) {
  const { name, option, value, choices } = field;
  const props = controlProps(state, field);
  if (option.kind === "flag") {
    return checkBox(Boolean(value), field.set, props);
  }
  if (choices) {
    return listControl(field, props);
  }
  if (option.words.length) {
    return numberOrWord(field, props);
  }
  const suggestions = SUGGESTED.includes(name) && `${name}-choices`;
  return textBox([value ?? ""].flat().join(","), field.type, { ...props, list: suggestions });
}

function listControl({ option, value, choices, set }, props) {
  // A value that is no longer among the choices stays in sight, since it is still sent.
  const held = [value || []].flat();
  const lost = held.filter((each) => !choices.some(([choice]) => choice === each));
  const pairs = lost.length ? [...choices, ...lost.map((each) => [each, each])] : choices;
  if (option.several) {
    return list(pairs, held, set, { ...props, multiple: true, size: LIST_BOX_ROWS });
  }
  return list([["", say("default")], ...pairs], value ?? "", set, props);
}

/** Return a list of the words that an option takes, beside a box for a number in their place. */
function numberOrWord({ id, option, value, set, type }, props) {
  const word = value?.word ?? "";
  const choose = (chosen) => set(chosen ? { word: chosen } : "");
  const words = list([["", say("a_number")], ...option.words], word, choose, {
    ...(word ? props : {}),
    id: `${id}-word`,
    "aria-label": say("how_set", { option: option.label }),
  });
  return h("div", { class: "joined" }, words, !word && textBox(value ?? "", type, props));
}

/** Return the fields that say how a file is read. `set` and `type` take an option's name first. */
export function readingFields(state, { values, sheets = [], set, type, takeRemedy, prefix = "" }) {
  const names = READING.filter((name) => name !== "sheet" || sheets.length > 1);
  return names.map((name) => {
    const option = settings.options[name];
    const choices = name === "sheet" ? sheets.map((sheet) => [sheet, sheet]) : option.choices;
    const field = {
      name,
      id: prefix + name,
      option,
      value: values[name],
      choices: choices.length ? choices : null,
      set: (value) => set(name, value),
      type: (text) => type(name, text),
      takeRemedy,
    };
    return framed(state, field, controlFor(state, field));
  });
}
