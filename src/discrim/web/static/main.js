// Shows the screen that the address names, if the state has come that far.

import { showChoices } from "./choose.js";
import { $, all, clearProblems, say, settings, showProblem } from "./dom.js";
import "./open.js";
import { methodOf } from "./options.js";
import { showResult } from "./result.js";
import { abandon } from "./server.js";
import { current, state, update } from "./state.js";
import { showUse } from "./use.js";

const hasRule = () => state.source?.kind === "model" || current("analyze");
// Each screen's step in the bar, its view, when it can be shown, and the screen before it.
const SCREENS = {
  start: { step: "start", view: "start", ready: () => true, show: () => {} },
  data: { step: "data", view: "data", ready: () => state.source && state.source.kind !== "model", show: showChoices, before: "start" },
  result: { step: "result", view: "result", ready: () => current("analyze"), show: () => showResult("analyze"), before: "data" },
  comparison: { step: "result", view: "result", ready: () => current("compare"), show: () => showResult("compare"), before: "data" },
  use: { step: "use", view: "use", ready: hasRule, show: showUse, before: "data" },
  predictions: { step: "use", view: "result", ready: () => hasRule() && current("predict"), show: () => showResult("predict"), before: "use" },
};
let screen = "start";

function drawBar() {
  const results = [state.shown, "result", "comparison"];
  for (const step of ["start", "data", "result", "use"]) {
    const link = $(`step-${step}`);
    const to = (step === "result" ? results : [step]).find((name) => SCREENS[name]?.ready());
    if (to) link.href = `#/${to}`;
    else link.removeAttribute("href");
    link.ariaCurrent = step === SCREENS[screen].step ? "step" : null;
  }
  const names = [];
  if (state.source) {
    const method = settings.options.method.choices.find(([name]) => name === (state.source.method ?? methodOf()))[1];
    names.push(state.source.name || say("typed_means"), screen === "comparison" ? say("comparison") : method);
    if (screen === "predictions") names.unshift(state.batch.file.name);
  }
  $("context").textContent = names.join(" · ");
  document.title = [...names, ...(names.length ? [] : [say("name")]), "discrim"].join(" · ");
}

async function route() {
  screen = Object.keys(SCREENS).find((name) => location.hash === `#/${name}`) ?? "start";
  while (!SCREENS[screen].ready()) screen = SCREENS[screen].before;
  history.replaceState(null, "", `#/${screen}`);
  const { step, view, show } = SCREENS[screen];
  abandon();
  clearProblems();
  for (const each of all("main > section")) each.hidden = each.id !== `view-${view}`;
  update(step === "result" ? { shown: screen } : {});
  scrollTo(0, 0);
  document.querySelector(`#view-${view} h1`)?.focus({ preventScroll: true });
  try {
    await show();
  } catch (problem) {
    showProblem(problem, view);
  }
}

// A cookie, unlike the address, is not undone by Back.
$("language").addEventListener("click", () => {
  document.cookie = `discrim-lang=${settings.lang === "zh" ? "en" : "zh"}; SameSite=Strict`;
  location.reload();
});
// A double click's second half would repeat the work, or land on the next screen.
function ignoreRepeat(event) {
  if (event.detail < 2 || !event.target.closest("button, .button, a")) return;
  event.preventDefault();
  event.stopPropagation();
}
addEventListener("click", ignoreRepeat, true);
addEventListener("statechange", drawBar);
addEventListener("popstate", route);
route();
