// The second step: the preview, and the choices that become an order.

import { $, all, clearProblems, make, onFile, remember, remembered, say, settings, showProblem } from "./dom.js";
import * as form from "./form.js";
import { ask, busy, upload } from "./server.js";

const READING = all("#reading [name]").map((control) => control.name);
const CLASSES = ["target", "classes", "versus_rest", "label_case", "weights"];
let file = null;
let state = null;
let lookups = 0;

function save() {
  remember(`form:${file}`, state);
  form.refresh(state);
}

const stored = (names) => Object.fromEntries(names.map((name) => [name, state.values[name]?.length === 0 ? null : state.values[name]]));

export async function showData(key) {
  file = key;
  state = { values: {}, ticked: [], cells: {}, test: null, ...remembered(`form:${key}`) };
  $("predictor-filter").value = "";
  form.fillSelects("#sheet", state.sheets ?? []);
  form.writeValues(state);
  await loadPreview();
}

async function loadPreview() {
  $("choices").hidden = true;
  $("preview").replaceChildren();
  $("preview-title").textContent = $("layout").textContent = "";
  try {
    const body = { options: stored(READING) };
    const preview = await busy(say("reading_file"), (signal) => ask(`files/${file}/preview`, { body, signal }));
    const names = preview.columns.map((column) => column.name);
    Object.assign(state, { layout: preview.layout, sheets: preview.sheets });
    drawPreview(preview);
    form.fillSelects("#sheet", preview.sheets);
    form.fillSelects("select[data-kind^=column]", names);
    form.fillPredictors(preview.columns, state);
    form.writeValues(state);
    $("choices").hidden = false;
    save();
    await loadClasses();
  } catch (problem) {
    form.refresh(state);
    $("reading").open = true;
    showProblem(problem, "preview");
  }
}

function drawPreview({ name, rows, columns, head, first_row: first, layout }) {
  $("preview-title").textContent = say("preview_title", { name, rows, columns: columns.length });
  const heading = ({ name, kind, missing }) =>
    make("th", { scope: "col" }, name, make("small", {}, say(`kind_${kind}`)), make("small", {}, say("missing", { count: missing })));
  const lines = head.map((cells, at) =>
    make("tr", {}, make("th", { scope: "row" }, first + at), ...cells.map((cell) => make("td", {}, cell ?? ""))),
  );
  const headings = columns.slice(0, head[0]?.length).map(heading);
  $("preview").append(make("thead", {}, make("tr", {}, make("th"), ...headings)), make("tbody", {}, ...lines));
  const found = ["sheet", "encoding", "header_row"].filter((each) => layout[each]);
  $("layout").textContent = found.map((each) => say(`layout_${each}`, { value: layout[each] })).join(" · ");
}

async function loadClasses() {
  const lookup = ++lookups;
  let found = { labels: [], classes: [], unlabelled: 0 };
  if ($("target").value) {
    const body = { options: stored([...READING, ...CLASSES]) };
    found = await ask(`files/${file}/classes`, { body }).catch((problem) => ({ ...found, labels: state.labels ?? [], problem }));
    if (lookup !== lookups) return;
  }
  state.labels = found.labels;
  const chips = [...found.classes, ...(found.unlabelled ? [[say("unlabelled"), found.unlabelled]] : [])];
  $("class-counts").replaceChildren(...chips.map(([label, count]) => make("li", {}, make("b", {}, label), ` n = ${count}`)));
  form.fillSelects("select[data-kind^=label]", found.labels);
  form.fillGrids(found.classes.map(([label]) => label), state);
  form.writeValues(state);
  save();
  if (found.problem) showProblem(found.problem, "target");
}

async function order(kind) {
  clearProblems();
  if (!$("target").value) return showProblem({ error: say("choose_target"), field: "target" });
  if (!form.anyTicked()) return showProblem({ error: say("choose_predictors"), field: "predictors" });
  const options = form.readOptions(settings.commands[kind]);
  // The analysis reads the file just as the preview showed it.
  if (state.sheets.length > 1) options.sheet = state.layout.sheet;
  if (state.layout.header_row > 1) options.header_row = state.layout.header_row;
  try {
    const made = await ask("orders", { body: { kind, file, test: state.test?.file, options, state } });
    location.hash = `#/result/${made.order}`;
  } catch (problem) {
    showProblem(problem, "run");
  }
}

$("form").addEventListener("input", ({ target }) => {
  if (target.name) state.values[target.name] = form.readControl(target);
  else if (target.dataset.cell) state.cells[target.dataset.cell] = target.value;
  else state.ticked = form.changedTicks();
  if (target.name === "target") for (const name of ["classes", "versus_rest", "positive"]) delete state.values[name];
  save();
});
$("form").addEventListener("change", ({ target }) => {
  if (READING.includes(target.name) || CLASSES.includes(target.name)) clearProblems();
  if (READING.includes(target.name)) loadPreview();
  else if (CLASSES.includes(target.name)) loadClasses();
});
$("form").addEventListener("keydown", (event) => {
  // Enter in these fields applies them, and does not start the analysis.
  if (event.key !== "Enter" || !event.target.matches("#reading input, #predictor-filter")) return;
  event.preventDefault();
  event.target.blur();
  event.target.focus();
});
$("form").addEventListener("submit", (event) => {
  event.preventDefault();
  order("analyze");
});
$("compare").addEventListener("click", () => order("compare"));
for (const [id, checked] of [["tick-all", true], ["tick-none", false]]) {
  $(id).addEventListener("click", () => {
    form.tickShown(checked);
    state.ticked = form.changedTicks();
    save();
  });
}
onFile($("test"), async (picked) => {
  try {
    state.test = { file: await upload(picked), name: picked.name };
    save();
  } catch (problem) {
    showProblem(problem, "test");
  }
});
$("test-remove").addEventListener("click", () => {
  state.test = null;
  save();
});
