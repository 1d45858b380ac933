// Transitions of steps 3 and 4: the results, the typed sample, and the file of new samples.

import { filtered, same } from "../base/records.js";
import { batchValues } from "../derived/request.js";
import { RESULT_SCREENS } from "../derived/screens.js";
import { setValue } from "./choices.js";
import { messagesCleared, screenChosen } from "./page.js";

// More would not be told apart in a list, nor be quick to compare.
const MOST_EARLIER_ANALYSES = 12;

/** Record a result whose report has been made, and go to it. */
export function resultMade(state, result) {
  const { chain } = state.kept;
  const { request, order } = result;
  chain.results[request.kind] = result;
  const isRow = state.screen === "comparison";
  // The rows of a comparison of earlier analyses are in the list already.
  const isListed = isRow && "analyses" in chain.results.compare.request;
  if (request.kind === "analyze" && chain.source.kind === "table" && !isListed) {
    const latest = { request, order, ticked: true, isRow };
    const others = chain.earlier.filter((each) => !same(each.request, request));
    chain.earlier = [latest, ...others].slice(0, MOST_EARLIER_ANALYSES);
  }
  // The list of earlier analyses would push the new report out of sight.
  state.kept.unfolded.earlier = false;
  screenChosen(state, RESULT_SCREENS[request.kind]);
}

export function earlierAnalysisTicked(state, order, ticked) {
  state.kept.chain.earlier.find((each) => each.order === order).ticked = ticked;
  messagesCleared(state);
}

export function sqlOptionSet(state, name, value) {
  state.kept.chain.sql[name] = value;
  messagesCleared(state);
}

export function sampleTyped(state, column, text) {
  const { chain } = state.kept;
  chain.sample = { values: { ...chain.sample.values, [column]: text }, classified: false };
  messagesCleared(state);
}

export function sampleSubmitted(state) {
  state.kept.chain.sample.classified = true;
  // A refusal is forgotten, so that it is made, and seen, again.
  state.loaded = filtered(state.loaded, (need, { problem } = {}) => need !== "verdict" || !problem);
  messagesCleared(state);
}

export function batchFileGiven(state, file) {
  const { batch } = state.kept.chain;
  // Sheets and row numbers belong to the file before, if there was one.
  if (batch.file && batch.values) {
    for (const name of ["sheet", "header_row", "skip_rows"]) {
      delete batch.values[name];
    }
  }
  batch.file = file;
  delete state.kept.chain.results.predict;
  screenChosen(state, "use");
}

export function batchOptionsSet(state, options) {
  const values = { ...batchValues(state) };
  for (const [name, value] of Object.entries(options)) {
    setValue(values, name, value);
  }
  state.kept.chain.batch.values = values;
  messagesCleared(state);
}
