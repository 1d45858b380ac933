// The last step: classifying a typed sample, or a file of them.

import { $, all, clearProblems, gridRow, make, remark, say, showProblem } from "./dom.js";
import { POSITIONS, READING, field, read, remedy, remedyButtons, set, writeReading } from "./fields.js";
import { picked } from "./options.js";
import { ask, busy, fulfil, produce } from "./server.js";
import { go, keyOf, state, update } from "./state.js";

const MOST_LISTED_CLASSES = 20;
let model = null;

$("batch-fields").append(...READING.map((name) => field(name, `batch-${name}`)));

export async function showUse() {
  $("rule").hidden = true;
  for (const id of ["verdict", "model-about"]) $(id).replaceChildren();
  const { about, inputs } = await busy(say("working"), async (signal) => {
    model = state.source.kind === "model" ? state.source.key : (await produce(state.analyze.order, "model", signal)).file;
    return ask(`files/${model}/model`, { signal });
  });
  $("model-about").textContent = about;
  $("sample-fields").replaceChildren(...inputs.map(sampleField));
  const alike = READING.filter((name) => name !== "sheet" && !POSITIONS.includes(name));
  state.batch ??= { values: picked(state.choices.values, alike) };
  drawBatch();
  $("rule").hidden = false;
  if (state.sample?.classified) await classify();
}

function sampleField({ name, levels, mean }, at) {
  const id = `sample-${at}`;
  const control = levels
    ? make("select", { id, name }, ...["", ...levels].map((level) => new Option(level, level)))
    : make("input", { id, name, autocomplete: "off", placeholder: mean ? say("mean", { value: mean }) : "" });
  control.value = state.sample?.values[keyOf(name)] ?? "";
  return make("div", { className: "field", dataset: { field: `column:${name}` } }, make("label", { htmlFor: id }, name), control);
}

async function classify() {
  clearProblems();
  $("verdict").replaceChildren();
  try {
    const body = { values: all("#sample-fields [name]").map(read) };
    const sample = state.sample;
    const { predicted, trust, header, rows, remarks } = await busy(null, (signal) => ask(`files/${model}/classify`, { body, signal }));
    if (sample !== state.sample) return;
    update({ sample: { ...sample, classified: true } });
    const bar = (value) => (value === null ? "" : make("progress", { value, ariaHidden: "true" }));
    const lines = rows.slice(0, MOST_LISTED_CLASSES).map(({ label, share, texts: [measure, ...others] }) => gridRow(label, make("span", { className: "row" }, bar(share), measure), ...others));
    const head = make("tr", {}, make("td"), ...(header ?? []).map((text) => make("th", { scope: "col" }, text)));
    $("verdict").append(
      make("h3", {}, predicted === null ? say("no_verdict") : say("verdict", { label: predicted })),
      trust ? make("p", { id: "trust" }, trust) : "",
      ...remarks.map(remark),
      make("table", {}, head, ...lines),
    );
    $("verdict").scrollIntoView({ block: "nearest" });
  } catch (problem) {
    showProblem({ ...problem, field: `column:${problem.column}` }, "sample");
  }
}

$("sample").addEventListener("input", ({ target }) => {
  clearProblems();
  $("verdict").replaceChildren();
  update({ sample: { values: { ...state.sample?.values, [keyOf(target.name)]: target.value } } });
});
$("sample").addEventListener("submit", (event) => {
  event.preventDefault();
  classify();
});

function drawBatch() {
  const { file, values } = state.batch;
  writeReading($("batch-fields"), values, file?.sheets ?? []);
  $("batch-run").hidden = !file;
  $("batch-run").textContent = say("classify_file", { name: file?.name });
}

async function classifyBatch() {
  clearProblems();
  drawBatch();
  const { file, values } = state.batch;
  try {
    await fulfil({ kind: "predict", files: { data: file.key, model }, options: picked(values, READING) });
    go("predictions");
  } catch (problem) {
    const offered = ({ option, value }) => READING.includes(option) && values[option] !== value;
    const take = (each) => {
      remedy(values, each);
      update({ batch: state.batch });
      classifyBatch();
    };
    $("batch-reading").open ||= !problem.cancelled;
    showProblem({ ...problem, field: null }, "batch", remedyButtons(problem, offered, take));
  }
}

export function takeBatch(file) {
  // Sheets and row numbers belong to the file before, if there was one.
  if (state.batch.file) for (const name of ["sheet", ...POSITIONS]) delete state.batch.values[name];
  update({ batch: { ...state.batch, file } });
  classifyBatch();
}

$("batch-fields").addEventListener("input", ({ target }) => {
  set(state.batch.values, target.name, read(target));
  update({ batch: state.batch });
  clearProblems();
  drawBatch();
});
$("batch-run").addEventListener("click", classifyBatch);
