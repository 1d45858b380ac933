// What the choices mean: which options apply, and the order that they make. The server describes
// the options, so none of this changes when one is added.

import { settings } from "./dom.js";
import { sheet } from "./parameters.js";
import { isTyped, keyOf, state } from "./state.js";

export const MOST_GRID_CLASSES = 15;
export const inGroup = (group) => Object.keys(settings.options).filter((name) => settings.options[name].group === group);
export const ofKind = (...kinds) => Object.keys(settings.options).filter((name) => kinds.includes(settings.options[name].kind));
export const isSet = (value) => (Array.isArray(value) ? value.length > 0 : Boolean(value));
export const picked = (values, names) => Object.fromEntries(names.filter((name) => isSet(values[name])).map((name) => [name, values[name]]));
export const methodOf = () => state.choices.values.method ?? settings.options.method.default;

// Priors and costs describe the problem, so the methods share them, as in a comparison.
const isOwn = (name) => name !== "method" && settings.options[name]?.group === "method" && !settings.commands.compare.includes(name);
export const holderOf = (name) => (isOwn(name) ? (state.choices.methods[methodOf()] ??= {}) : state.choices.values);

// An option as a method declares it, without the choices that cannot work with these classes.
export function declared(name, table, method = methodOf()) {
  const barred = (...parts) => table.barred.some((each) => keyOf(...each) === keyOf(...parts));
  if (barred(name)) return undefined;
  if (name === "method" || settings.options[name]?.group !== "method") return settings.options[name];
  const own = settings.methods[method][name];
  if (!own?.choices.length) return own;
  const choices = own.choices.filter(([choice]) => !barred(method, name, choice));
  return choices.length > 1 ? { ...own, choices } : undefined;
}

export const priorCell = (label, classes) => state.choices.cells[keyOf(label)] ?? `1/${classes.length}`;
export const usualCost = (actual, given) => (actual === given ? "0" : "1");
export const costCell = (actual, given) => state.choices.cells[keyOf(actual, given)] ?? usualCost(actual, given);

function costs(classes) {
  if (classes.length > MOST_GRID_CLASSES) return (state.choices.cells[keyOf()] ?? "").split(/[;；]/).filter((each) => each.trim());
  const changed = (actual) => classes.filter((given) => costCell(actual, given).trim() !== usualCost(actual, given));
  const rows = classes.filter((actual) => changed(actual).length);
  const row = (actual) => Object.fromEntries(changed(actual).map((given) => [given, costCell(actual, given)]));
  return rows.length ? Object.fromEntries(rows.map((actual) => [actual, row(actual)])) : null;
}

// Every option that is set, whether or not it applies.
function typed(table) {
  const classes = table.classes.map(([label]) => label);
  const values = { ...state.choices.values, ...state.choices.methods[methodOf()], costs: costs(classes) };
  if (values.priors === "given") values.priors = Object.fromEntries(classes.map((label) => [label, priorCell(label, classes)]));
  for (const name of ofKind("column")) if (values[name] && values[`${name}=`]) values[name] += `=${values[`${name}=`]}`;
  return picked(values, Object.keys(settings.options));
}

// The names of the options that have a meaning for a command, beside the others.
export function applying(command, table) {
  const given = typed(table);
  const names = !isTyped() ? settings.commands[command] : command === "analyze" ? settings.withParameters : [];
  const method = command === "compare" ? settings.options.method.default : methodOf();
  // A comparison has one set of held-out rows, while an analysis can also validate its training rows.
  const onTestRowsAlone = (given.test || given.split) && (command === "compare" || given.validate === "none");
  const value = (name) => {
    if (name === "validate" && onTestRowsAlone) return "given";
    return name in given && applies(name) ? given[name] : declared(name, table, method)?.default;
  };
  const applies = (name) => {
    if (name === "validate" && onTestRowsAlone && command === "compare") return false;
    const option = names.includes(name) && declared(name, table, method);
    const met = ([other, values]) => (values.length ? values.includes(value(other)) : value(other));
    return Boolean(option) && Object.entries(option.needs).every(met) && !option.excludes.some((other) => other in given);
  };
  return names.filter(applies);
}

export function optionsFor(command, table) {
  const options = picked(typed(table), applying(command, table));
  if (options.validate === "none" && (options.test || options.split)) delete options.validate;
  return options;
}

// The columns that have no other role, each with whether it is a predictor and as what.
export function candidates(table) {
  const roles = applying("analyze", table).filter((name) => settings.options[name].kind === "column");
  const taken = roles.map((name) => state.choices.values[name]);
  return table.columns
    .filter(({ name }) => !taken.includes(name))
    .map(({ name, kind }) => ({ name, kind, ticked: kind === "number", type: kind === "text" ? "category" : "number", ...state.choices.columns[keyOf(name)] }));
}

export function setColumn(name, change) {
  state.choices.columns[keyOf(name)] = { ...state.choices.columns[keyOf(name)], ...change };
}

// A column is "confirmed" once the user has answered a question about it, which the server must then hear.
function columnOptions(table) {
  const columns = candidates(table);
  const names = (wanted) => columns.filter(wanted).map(({ name }) => name);
  const predictors = names(({ ticked }) => ticked);
  const exclude = names(({ ticked, kind, confirmed }) => !ticked && (kind === "number" || confirmed));
  return {
    ...(exclude.length > predictors.length ? { predictors } : { exclude }),
    categorical: names(({ ticked, type }) => ticked && type === "category"),
    numeric: names(({ ticked, type, kind, confirmed }) => ticked && type === "number" && (kind !== "number" || confirmed)),
  };
}

export function orderFor(kind, table) {
  if (isTyped()) return { kind, sheet: sheet(), options: optionsFor(kind, table) };
  const options = { ...optionsFor(kind, table), ...columnOptions(table) };
  const files = { data: state.source.key };
  for (const name of ofKind("file").filter((each) => each in options)) {
    files[name] = options[name].key;
    delete options[name];
  }
  return { kind, files, options };
}
