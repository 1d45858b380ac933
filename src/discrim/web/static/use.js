// The last step: classifying a typed sample, or a file of them.

import { $, all, clearProblems, make, onFile, remember, remembered, say, showProblem } from "./dom.js";
import { ask, upload } from "./server.js";

let model = null;
const typed = () => all("#sample-fields :is(input, select)").map((control) => control.value);

export async function showUse(key) {
  model = key;
  $("verdict").replaceChildren();
  $("sample-fields").replaceChildren();
  const { about, inputs } = await ask(`files/${key}/model`);
  const { values = [], classified = false } = remembered(`sample:${key}`) ?? {};
  $("model-about").textContent = about;
  inputs.forEach(({ name, levels, mean }, at) => {
    const id = `sample-${at}`;
    const control = levels
      ? make("select", { id }, ...["", ...levels].map((level) => new Option(level, level)))
      : make("input", { id, autocomplete: "off", placeholder: say("mean", { value: mean }) });
    control.value = values[at] ?? "";
    const field = make("div", { className: "field" }, make("label", { htmlFor: id }, name), control);
    field.dataset.field = `column:${name}`;
    $("sample-fields").append(field);
  });
  if (classified) await classify();
}

async function classify() {
  clearProblems();
  $("verdict").replaceChildren();
  try {
    const { predicted, measure, classes, note } = await ask(`files/${model}/classify`, { body: { values: typed() } });
    remember(`sample:${model}`, { values: typed(), classified: true });
    classes.sort((a, b) => (measure === "posterior" ? b[1] - a[1] : a[1] - b[1]));
    const rows = classes.slice(0, 20).map(([label, value, text]) => {
      const bar = measure === "posterior" ? make("progress", { value, ariaHidden: "true" }) : "";
      return make("tr", {}, make("th", { scope: "row" }, label), make("td", {}, text), make("td", {}, bar));
    });
    $("verdict").append(
      make("h3", {}, predicted === null ? say("no_verdict") : say("verdict", { label: predicted })),
      rows.length ? make("small", {}, say(measure)) : "",
      make("table", {}, ...rows),
      note ? make("p", { className: "remark" }, note) : "",
    );
    $("verdict").scrollIntoView({ block: "nearest" });
  } catch (problem) {
    showProblem({ ...problem, field: `column:${problem.column}` }, "sample");
  }
}

$("sample").addEventListener("input", () => {
  $("verdict").replaceChildren();
  remember(`sample:${model}`, { values: typed() });
});
$("sample").addEventListener("submit", (event) => {
  event.preventDefault();
  classify();
});
onFile($("batch-file"), async (picked) => {
  try {
    const options = { sheet: $("batch-sheet").value };
    const made = await ask("orders", { body: { kind: "predict", model, options, file: await upload(picked) } });
    location.hash = `#/result/${made.order}`;
  } catch (problem) {
    showProblem(problem, "batch");
  }
});
