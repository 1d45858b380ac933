// The second step: each change goes into the state, and the screen is drawn from that.

import { $, all, button, clearProblems, problemBox, remark, say, settings, showProblem } from "./dom.js";
import { READING, read, remedy, remedyButtons, set, writeReading } from "./fields.js";
import { drawForm } from "./form.js";
import { applying, candidates, holderOf, isSet, ofKind, orderFor, setColumn } from "./options.js";
import { checkGrids, drawParameters, located, paste, resize } from "./parameters.js";
import { drawPreview, faultsOf, followColumns, loadPreview, prune } from "./preview.js";
import { fulfil } from "./server.js";
import { go, isTyped, state, update } from "./state.js";

const MOST_LISTED_FAULTS = 3;
let table = null;
let turns = 0;

function draw() {
  for (const kind of ["analyze", "compare"]) {
    if (state[kind]) state[kind].stale = !table || state[kind].asked !== JSON.stringify(orderFor(kind, table));
  }
  update();
  $("outdated").hidden = !state.analyze?.stale;
  writeReading($("reading"), state.choices.values, state.source.sheets ?? []);
  $("choices").hidden = $("table").hidden = !table;
  if (!table) return;
  if (isTyped()) drawParameters();
  else drawPreview(table);
  drawForm(table);
  const faults = faultsOf(table).slice(0, MOST_LISTED_FAULTS);
  $("faults").replaceChildren(...faults.map((fault) => problemBox(fault, remedies(fault))));
}

// Brings the preview up to date, and tells whether an analysis can follow. `cleared` names the
// options that have been found to have no meaning in it.
async function refresh(insisting = false, cleared = []) {
  const turn = ++turns;
  const found = await loadPreview().catch((problem) => ({ failure: problem }));
  if (turn !== turns || state.source.kind === "model") return false;
  if (found.failure?.cancelled && $("view-data").hidden) return false;
  const before = table;
  table = found.failure ? null : found;
  if (before && table && followColumns(before, table)) return refresh(true, cleared);
  const lost = table ? prune(table) : [];
  if (lost.length) return refresh(true, [...cleared, ...lost]);
  draw();
  $("read-again").hidden = Boolean(table);
  if (cleared.length) $("notices").append(remark(say("cleared", { options: cleared.join(", ") })));
  const problem = found.failure?.cancelled ? { error: say("read_cancelled") } : (found.failure ?? table.problem);
  if (!table) {
    $("preview-title").textContent = state.source.name;
    $("layout").textContent = "";
    $("reading").open = true;
  }
  if (problem) complain({ ...problem, known: !insisting && table && table === before }, isTyped() ? "parameters" : table ? "target" : "preview");
  return !problem;
}

export async function showChoices() {
  table = null;
  $("predictor-filter").value = "";
  for (const each of all("[data-source]")) each.hidden = each.dataset.source !== state.source.kind;
  $("choices").hidden = $("table").hidden = true;
  $("preview-title").textContent = state.source.name;
  await refresh();
}

export function changed() {
  clearProblems();
  draw();
  return refresh();
}

function offered({ option, value }, problem) {
  const column = table && candidates(table).find(({ name }) => name === value);
  if (option === "numeric") return Boolean(column);
  if (option === "exclude") return column && (column.ticked || (column.kind !== "number" && problem.asks));
  if (option === "categorical") return column?.ticked && column.type !== "category";
  if (option === "skip_rows" && table?.layout.transpose) return false;
  return (READING.includes(option) || (table && applying("analyze", table).includes(option))) && holderOf(option)[option] !== value;
}

function remedies(problem) {
  const buttons = remedyButtons(problem, (each) => offered(each, problem), ({ option, value }) => {
    if (option === "exclude") setColumn(value, { ticked: false, confirmed: problem.asks });
    else if (option === "numeric") setColumn(value, { ticked: true, type: "number", confirmed: true });
    else if (option === "categorical") setColumn(value, { type: "category" });
    else remedy(holderOf(option), { option, value });
    changed();
  });
  const name = problem.field;
  if (buttons.length || !settings.options[name] || ["target", "priors"].includes(name) || !isSet(holderOf(name)[name])) return buttons;
  const clear = () => delete holderOf(name)[name] && changed();
  return [button(say("remedy_clear", { option: settings.options[name].label }), clear)];
}

// A faulty cell is shown with the table, and not with the first option that could deal with it.
function complain(problem, otherwise) {
  if ($("view-data").hidden) return showProblem(problem, "result");
  const listed = all("#faults .problem").find((each) => each.firstChild.textContent === problem.error);
  if (!listed) return showProblem(problem, otherwise, remedies(problem));
  listed.scrollIntoView({ block: "center" });
  listed.querySelector("button")?.focus({ preventScroll: true });
}

export async function run(kind) {
  clearProblems();
  if (!(await refresh(true))) return;
  try {
    if (isTyped()) checkGrids();
    else if (!state.choices.values.target) throw { error: say("choose_target"), field: "target" };
    else if (!candidates(table).some(({ ticked }) => ticked)) throw { error: say("choose_predictors"), field: "predictors" };
    await fulfil(orderFor(kind, table));
    draw(); // The choices may have changed meanwhile.
    go(kind === "compare" ? "comparison" : "result");
  } catch (problem) {
    complain(isTyped() ? located(problem) : problem, "run");
  }
}

function take(control) {
  const { choices } = state;
  if (control.name === "target" && control.value !== choices.values.target) {
    // What told the classes apart would give them away as a predictor.
    if (table?.classes.length && choices.values.target) setColumn(choices.values.target, { ticked: false });
    for (const name of ofKind("label", "labels")) delete choices.values[name];
  }
  if (control.name) set(holderOf(control.name), control.name, read(control));
  else if (control.dataset.cell) choices.cells[control.dataset.cell] = control.value;
  else if (control.dataset.size) resize(control.dataset.size, control.value);
  else if (control.dataset.type) setColumn(control.dataset.type, { type: control.value, ticked: true });
  else if (control.closest("#predictors")) setColumn(control.value, { ticked: control.checked });
}

$("form").addEventListener("input", ({ target }) => {
  if (target.type === "file") return;
  take(target);
  // The file is read again when the typing is done.
  if (target.matches("#reading [type=text]")) draw();
  else changed();
});
$("reading").addEventListener("change", ({ target }) => target.type === "text" && changed());
$("form").addEventListener("keydown", (event) => {
  // Enter in these fields applies them, and does not start the analysis.
  if (event.key !== "Enter" || !event.target.matches("#reading input, #predictor-filter")) return;
  event.preventDefault();
  changed();
});
$("form").addEventListener("submit", (event) => {
  event.preventDefault();
  run("analyze");
});
$("grids").addEventListener("paste", (event) => {
  try {
    if (!paste(event.target, event.clipboardData.getData("text"))) return;
    changed();
  } catch (problem) {
    showProblem(problem, "parameters");
  }
  event.preventDefault();
});
$("compare").addEventListener("click", () => run("compare"));
$("read-again").addEventListener("click", changed);
$("test-remove").addEventListener("click", () => delete state.choices.values.test && changed());
for (const [id, ticked] of [["tick-all", true], ["tick-none", false]]) {
  $(id).addEventListener("click", () => {
    const shown = new Set(all("#predictors label:not([hidden]) input").map((box) => box.value));
    for (const { name, kind } of candidates(table)) if (shown.has(name) && (!ticked || kind === "number")) setColumn(name, { ticked });
    changed();
  });
}
