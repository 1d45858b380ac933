// Which screens the state has come far enough for, and what heads them.

import { same } from "../base/records.js";
import { labelIn, say, settings } from "../base/text.js";
import { methodOf } from "./options.js";
import { batchValues, formRequest } from "./request.js";

/** The screen that shows each kind of result. */
export const RESULT_SCREENS = { analyze: "result", compare: "comparison", predict: "predictions" };

// Each screen's step in the bar, and the screen to show instead if it is not ready.
const SCREENS = {
  start: { step: "start", isReady: () => true },
  data: { step: "data", instead: "start", isReady: hasForm },
  result: { step: "result", instead: "data", isReady: (state) => resultOf(state, "analyze") },
  comparison: { step: "result", instead: "data", isReady: (state) => resultOf(state, "compare") },
  use: { step: "use", instead: "data", isReady: ruleOf },
  predictions: { step: "use", instead: "use", isReady: (state) => resultOf(state, "predict") },
};

function hasForm(state) {
  return ["table", "parameters"].includes(state.kept.chain?.source.kind);
}

/** Return the screen if it can be shown, or else the nearest one before it that can. */
export function reachable(state, screen) {
  if (!Object.hasOwn(SCREENS, screen)) {
    return "start";
  }
  return SCREENS[screen].isReady(state) ? screen : reachable(state, SCREENS[screen].instead);
}

export function stepOf(state) {
  return SCREENS[state.screen].step;
}

/** Return the screen that a step in the bar leads to, or undefined if it is closed. */
export function screenOfStep(state, step) {
  const lastSeen = state.kept.chain?.lastSeen ?? "result";
  const screens = step === "result" ? [lastSeen, "result", "comparison"] : [step];
  return screens.find((screen) => SCREENS[screen].isReady(state));
}

/** Return what a result of this kind would now be made from: the form, or the rule and a file. */
export function basisOf(state, kind) {
  if (kind === "predict") {
    return [ruleOf(state), state.kept.chain.batch.file, batchValues(state)];
  }
  return formRequest(state, kind);
}

/** Return the result of this kind, or null if there is none or it is outdated. */
export function resultOf(state, kind) {
  const result = state.kept.chain?.results[kind];
  return result && same(result.basis, basisOf(state, kind)) ? result : null;
}

/** Return the result that the screen shows, if it shows one. */
export function shownResult(state) {
  const kind = Object.keys(RESULT_SCREENS).find((each) => RESULT_SCREENS[each] === state.screen);
  return kind ? resultOf(state, kind) : null;
}

/** Return step 4's rule, with its method: an opened `model`, an analysis's `order`, or null. */
export function ruleOf(state) {
  const source = state.kept.chain?.source;
  if (source?.kind === "model") {
    return { model: source.key, method: source.method };
  }
  const result = resultOf(state, "analyze");
  return result && { order: result.order, method: methodIn(result.request) };
}

export function methodIn(request) {
  return request.options.method ?? settings.options.method.default;
}

export function methodName(method) {
  return labelIn(settings.options.method.choices, method);
}

export function sourceName(source) {
  if (source.pasted) {
    return say("pasted");
  }
  return source.name ?? say("typed_means");
}

/** Return the names of the files and the method that the screen is about. */
export function headingOf(state) {
  const { chain } = state.kept;
  if (!chain) {
    return [];
  }
  const file = sourceName(chain.source);
  if (state.screen === "start") {
    return [file];
  }
  if (state.screen === "data") {
    return [file, methodName(methodOf(state))];
  }
  if (state.screen === "comparison") {
    return [file, say("comparison")];
  }
  const names = [file, methodName(ruleOf(state).method)];
  return state.screen === "predictions" ? [chain.batch.file.name, ...names] : names;
}
