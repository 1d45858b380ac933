// Which options are set, and which have a meaning beside the others. The server describes the
// options, so none of this changes when one is added.

import { picked, same } from "../base/records.js";
import { settings } from "../base/text.js";
import { classesOf, typedCosts, typedPriors } from "./classes.js";
import { isTyped } from "./grids.js";
import { ROLE_OPTIONS, columnWithRole } from "./table.js";

const NAMES = Object.keys(settings.options);

export function inGroup(group) {
  return NAMES.filter((name) => settings.options[name].group === group);
}

export function ofKind(kind) {
  return NAMES.filter((name) => settings.options[name].kind === kind);
}

/** The options that say how a file is read. */
export const READING = inGroup("file");

export function methodOf(state) {
  return state.kept.chain.choices.values.method || settings.options.method.default;
}

/** Return whether each method keeps its own value. All share the priors and the costs. */
export function isMethodsOwn(name) {
  const isOfMethod = name !== "method" && settings.options[name]?.group === "method";
  return isOfMethod && !settings.commands.compare.includes(name);
}

/** Return what the form's fields hold, under the present method. */
export function valuesOf(state) {
  const { values, methods } = state.kept.chain.choices;
  return { ...values, ...methods[methodOf(state)] };
}

/** Return an option as a method declares it, less what cannot work with these classes, or null. */
export function declared(state, name, method = methodOf(state)) {
  const isBarred = (...entry) => state.kept.chain.outline.barred.some((each) => same(each, entry));
  if (isBarred(name)) {
    return null;
  }
  if (name === "method" || settings.options[name].group !== "method") {
    return settings.options[name];
  }
  const option = settings.methods[method][name] ?? null;
  if (!option?.choices.length) {
    return option;
  }
  const choices = option.choices.filter(([choice]) => !isBarred(method, name, choice));
  return choices.length > 1 ? { ...option, choices } : null;
}

/** Return every option that is set, as a request would hold it, whether or not it applies. */
export function givenOptions(state) {
  const values = { ...valuesOf(state), costs: typedCosts(state) };
  if (values.priors === "given") {
    values.priors = typedPriors(state);
  }
  for (const name of ofKind("label")) {
    values[name] = classesOf(state).find(({ key }) => key === values[name])?.label ?? values[name];
  }
  for (const name of NAMES) {
    values[name] = values[name]?.word ?? values[name];
  }
  for (const [role, name] of Object.entries(ROLE_OPTIONS)) {
    values[name] = columnWithRole(state, role);
  }
  return picked(values, NAMES);
}

/** Return the names of the options that have a meaning for "analyze" or "compare". */
export function applying(state, command) {
  const given = givenOptions(state);
  const offered = isTyped(state) ? offeredWithTypedMeans(command) : settings.commands[command];
  const method = command === "compare" ? settings.options.method.default : methodOf(state);
  // A comparison has one set of held-out rows, and an analysis can have two.
  const hasTestRows = Boolean(given.test || given.split);
  const isOnTestRowsAlone = hasTestRows && (command === "compare" || given.validate === "none");

  function valueOf(name) {
    if (name === "validate" && isOnTestRowsAlone) {
      return "given";
    }
    return name in given && applies(name) ? given[name] : declared(state, name, method)?.default;
  }

  // An option needs another to have one of some values or, if none are listed, to be set at all.
  function isMet([other, values]) {
    const held = [valueOf(other) ?? null].flat();
    return held.some((each) => (values.length ? values.includes(each) : each));
  }

  function applies(name) {
    const option = offered.includes(name) && declared(state, name, method);
    if (!option || (name === "validate" && isOnTestRowsAlone && command === "compare")) {
      return false;
    }
    // Of two options that exclude each other, one that is set stays, and the pair is refused.
    const isShutOut = !(name in given) && option.excludes.some((other) => other in given);
    return !isShutOut && Object.entries(option.needs).every(isMet);
  }

  return offered.filter(applies);
}

function offeredWithTypedMeans(command) {
  return command === "analyze" ? settings.withParameters : [];
}

/** Return the names of the options that the form has to offer. */
export function shownOptions(state) {
  return [...new Set([...applying(state, "analyze"), ...applying(state, "compare")])];
}

/** Return the options that are set and cannot go with this one, if it is set too. */
export function clashesOf(name, given) {
  const excludes = (one, other) => settings.options[one].excludes.includes(other);
  const others = name in given ? Object.keys(given) : [];
  return others.filter((other) => excludes(name, other) || excludes(other, name));
}
