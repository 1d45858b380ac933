// All that a tab knows: source → choices → results → batch → predictions. The address names only
// the screen, so Back, reload and the steps in the bar all lead to this one chain.

/**
 * @typedef {{key: string, name: string, kind: "table" | "parameters" | "model", sheets?: string[], method?: string}} Upload
 * @typedef {Record<string, any>} Values By option, as they were typed or picked.
 * @typedef {object} Choices
 * @property {Values} values
 * @property {Record<string, Values>} methods Each method's own options.
 * @property {Record<string, {ticked?: boolean, type?: string}>} columns By `keyOf(name)`.
 * @property {Record<string, string>} cells Of the grids, by `keyOf(...labels)`.
 * @property {{classes: number, variables: number, samples: number, shared: string, matrix: string}} [grids] Of typed means.
 * @typedef {{order: string, asked: string, stale?: boolean}} Result
 * @typedef {object} State
 * @property {Upload} [source]
 * @property {Choices} [choices]
 * @property {Result} [analyze]
 * @property {Result} [compare]
 * @property {"result" | "comparison"} [shown] Which of those two was seen last.
 * @property {{file?: Upload, values: Values}} [batch]
 * @property {Result} [predict]
 * @property {{values: Record<string, string>, classified?: boolean}} [sample]
 * @property {string} [paste]
 */

const FOLLOWING = {
  source: ["analyze", "compare", "shown", "batch", "predict"],
  analyze: ["batch", "predict"],
  batch: ["predict"],
};

/** @type {State} */
export const state = JSON.parse(sessionStorage.getItem("state")) ?? {};
export const keyOf = (...labels) => JSON.stringify(labels);
export const isTyped = () => state.source?.kind === "parameters";
export const current = (kind) => Boolean(state[kind]) && !state[kind].stale;

/** Sets parts of the state, and forgets what followed from them. @param {State} parts */
export function update(parts = {}) {
  for (const part in parts) for (const later of FOLLOWING[part] ?? []) delete state[later];
  Object.assign(state, parts);
  try {
    sessionStorage.setItem("state", JSON.stringify(state));
  } catch {
    // The tab's storage is full. A reload must then forget, and not bring back an older state.
    sessionStorage.removeItem("state");
  }
  dispatchEvent(new Event("statechange"));
}

export function go(screen) {
  const hash = `#/${screen}`;
  if (location.hash !== hash) history.pushState(null, "", hash);
  dispatchEvent(new Event("popstate"));
}
