// The card of step 2 for typed means and covariances. derived/grids.js explains a cell's place.

import { pasteIntoGrid } from "../actions/files.js";
import { h } from "../base/dom.js";
import { keyOf, range } from "../base/records.js";
import { say, settings } from "../base/text.js";
import { LEAST_SIZES, classNames, matricesOf, sizeOf, variableNames } from "../derived/grids.js";
import { cellTyped, sizeSet } from "../state/grids.js";
import { dispatch, getState } from "../state/store.js";
import { takeRemedy } from "./form-fields.js";
import * as parts from "./parts.js";

const SHAPES = {
  shared: ["common", "own", "both"],
  matrix: ["covariance", "inverse", "scatter"],
};

export function meansCard(state) {
  const sizes = [
    Object.keys(LEAST_SIZES).map((name) => sizeBox(state, name)),
    Object.keys(SHAPES).map((name) => shapeList(state, name)),
  ];
  const grids = [
    meansGrid(state),
    matricesOf(state).map((matrix) => matrixGrid(state, matrix)),
    samplesGrid(state),
  ];
  return h(
    "div",
    { class: "card", "data-field": "parameters" },
    h("small", {}, say("means_hint")),
    h("div", { class: "fields compact" }, sizes),
    h("div", { id: "grids" }, grids),
    state.remarks.map((text) => parts.remark(text)),
    parts.problemAt(state, "parameters", takeRemedy),
  );
}

function sizeBox(state, name) {
  const set = (text) => dispatch(sizeSet, name, text);
  const box = parts.textBox(state.kept.chain.choices.sizes[name], set, {
    type: "number",
    min: LEAST_SIZES[name],
    max: settings.gridLimits[name],
    "data-size": name,
    // Not before, since 1 may be the beginning of 12.
    onchange: () => set(String(sizeOf(getState(), name))),
  });
  return h("label", {}, say(`size_${name}`), box);
}

function shapeList(state, name) {
  const pairs = SHAPES[name].map((choice) => [choice, say(`${name}_${choice}`)]);
  const value = state.kept.chain.choices.sizes[name];
  const list = parts.list(pairs, value, (each) => dispatch(sizeSet, name, each), {
    "data-size": name,
  });
  return h("label", {}, say(`size_${name}`), list);
}

/** Return a cell's box. Its `titles` are those of its grid, row and column. */
function cell(state, place, titles, placeholder) {
  function onpaste(event) {
    const text = event.clipboardData.getData("text");
    // One word or number is pasted as in any box, and so is a name with spaces in it.
    const isName = place.includes(-1);
    const divider = isName ? /[\t\n]/ : /[\s,，;；]/;
    if (divider.test(text.trim())) {
      event.preventDefault();
      pasteIntoGrid(place, text);
    }
  }
  const value = state.kept.chain.choices.cells[keyOf(...place)] ?? "";
  return parts.textBox(value, (text) => dispatch(cellTyped, place, text), {
    placeholder,
    "aria-label": titles.join(", "),
    ...parts.markIfFaulty(state.problem, place),
    onpaste,
  });
}

/** Return the boxes for the numbers in one row of a grid. */
function numberCells(state, [grid, row], titles, variables) {
  return variables.map((name, column) => cell(state, [grid, row, column], [...titles, name]));
}

function grid(name, title, headings, rows) {
  const caption = h("caption", {}, title);
  const table = h(
    "table",
    { id: `grid-${name}`, class: "grid" },
    caption,
    parts.headingRow(headings),
    rows,
  );
  return h("div", { key: name, class: "scroll" }, table);
}

function meansGrid(state) {
  const title = say("grid_means");
  const variables = variableNames(state);
  const headings = variables.map((name, column) =>
    cell(state, ["mean", -1, column], [title, say("grid_name"), name], `x${column + 1}`),
  );
  const rows = classNames(state).map((label, row) => {
    const name = cell(state, ["mean", row, -1], [title, label, say("grid_name")], `G${row + 1}`);
    const count = cell(state, ["count", row, 0], [title, label, say("grid_count")]);
    return parts.headedRow(name, [
      ...numberCells(state, ["mean", row], [title, label], variables),
      count,
    ]);
  });
  return grid("mean", title, [...headings, say("grid_count")], rows);
}

function matrixGrid(state, { grid: name, label }) {
  const matrix = say(`matrix_${state.kept.chain.choices.sizes.matrix}`);
  const title = say(label ? "matrix_of" : "matrix_common", { matrix, label });
  const variables = variableNames(state);
  const rows = variables.map((variable, row) =>
    parts.headedRow(variable, numberCells(state, [name, row], [title, variable], variables)),
  );
  return grid(name, title, variables, rows);
}

function samplesGrid(state) {
  const title = say("grid_samples");
  const variables = variableNames(state);
  const rows = range(sizeOf(state, "samples")).map((row) => {
    const titles = [title, row + 1];
    const name = cell(state, ["sample", row, -1], [...titles, say("grid_name")], row + 1);
    return parts.headedRow(name, numberCells(state, ["sample", row], titles, variables));
  });
  return grid("sample", title, variables, rows);
}
