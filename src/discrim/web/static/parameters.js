// Typed means and covariances, in place of a table. A cell's key is its grid, row and column; names
// lie in row and column −1.

import { $, all, cell, gridRow, make, redraw, say } from "./dom.js";
import { keyOf, state } from "./state.js";

const LIMITS = { classes: [2, 20], variables: [1, 30], samples: [1, 200] };
const range = (count) => [...Array(count).keys()];
const text = (...key) => (state.choices.cells[keyOf(...key)] ?? "").trim();
const variableNames = () => range(state.choices.grids.variables).map((at) => text("mean", -1, at) || `x${at + 1}`);
export const classNames = () => range(state.choices.grids.classes).map((at) => text("mean", at, -1) || `G${at + 1}`);

// Each matrix's grid, and the class that it belongs to.
function matrices() {
  const { shared } = state.choices.grids;
  return [...(shared === "own" ? [] : [["common", ""]]), ...(shared === "common" ? [] : classNames().map((label, at) => [`own${at}`, label]))];
}

export function resize(name, value) {
  const [least, most] = LIMITS[name] ?? [];
  state.choices.grids[name] = least ? Math.min(Math.max(Math.trunc(value) || least, least), most) : value;
}

// Puts a block of texts into a grid, which grows to hold it.
function fill(grid, top, left, block) {
  const rows = { mean: "classes", count: "classes", sample: "samples" }[grid] ?? "variables";
  const needs = [[rows, top + block.length], ["variables", left + Math.max(0, ...block.map((line) => line.length))]];
  if (needs.some(([name, size]) => size > LIMITS[name][1])) throw { error: say("grids_full", Object.fromEntries(Object.entries(LIMITS).map(([name, [, most]]) => [name, most]))) };
  block.forEach((line, row) => line.forEach((each, column) => (state.choices.cells[keyOf(grid, top + row, left + column)] = each)));
  for (const [name, size] of needs) resize(name, Math.max(state.choices.grids[name], size));
}

// `given` has the rows of each grid, if a sheet of parameters was opened.
export function startGrids(given) {
  const shared = !given?.own0 ? "common" : given.common.length ? "both" : "own";
  state.choices.grids = { classes: 2, variables: given ? 1 : 2, samples: 1, shared, matrix: "covariance" };
  for (const grid in given ?? {}) fill(grid, grid === "mean" ? -1 : 0, -1, given[grid]);
}

// Tells whether the text was several cells. Names above or beside its numbers find their own place.
export function paste(control, pasted) {
  const [grid, row, column] = JSON.parse(control.dataset.cell);
  const lines = pasted.split(/\r?\n/).filter((line) => line.trim());
  const block = lines.map((line) => (pasted.includes("\t") ? line.split("\t") : line.trim().split(/[\s,，;；]+/)));
  if (block.flat().length < 2 || (lines.length < 2 && column < 0 && !pasted.includes("\t"))) return false;
  const isName = (each) => /^\p{L}/u.test(each.trim());
  const headed = block.length > 1 && block[0].length > 1 && isName(block[0].at(-1));
  const named = row >= 0 || headed ? isName(block.at(-1)[0]) : false;
  if (headed && named && block[0].length < block[1].length) block[0].unshift("");
  fill(grid, headed ? -1 : row, named ? -1 : column, block);
  return true;
}

// The lines of a sheet of parameters, each with its place in the grids.
function lines() {
  const { variables, samples, matrix } = state.choices.grids;
  const line = (kind, name, grid, row, width = variables) => ({ place: [grid, row], cells: [kind, name, ...range(width).map((at) => text(grid, row, at))] });
  return [
    ...classNames().map((label, at) => line("mean", label, "mean", at)),
    ...classNames().map((label, at) => line("count", label, "count", at, 1)),
    ...matrices().flatMap(([grid, label]) => range(variables).map((at) => line(matrix, label, grid, at))),
    ...range(samples).map((at) => line("sample", text("sample", at, -1), "sample", at)),
  ].filter(({ cells }) => cells.slice(2).some(Boolean));
}

export const sheet = () => ({ variables: variableNames(), lines: lines().map(({ cells }) => cells) });

// Refuses the first name that is repeated, or number that is lacking.
export function checkGrids() {
  const refuse = (key, ...place) => {
    throw { error: say(key), field: "parameters", cell: place };
  };
  variableNames().forEach((name, at, names) => names.indexOf(name) < at && refuse("repeated_name", "mean", -1, at));
  classNames().forEach((name, at, names) => names.indexOf(name) < at && refuse("repeated_name", "mean", at, -1));
  const pairs = (rows) => range(rows).flatMap((row) => range(state.choices.grids.variables).map((column) => [row, column]));
  for (const place of pairs(state.choices.grids.classes)) if (!text("mean", ...place)) refuse("empty_cell", "mean", ...place);
  for (const [grid, label] of matrices()) {
    const cells = pairs(state.choices.grids.variables);
    const gaps = cells.filter(([row, column]) => !text(grid, row, column) && !text(grid, column, row));
    // Euclidean distance needs no matrix at all.
    if (gaps.length && (label || gaps.length < cells.length)) refuse("empty_cell", grid, ...gaps[0]);
  }
}

// The server names a row of the sheet, whose header is row 1.
export function located(problem) {
  const place = lines()[problem.row - 2]?.place;
  return place ? { ...problem, field: "parameters", cell: [...place, Math.max(variableNames().indexOf(problem.column), 0)] } : problem;
}

function layout() {
  const { classes, variables, samples } = state.choices.grids;
  const input = (placeholder, ...key) => Object.assign(cell(key, "", ""), { placeholder });
  const numbers = (grid, row) => range(variables).map((at) => input("", grid, row, at));
  const name = (at) => make("span", { dataset: { variable: at } });
  const head = (...cells) => make("tr", {}, make("td"), ...cells.map((each) => make("th", { scope: "col" }, each)));
  const table = (id, title, ...rows) => make("div", { className: "scroll" }, make("table", { className: "grid", id: `grid-${id}` }, make("caption", {}, title), ...rows));
  const variableHead = () => head(...range(variables).map(name));
  return [
    table("mean", say("grid_means"), head(...range(variables).map((at) => input(`x${at + 1}`, "mean", -1, at)), say("grid_count")),
      ...range(classes).map((at) => gridRow(input(`G${at + 1}`, "mean", at, -1), ...numbers("mean", at), input("", "count", at, 0)))),
    ...matrices().map(([grid]) => table(grid, "", variableHead(), ...range(variables).map((at) => gridRow(name(at), ...numbers(grid, at))))),
    table("sample", say("grid_samples"), variableHead(), ...range(samples).map((at) => gridRow(input(at + 1, "sample", at, -1), ...numbers("sample", at)))),
  ];
}

export function drawParameters() {
  const { grids, cells } = state.choices;
  const [variables, classes] = [variableNames(), classNames()];
  for (const control of all("[data-size]")) if (control !== document.activeElement) control.value = grids[control.dataset.size];
  redraw($("grids"), grids, layout);
  for (const each of all("#grids [data-variable]")) each.textContent = variables[each.dataset.variable];
  for (const [grid, label] of matrices()) $(`grid-${grid}`).caption.textContent = say(label ? "matrix_of" : "matrix_common", { matrix: say(`matrix_${grids.matrix}`), label });
  for (const control of all("#grids input")) {
    const [grid, row, column] = JSON.parse(control.dataset.cell);
    if (control.value !== (cells[control.dataset.cell] ?? "")) control.value = cells[control.dataset.cell] ?? "";
    const rowName = { mean: classes, count: classes, sample: [] }[grid]?.[row] ?? (grid === "sample" ? row + 1 : variables[row]);
    const parts = [control.closest("table").caption.textContent, rowName, grid === "count" ? say("grid_count") : variables[column]];
    control.ariaLabel = parts.map((each) => each ?? say("grid_name")).join(", ");
  }
}
