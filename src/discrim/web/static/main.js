// Shows the step that the address names, so that reload and Back work as on any site.

import { showData } from "./data.js";
import { $, all, clearProblems, remember, remembered, settings, showProblem } from "./dom.js";
import { showResult } from "./result.js";
import { abandon } from "./server.js";
import "./start.js";
import { showUse } from "./use.js";

const STEPS = {
  start: { show: async () => null, problems: "file" },
  data: { show: showData, problems: "run" },
  result: { show: showResult, problems: "result" },
  use: { show: showUse, problems: "batch" },
};
let carried = null;

function markSteps(step, hash) {
  const visited = { start: "#/", ...remembered("steps") };
  if (step === "data" && visited.data !== hash) visited.result = visited.use = undefined;
  visited[step] = hash;
  remember("steps", visited);
  for (const name in STEPS) {
    const link = $(`step-${name}`);
    if (visited[name]) link.href = visited[name];
    else link.removeAttribute("href");
    link.ariaCurrent = name === step ? "step" : null;
  }
}

async function route() {
  const hash = location.hash || "#/";
  const [, name, key] = hash.match(/^#\/(data|result|use)\/([\w-]+)$/) ?? [];
  const step = name ?? "start";
  const problem = carried;
  carried = null;
  abandon();
  clearProblems();
  for (const view of all("main > section")) view.hidden = view.id !== `view-${step}`;
  markSteps(step, hash);
  scrollTo(0, 0);
  document.querySelector(`#view-${step} h1`)?.focus({ preventScroll: true });
  const failure = await STEPS[step].show(key).catch((found) => ({ back: "#/", problem: found }));
  if (hash !== (location.hash || "#/")) return;
  if (failure) {
    remember("steps", { ...remembered("steps"), [step]: undefined });
    carried = failure.problem;
    location.replace(failure.back);
  } else if (problem) {
    showProblem(problem, STEPS[step].problems);
  }
}

$("language").addEventListener("click", () => {
  location.replace(`?lang=${settings.lang === "zh" ? "en" : "zh"}${location.hash}`);
});
addEventListener("hashchange", route);
route();
