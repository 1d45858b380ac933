// The first step: a file, pasted cells, an example or a saved model.

import { $, all, onFile, remember, remembered, say, showProblem } from "./dom.js";
import { ask, upload } from "./server.js";

async function open(field, work) {
  try {
    location.hash = await work();
  } catch (problem) {
    showProblem({ ...problem, field }, field);
  }
}

const openFile = (file) => open("file", async () => `#/data/${await upload(file)}`);

onFile($("file"), openFile);
onFile($("model-file"), (file) =>
  open("model", async () => {
    const key = await upload(file);
    await ask(`files/${key}/model`);
    return `#/use/${key}`;
  }),
);

// A file dropped anywhere would otherwise replace the page.
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer?.types.includes("Files") || event.target.type === "file") return;
    event.preventDefault();
    $("drop").classList.toggle("over", type === "dragover");
    if (type === "drop" && !$("view-start").hidden) openFile(event.dataTransfer.files[0]);
  });
}

$("paste").value = remembered("paste") ?? "";
$("paste").addEventListener("input", () => remember("paste", $("paste").value));
$("use-paste").addEventListener("click", () =>
  open("paste", async () => {
    if (!$("paste").value.trim()) throw { error: say("paste_hint") };
    const key = await upload(new Blob([$("paste").value]), `${say("pasted")}.txt`);
    remember(`form:${key}`, { values: { encoding: "utf-8" } });
    return `#/data/${key}`;
  }),
);

for (const button of all("[data-example]")) {
  button.addEventListener("click", () =>
    open("example", async () => {
      const { file, target } = await ask(`examples/${button.dataset.example}`, { method: "POST" });
      remember(`form:${file}`, { values: { target } });
      return `#/data/${file}`;
    }),
  );
}
