// Running analyses, comparisons and predictions, and downloading what they give.

import { same } from "../base/records.js";
import { say } from "../base/text.js";
import { gridProblem, isTyped } from "../derived/grids.js";
import { placed } from "../derived/problems.js";
import { batchValues, formRequest } from "../derived/request.js";
import { basisOf, ruleOf, shownResult } from "../derived/screens.js";
import { isPredictor } from "../derived/table.js";
import { typingEnded } from "../state/choices.js";
import { remarked } from "../state/page.js";
import { resultMade } from "../state/results.js";
import { dispatch, getState } from "../state/store.js";
import { whenLoaded } from "./loading.js";
import { address, order, produce } from "./server.js";
import { act, at } from "./work.js";

/** Make a request's report, and return a function that records it as the result of its kind. */
async function fulfil(request, task) {
  const state = getState();
  const basis = basisOf(state, request.kind);
  const last = state.kept.chain.results[request.kind];
  const isMade = same(last?.request, request) && (await hasReport(last.order, task));
  const orderKey = isMade ? last.order : await order(request, task);
  if (!isMade) {
    await produce(orderKey, "view", task);
  }
  return () => dispatch(resultMade, { request, order: orderKey, basis });
}

/** Return whether the server can still give an order's report, as it cannot after a restart. */
function hasReport(orderKey, task) {
  return produce(orderKey, "view", task).then(
    () => true,
    () => false,
  );
}

/** Run what the form describes. The `kind` is "analyze" or "compare". */
export function runForm(kind) {
  dispatch(typingEnded);
  const locate = (problem) => placed(getState(), problem, problem.place ?? "run");
  act(say("working"), locate, async (task) => {
    const outcome = await whenLoaded(isTyped(getState()) ? "barred" : "preview", task);
    const state = getState();
    const obstacle = isTyped(state) ? gridProblem(state) : tableProblem(outcome);
    if (obstacle) {
      throw obstacle;
    }
    return fulfil(formRequest(state, kind), task);
  });
}

/** Return what the preview already shows to be in an analysis's way, if anything. */
function tableProblem({ answer: preview, problem }) {
  if (problem) {
    return { ...problem, place: "preview" };
  }
  if (preview.problem) {
    return { ...preview.problem, place: "target" };
  }
  if (!preview.target) {
    return { error: say("choose_target"), field: "target" };
  }
  const canPredict = preview.columns.some(({ role }) => isPredictor(role));
  if (!canPredict && !preview.questions.length) {
    return { error: say("choose_predictors"), place: "preview" };
  }
  return null;
}

/** Analyse one row of a comparison, by the request that the server gave for it. */
export function openFullReport(request) {
  act(say("working"), at("result"), (task) => fulfil(request, task));
}

export function compareEarlierAnalyses() {
  const ticked = getState().kept.chain.earlier.filter((each) => each.ticked);
  const analyses = ticked.map((each) => ({ order: each.order }));
  act(say("working"), at("earlier"), (task) => {
    if (analyses.length < 2) {
      throw { error: say("earlier_too_few") };
    }
    return fulfil({ kind: "compare", analyses }, task);
  });
}

export function classifyBatch() {
  act(say("working"), at("batch"), async (task) => {
    const { answer: model, problem } = await whenLoaded("model", task);
    if (problem) {
      throw problem;
    }
    const state = getState();
    const files = { data: state.kept.chain.batch.file.key, model: model.key };
    return fulfil({ kind: "predict", files, options: batchValues(state) }, task);
  });
}

/** Download a product of the result on the screen or, in step 4, of the rule. */
export function download(product, body) {
  const state = getState();
  const { order: orderKey, model } = shownResult(state) ?? ruleOf(state);
  act(say("working"), at("download"), async (task) => {
    const key = orderKey ?? (await order({ kind: "model", files: { model } }, task));
    const { file, notices } = await produce(key, product, task, body);
    return () => {
      const link = document.createElement("a");
      link.href = address(`files/${file}`);
      link.download = "";
      link.click();
      dispatch(remarked, notices);
    };
  });
}
