// Transitions of the grids for typed means and covariances.

import { keyOf } from "../base/records.js";
import { rowSizeOf, sizeOf } from "../derived/grids.js";
import { edited } from "./choices.js";

/** Set the grids' shape. Cells that fall outside it are kept, and come back if it grows again. */
export function sizeSet(state, name, text) {
  edited(state).sizes[name] = text;
}

export function cellTyped(state, place, text) {
  edited(state).cells[keyOf(...place)] = text;
}

/** Fill cells, each given as [grid, row, column, text], and grow the grids to hold them. */
export function cellsFilled(state, cells, remarks = []) {
  const choices = edited(state);
  const grow = (name, size) => {
    choices.sizes[name] = String(Math.max(sizeOf(state, name), size));
  };
  for (const [grid, row, column, text] of cells) {
    choices.cells[keyOf(grid, row, column)] = text;
    grow(rowSizeOf(grid), row + 1);
    grow("variables", column + 1);
  }
  state.remarks = remarks;
}

/** Fill the grids from a sheet of parameters, as `read_grids` in parameters.py gives them. */
export function gridsOpened(state, grids) {
  const { sizes } = edited(state);
  sizes.variables = "1";
  if (grids.own0) {
    sizes.shared = grids.common.length ? "both" : "own";
  }
  const cells = Object.entries(grids).flatMap(([grid, lines]) => {
    const firstRow = grid === "mean" ? -1 : 0;
    return lines.flatMap((line, row) =>
      line.map((text, column) => [grid, firstRow + row, column - 1, text]),
    );
  });
  cellsFilled(state, cells);
}
