// What the present screen needs from the server.
//
// Each need is put as a question, which holds all that its answer depends on. A view is given only
// the answer to the present question, so it cannot show one model's report under another's name.

import { own, same } from "../base/records.js";
import { isTyped, sizeOf } from "./grids.js";
import { previewRequest } from "./request.js";
import { ruleOf, shownResult, stepOf } from "./screens.js";

// For each need, its question, or null while the screen has no such need.
const QUESTIONS = {
  preview(state) {
    if (state.screen !== "data" || isTyped(state)) {
      return null;
    }
    return { file: state.kept.chain.source.key, body: previewRequest(state) };
  },

  barred(state) {
    return state.screen === "data" && isTyped(state) ? { count: sizeOf(state, "classes") } : null;
  },

  report(state) {
    const result = shownResult(state);
    return result && { order: result.order };
  },

  model(state) {
    return stepOf(state) === "use" ? ruleOf(state) : null;
  },

  verdict(state) {
    const model = state.screen === "use" && outcomeOf(state, "model").answer;
    const sample = state.kept.chain?.sample;
    if (!model || !sample.classified) {
      return null;
    }
    const values = model.inputs.map((input) => sampleValue(state, input));
    return { model: model.key, values, order: ruleOf(state).order };
  },

  plot(state) {
    return outcomeOf(state, "verdict").answer ? QUESTIONS.verdict(state) : null;
  },
};

export function questionOf(state, need) {
  return QUESTIONS[need](state);
}

/** Return the `answer` to a need's present question, or its `problem`. Both may be yet to come. */
export function outcomeOf(state, need) {
  const outcome = state.loaded[need];
  return outcome && same(outcome.question, questionOf(state, need)) ? outcome : {};
}

/** Return what has been typed or chosen for one of the model's inputs. */
export function sampleValue(state, { name, levels }) {
  const value = own(state.kept.chain.sample.values, name) ?? "";
  // A number that was typed under another model may be no level of this one's category.
  return levels && !levels.includes(value) ? "" : value;
}
