// Transitions of step 2: the options, and the columns' roles.

import { filtered, keyOf } from "../base/records.js";
import { settings } from "../base/text.js";
import { isMethodsOwn, methodOf } from "../derived/options.js";
import { ROLE_OPTIONS, previewOf } from "../derived/table.js";
import { messagesCleared } from "./page.js";

// These say where things lie in one sheet, and mean nothing in another.
const OF_ONE_SHEET = ["header_row", "skip_rows", "no_header", "transpose"];

/** Return the choices, to be changed. What was said about them as they were no longer holds. */
export function edited(state) {
  messagesCleared(state);
  return state.kept.chain.choices;
}

export function optionSet(state, name, value) {
  const choices = edited(state);
  if (isMethodsOwn(name)) {
    const method = methodOf(state);
    choices.methods[method] = { ...choices.methods[method], [name]: value };
  } else {
    setValue(choices.values, name, value);
  }
}

/** Set one of the values, and clear those that it contradicts, which are in sight beside it. */
export function setValue(values, name, value) {
  values[name] = value;
  if (name === "sheet") {
    OF_ONE_SHEET.forEach((each) => delete values[each]);
  } else if (value && name === "no_header") {
    delete values.header_row;
  } else if (value && name === "header_row") {
    delete values.no_header;
  }
}

export function optionTyped(state, name, text) {
  optionSet(state, name, text);
  state.typing = true;
}

export function typingEnded(state) {
  state.typing = false;
}

export function priorTyped(state, key, text) {
  edited(state).priors[keyOf(key)] = text;
  state.typing = true;
}

export function costTyped(state, actual, given, text) {
  edited(state).costs[keyOf(actual, given)] = text;
  state.typing = true;
}

/** Forget the priors and costs in these cells. */
export function cellsCleared(state, cells) {
  const choices = edited(state);
  choices.priors = filtered(choices.priors, (cell) => !cells.includes(cell));
  choices.costs = filtered(choices.costs, (cell) => !cells.includes(cell));
}

export function testFileAdded(state, file) {
  const { values } = edited(state);
  values.test = [...(values.test ?? []), file];
}

export function searchTyped(state, text) {
  state.kept.chain.search = text;
}

export function rolesSet(state, names, role) {
  giveRole(state, names, role);
  if (role === "measurement") {
    // The server takes a column that is called a measurement as written, and asks nothing about
    // codes such as -99. That is not meant by one who only puts a column back as it was.
    const { choices, doubted } = state.kept.chain;
    const numbers = previewOf(state).columns.filter(({ kind }) => kind === "number");
    const plain = new Set(numbers.map(({ name }) => name));
    const putBack = new Set(names.filter((name) => plain.has(name) && !doubted.includes(name)));
    choices.roles = filtered(choices.roles, (name) => !putBack.has(name));
  }
}

function giveRole(state, names, role) {
  const choices = edited(state);
  const { target, problem } = previewOf(state) ?? {};
  if (role === "class" && problem?.field === "target") {
    // A column that was refused as the class column was a slip, and goes back to what it was.
    choices.roles = filtered(choices.roles, (name, held) => name !== target || held !== "class");
  }
  choices.roles = withRole(choices.roles, names, role);
  choices.mended = choices.mended.filter((name) => !names.includes(name));
  state.rolesBeforeTrial = null;
}

/**
 * Set a role from a list that has the focus.
 *
 * An arrow key chooses every item that it passes. So each choice starts again from the roles as
 * they were, until the trial ends.
 */
export function roleTried(state, names, role) {
  const { choices } = state.kept.chain;
  const before = state.rolesBeforeTrial ?? choices.roles;
  choices.roles = before;
  rolesSet(state, names, role);
  state.rolesBeforeTrial = before;
}

export function trialEnded(state) {
  state.rolesBeforeTrial = null;
}

/**
 * Return the roles, with one given to some columns.
 *
 * If it is a role for one column only, its former holder becomes unused: what told the classes
 * apart, say, would give them away as a measurement.
 */
function withRole(roles, names, role) {
  const entries = Object.entries(roles).map(([name, held]) => {
    const isDisplaced = held === role && role in ROLE_OPTIONS;
    return [name, isDisplaced ? "unused" : held];
  });
  return Object.fromEntries([...entries, ...names.map((name) => [name, role])]);
}

/** Take a way out that the server has offered, or one reading of a question. */
export function remedyTaken(state, { options, roles }) {
  // The method is set first, since it decides where the other options are kept.
  const { method, ...others } = options;
  if (method !== undefined) {
    optionSet(state, "method", method);
  }
  for (const [name, value] of Object.entries(others)) {
    const isWord = settings.options[name]?.words.some(([word]) => word === value);
    optionSet(state, name, isWord ? { word: value } : value);
  }

  const choices = edited(state);
  if (options.costs === null) {
    choices.costs = {};
  }
  const faults = previewOf(state)?.faults ?? [];
  for (const [name, role] of Object.entries(roles)) {
    giveRole(state, [name], role);
    if (role === "category" && faults.some(({ column }) => column === name)) {
      choices.mended.push(name);
    }
  }
}
