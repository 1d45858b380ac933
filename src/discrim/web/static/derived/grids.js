// What the grids of typed means hold.
//
// A cell's place is [grid, row, column]. The grids are "mean", "count", "sample", and the matrices
// "common", "own0", "own1", and so on. Names lie in row −1 and column −1.

import { keyOf, range } from "../base/records.js";
import { say, settings } from "../base/text.js";

export const LEAST_SIZES = { classes: 2, variables: 1, samples: 1 };

export function isTyped(state) {
  return state.kept.chain.source.kind === "parameters";
}

/** Return the number of "classes", "variables" or "samples", whatever its field holds just now. */
export function sizeOf(state, name) {
  const typed = Math.trunc(state.kept.chain.choices.sizes[name]) || 0;
  return Math.min(Math.max(typed, LEAST_SIZES[name]), settings.gridLimits[name]);
}

/** Return which of the sizes is a grid's number of rows. */
export function rowSizeOf(grid) {
  return { mean: "classes", count: "classes", sample: "samples" }[grid] ?? "variables";
}

function textAt(state, ...place) {
  return (state.kept.chain.choices.cells[keyOf(...place)] ?? "").trim();
}

/** Return the names of the variables and of the classes as typed, with "" for any that is not. */
export function typedNames(state) {
  return {
    variables: range(sizeOf(state, "variables")).map((column) => textAt(state, "mean", -1, column)),
    classes: range(sizeOf(state, "classes")).map((row) => textAt(state, "mean", row, -1)),
  };
}

export function variableNames(state) {
  return typedNames(state).variables.map((name, index) => name || `x${index + 1}`);
}

export function classNames(state) {
  return typedNames(state).classes.map((name, index) => name || `G${index + 1}`);
}

/** Return each matrix's grid, and the label of its class, which is "" for the common one. */
export function matricesOf(state) {
  const common = [{ grid: "common", label: "" }];
  const ofClasses = classNames(state).map((label, index) => ({ grid: `own${index}`, label }));
  const byChoice = { common, own: ofClasses, both: [...common, ...ofClasses] };
  return byChoice[state.kept.chain.choices.sizes.shared];
}

/** Return the lines of a sheet of parameters, each with the grid and row that it comes from. */
function linesOf(state) {
  const columns = range(sizeOf(state, "variables"));
  const line = (kind, name, grid, row) => {
    const used = grid === "count" ? [0] : columns;
    return { kind, name, grid, row, numbers: used.map((each) => textAt(state, grid, row, each)) };
  };
  const { matrix } = state.kept.chain.choices.sizes;
  const classes = classNames(state);
  const lines = [
    ...classes.map((label, row) => line("mean", label, "mean", row)),
    ...classes.map((label, row) => line("count", label, "count", row)),
    ...matricesOf(state).flatMap(({ grid, label }) =>
      columns.map((row) => line(matrix, label, grid, row)),
    ),
    ...range(sizeOf(state, "samples")).map((row) =>
      line("sample", textAt(state, "sample", row, -1), "sample", row),
    ),
  ];
  return lines.filter(({ numbers }) => numbers.some(Boolean));
}

/** Return the grids as the sheet that a request holds. */
export function sheetOf(state) {
  const lines = linesOf(state).map(({ kind, name, numbers }) => [kind, name, ...numbers]);
  return { variables: variableNames(state), lines };
}

/** Return the place of the cell that the server has refused, by its row in the sheet, if any. */
export function refusedCell(state, problem) {
  // The sheet's header is its row 1.
  const line = linesOf(state)[problem.row - 2];
  const column = Math.max(variableNames(state).indexOf(problem.column), 0);
  return line && [line.grid, line.row, column];
}

/** Return the problem of the first name that is repeated or number that is lacking, or null. */
export function gridProblem(state) {
  const repeated = repeatedName(state);
  if (repeated) {
    return { error: say("repeated_name"), field: "parameters", cell: repeated };
  }
  const [empty] = emptyCells(state);
  return empty ? { error: say("empty_cell"), field: "parameters", cell: empty } : null;
}

function repeatedName(state) {
  const firstRepeat = (names) => names.findIndex((name, index) => names.indexOf(name) < index);
  const column = firstRepeat(variableNames(state));
  if (column >= 0) {
    return ["mean", -1, column];
  }
  const row = firstRepeat(classNames(state));
  return row >= 0 ? ["mean", row, -1] : null;
}

/** Return the places of the cells that must be filled, and are not. */
function emptyCells(state) {
  const columns = range(sizeOf(state, "variables"));
  const placesIn = (grid) =>
    range(sizeOf(state, rowSizeOf(grid))).flatMap((row) => columns.map((at) => [grid, row, at]));
  const empty = placesIn("mean").filter((place) => !textAt(state, ...place));
  for (const { grid } of matricesOf(state)) {
    const places = placesIn(grid);
    // One triangle of a matrix will do.
    const gaps = places.filter(
      ([, row, column]) => !textAt(state, grid, row, column) && !textAt(state, grid, column, row),
    );
    // Euclidean distance needs no matrix at all.
    const isLeftOut = grid === "common" && gaps.length === places.length;
    if (!isLeftOut) {
      empty.push(...gaps);
    }
  }
  return empty;
}
