// A report and its downloads: of an analysis, a comparison or a batch of predictions.

import { run } from "./choose.js";
import { $, all, button, clearProblems, make, remark, say, showProblem } from "./dom.js";
import { address, ask, busy, produce } from "./server.js";
import { go, state, update } from "./state.js";

let kind = null;

export async function showResult(shown) {
  kind = shown;
  $("report").replaceChildren();
  const kinds = kind === "analyze" ? [kind, state.source.kind] : [kind];
  for (const each of all("[data-kinds]")) each.hidden = !kinds.some((name) => each.dataset.kinds.includes(name));
  const [report, { reports }] = await busy(say("working"), async (signal) => {
    const task = await produce(state[kind].order, "view", signal);
    return [await ask(`files/${task.file}`, { as: "text", signal }), task];
  }).catch((problem) => {
    // The server may have let it go, so it must be ordered anew.
    if (!problem.cancelled) update({ [shown]: undefined });
    throw problem;
  });
  // The server's template has escaped all of the user's text.
  $("report").innerHTML = report;
  if (reports.length) offerReports(reports);
  $("toolbar").focus({ preventScroll: true });
}

// A row's button puts its method into the form, so that the form always describes the result.
function offerReports(reports) {
  for (const row of all("#report-comparison table")[0].rows) {
    const report = reports.find(({ name }) => name === row.cells[0].textContent.replace(/[\s*]+$/, "").trim());
    const analyse = () => {
      state.choices.values.method = report.method;
      state.choices.methods[report.method] = Object.fromEntries(Object.entries(report.options).map(([name, value]) => [name, String(value)]));
      run("analyze");
    };
    row.cells[0].after(make(row.cells[0].localName, {}, report ? button(say("full_report"), analyse) : ""));
  }
}

for (const each of all("[data-product]")) {
  each.addEventListener("click", async () => {
    clearProblems();
    try {
      const { file, notices } = await busy(say("working"), (signal) => produce(state[kind]?.order, each.dataset.product, signal));
      make("a", { href: address(`files/${file}`), download: "" }).click();
      for (const text of notices) $("toolbar").appendChild(remark(text)).classList.add("passing");
    } catch (problem) {
      showProblem(problem, "result");
    }
  });
}
$("use").addEventListener("click", () => go("use"));
$("change").addEventListener("click", () => go(kind === "predict" ? "use" : "data"));

// The address's hash names the screen, so the contents scroll without changing it.
$("report").addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link) return;
  event.preventDefault();
  const section = $(link.hash.slice(1));
  section.tabIndex = -1;
  section.focus({ preventScroll: true });
  section.scrollIntoView();
});
