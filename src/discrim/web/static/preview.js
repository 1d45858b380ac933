// The table as the server reads it: its first rows, faulty cells, classes and predictors.

import { $, all, make, redraw, remark, say, settings } from "./dom.js";
import { READING } from "./fields.js";
import { candidates, ofKind, picked } from "./options.js";
import { classNames } from "./parameters.js";
import { ask, busy } from "./server.js";
import { isTyped, keyOf, state } from "./state.js";

// Besides the reading options, these decide what the preview shows.
const CLASSES = ["target", "classes", "versus_rest", "label_case", "weights", "convention"];
let last = {};

// The preview for the present choices, asked for once. The analysis gets the very same options.
export function loadPreview() {
  if (isTyped()) return typedTable();
  const { values } = state.choices;
  const options = picked(values, [...READING, ...CLASSES]);
  if (options.classes) delete options.versus_rest;
  const [reading, asked] = [picked(values, READING), options].map((each) => keyOf(state.source.key, each));
  if (last.asked !== asked) {
    const work = (signal) => ask(`files/${state.source.key}/preview`, { body: { options }, signal });
    const table = busy(last.reading === reading ? null : say("reading_file"), work);
    last = { reading, asked, table };
    table.catch(() => last.table === table && (last = {}));
  }
  return last.table;
}

// What the form needs to know of typed means, in the shape of a preview.
async function typedTable() {
  const labels = [...new Set(classNames())];
  if (last.asked !== labels.length) last = { asked: labels.length, barred: (await ask(`barred/${labels.length}`)).barred };
  return { columns: [], faults: [], layout: {}, labels, classes: labels.map((label) => [label]), barred: last.barred };
}

// Another header row or encoding renames the same columns, so the choices follow them by place.
export function followColumns(before, after) {
  const shape = ({ file, layout, columns }) => keyOf(file, layout.sheet, layout.transpose, columns.length);
  if (before === after || shape(before) !== shape(after)) return false;
  const { values, columns } = state.choices;
  const renamed = new Map(before.columns.map(({ name }, at) => [name, after.columns[at].name]));
  for (const { name } of after.columns) renamed.delete(name);
  for (const [old, name] of renamed) if (columns[keyOf(old)]) columns[keyOf(name)] = columns[keyOf(old)];
  const follow = (name) => renamed.get(name) ?? name;
  for (const [name, value] of Object.entries(picked(values, ofKind("column", "columns")))) values[name] = Array.isArray(value) ? value.map(follow) : follow(value);
  return renamed.size > 0;
}

// Clears the options that name a column or a class that the table lacks, and gives their labels.
export function prune(table) {
  const { values } = state.choices;
  const lists = [[ofKind("column", "columns"), table.columns.map(({ name }) => name)]];
  if (table.labels.length) lists.push([ofKind("label", "labels"), table.labels]);
  return lists.flatMap(([names, known]) =>
    Object.entries(picked(values, names)).flatMap(([name, value]) => {
      const kept = [value].flat().filter((each) => known.includes(each));
      if (kept.length === [value].flat().length) return [];
      values[name] = Array.isArray(value) ? kept : "";
      return settings.options[name].label;
    }),
  );
}

function heading({ name, kind, missing }) {
  const types = ["number", "category"].map((type) => new Option(say(`type_${type}`), type));
  const type = make("select", { ariaLabel: say("type_of", { name }), dataset: { type: name } }, ...types);
  const notes = [...(kind === "number" ? [] : [say(`kind_${kind}`)]), ...(missing ? [say("missing", { count: missing })] : [])];
  return make("th", { scope: "col" }, make("span", {}, name), type, make("small", {}, notes.join(" · ")));
}

function grid({ columns, cells }) {
  const lines = cells.map(([row, texts], at) => {
    const apart = at > 0 && row > cells[at - 1][0] + 1;
    return make("tr", { className: apart ? "apart" : "" }, make("th", { scope: "row" }, row), ...texts.map((text) => make("td", {}, text ?? "")));
  });
  const headings = columns.slice(0, cells[0]?.[1].length).map(heading);
  return [make("thead", {}, make("tr", {}, make("th"), ...headings)), make("tbody", {}, ...lines)];
}

function tick({ name, kind }) {
  const note = kind === "number" ? "" : make("small", {}, ` ${say(`kind_${kind}`)}`);
  return make("label", {}, make("input", { type: "checkbox", value: name }), make("span", {}, name, note));
}

// The faults in the columns that are to be read as numbers.
export function faultsOf(table) {
  const numbers = new Set(candidates(table).flatMap(({ name, ticked, type }) => (ticked && type === "number" ? name : [])));
  return table.faults.filter(({ column }) => numbers.has(column));
}

export function drawPreview(table) {
  const { rows, columns, cells, layout, classes, unlabelled, notices } = table;
  $("preview-title").textContent = say("preview_title", { name: state.source.name, rows, columns: columns.length });
  const found = ["sheet", "encoding", "header_row", "skip_rows", "missing_values"].filter((each) => layout[each]);
  $("layout").textContent = found.map((each) => say(`layout_${each}`, { value: layout[each] })).join(" · ");
  $("notices").replaceChildren(...notices.map(remark));
  const chips = [...classes, ...(unlabelled ? [[say("unlabelled"), unlabelled]] : [])];
  redraw($("class-counts"), chips, () => chips.map(([label, count]) => make("li", {}, make("b", {}, label), ` n = ${count}`)));

  const usable = new Map(candidates(table).map((each) => [each.name, each]));
  redraw($("preview"), [columns, cells], () => grid(table));
  for (const select of all("#preview select")) {
    select.hidden = !usable.has(select.dataset.type);
    select.value = usable.get(select.dataset.type)?.type;
  }
  const faulty = new Set(faultsOf(table).flatMap(({ column, rows }) => rows.map((row) => keyOf(row, column))));
  all("#preview tbody tr").forEach((line, row) =>
    all("td", line).forEach((cell, at) => {
      cell.classList.toggle("chosen", columns[at].name === state.choices.values.target);
      cell.classList.toggle("faulty", faulty.has(keyOf(cells[row][0], columns[at].name)));
    }),
  );

  redraw($("predictors"), columns, () => columns.map(tick));
  const filter = $("predictor-filter").value.toLowerCase();
  for (const box of all("#predictors input")) {
    box.checked = usable.get(box.value)?.ticked;
    box.parentElement.hidden = !usable.has(box.value) || !box.value.toLowerCase().includes(filter);
  }
  $("predictor-count").textContent = say("ticked", { count: [...usable.values()].filter(({ ticked }) => ticked).length, total: usable.size });
}
