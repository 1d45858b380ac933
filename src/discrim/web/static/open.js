// Every way in for a file. A model or a sheet of means opens as such, whichever box it is given to.

import { changed } from "./choose.js";
import { $, all, onFile, remark, say, showProblem } from "./dom.js";
import { startGrids } from "./parameters.js";
import { ask, upload } from "./server.js";
import { go, state, update } from "./state.js";
import { takeBatch } from "./use.js";

function begin({ target, grids, ...source }) {
  const values = { target, train_share: "0.7", folds: "10" };
  update({ source, choices: { values, methods: {}, columns: {}, cells: {} }, sample: undefined });
  if (source.kind === "parameters") startGrids(grids);
  go(source.kind === "model" ? "use" : "data");
}

// Choices are kept by the names of columns and classes, so they fit the new file as they are.
function replace(source) {
  const { values } = state.choices;
  if (!source.sheets.includes(values.sheet)) delete values.sheet;
  const skipped = values.skip_rows;
  delete values.skip_rows;
  update({ source });
  changed().then(() => skipped && $("notices").append(remark(say("skips_forgotten", { rows: skipped }))));
}

function takeTest(test) {
  state.choices.values.test = test;
  changed();
}

// For each box, what takes a table, and the field that shows a problem.
const BOXES = {
  file: [begin, "file"],
  "model-file": [begin, "model"],
  "replace-file": [replace, "preview"],
  test: [takeTest, "test"],
  "batch-file": [takeBatch, "batch"],
};

async function open(arriving, take, field) {
  try {
    const source = await arriving;
    (source.kind === "table" ? take : begin)(source);
  } catch (problem) {
    showProblem({ ...problem, field }, field);
  }
}

for (const [id, box] of Object.entries(BOXES)) onFile($(id), (file) => open(upload(file), ...box));

// A file dropped anywhere goes to the screen's own box. The browser would open it instead.
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer?.types.includes("Files") || event.target.type === "file") return;
    event.preventDefault();
    $("drop").classList.toggle("over", type === "dragover");
    if (type !== "drop") return;
    const box = Object.keys(BOXES).find((id) => !$(id).closest("[hidden]"));
    open(upload(event.dataTransfer.files[0]), ...(BOXES[box] ?? [begin, "result"]));
  });
}

$("paste").value = state.paste ?? "";
$("paste").addEventListener("input", () => update({ paste: $("paste").value }));
$("clear-paste").addEventListener("click", () => {
  update({ paste: ($("paste").value = "") });
  $("paste").focus();
});
$("use-paste").addEventListener("click", () => {
  if (!$("paste").value.trim()) return showProblem({ error: say("paste_hint") }, "paste");
  // The byte order mark declares the encoding.
  open(upload(new Blob(["\ufeff", $("paste").value]), `${say("pasted")}.txt`), begin, "paste");
});
$("type-means").addEventListener("click", () => begin({ kind: "parameters", key: String(Date.now()), name: "" }));
for (const each of all("[data-example]")) {
  each.addEventListener("click", () => open(ask(`examples/${each.dataset.example}`, { method: "POST" }), begin, "example"));
}
