// Where on the screen each problem belongs.

import { remembering } from "../base/records.js";
import { settings } from "../base/text.js";
import { isTyped, refusedCell } from "./grids.js";
import { outcomeOf } from "./needs.js";
import { READING, shownOptions } from "./options.js";
import { ROLE_OPTIONS, columnWithRole } from "./table.js";

/** Return a problem of step 2 with its `place`: beside what is at fault, or else `otherwise`. */
export function placed(state, problem, otherwise) {
  const { field } = problem;
  if (isTyped(state) && (field === "parameters" || problem.row)) {
    return { ...problem, place: "parameters", cell: problem.cell ?? refusedCell(state, problem) };
  }
  if (field === "target") {
    return { ...problem, place: "target" };
  }
  if (settings.roleOptions.includes(field)) {
    const role = Object.keys(ROLE_OPTIONS).find((each) => ROLE_OPTIONS[each] === field);
    return { ...problem, place: "preview", column: problem.column ?? columnWithRole(state, role) };
  }
  if (shownOptions(state).includes(field) && !(isTyped(state) && READING.includes(field))) {
    return { ...problem, place: field };
  }
  const isOfTable = !isTyped(state) && (problem.column || problem.questions?.length);
  return { ...problem, place: isOfTable ? "preview" : otherwise };
}

/** Return the problem that the screen shows: the last action's, or one that it met in loading. */
export const shownProblem = remembering(findProblem);

function findProblem(state) {
  if (state.problem) {
    return state.problem;
  }
  const preview = outcomeOf(state, "preview");
  if (preview.problem) {
    return { ...preview.problem, place: "preview" };
  }
  if (preview.answer?.problem) {
    return placed(state, preview.answer.problem, "target");
  }
  const { problem } = outcomeOf(state, "verdict");
  if (problem) {
    const { inputs } = outcomeOf(state, "model").answer;
    const hasField = inputs.some(({ name }) => name === problem.column);
    return { ...problem, place: hasField ? `column:${problem.column}` : "sample" };
  }
  return null;
}
