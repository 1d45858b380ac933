// What every screen has: the bar of steps, the heading, and the progress dialog.

import { switchLanguage } from "../actions/navigation.js";
import { cancel } from "../actions/work.js";
import { h } from "../base/dom.js";
import { say, settings } from "../base/text.js";
import { headingOf, screenOfStep, sourceName, stepOf } from "../derived/screens.js";
import { closedChainDismissed, closedChainReopened } from "../state/sources.js";
import { dispatch } from "../state/store.js";
import { chooseView } from "./choose.js";
import { button, problemAt, remark } from "./parts.js";
import { resultView } from "./result.js";
import { startView } from "./start.js";
import { useView } from "./use.js";

const STEPS = ["start", "data", "result", "use"];
const VIEWS = {
  start: startView,
  data: chooseView,
  result: resultView,
  comparison: resultView,
  use: useView,
  predictions: resultView,
};

export function pageView(state) {
  const main = h(
    "main",
    { "aria-busy": String(Boolean(state.work)) },
    h("p", { id: "context" }, headingOf(state).join(" · ")),
    state.unsaved && remark(say("unsaved")),
    closedChainRemark(state),
    problemAt(state, "page"),
    VIEWS[state.screen](state),
  );
  return [topBar(state), main, progressDialog(state.work)];
}

function topBar(state) {
  const brand = h(
    "a",
    { class: "brand", href: "#/start" },
    h("img", { src: "/static/icon.svg", alt: "", width: 28, height: 28 }),
    "discrim ",
    h("span", {}, say("name")),
  );
  const links = STEPS.map((step) => stepLink(state, step));
  const language = button(say("other_language"), switchLanguage, {
    id: "language",
    class: "quiet",
    lang: settings.lang === "zh" ? "en" : "zh-CN",
  });
  const steps = h("nav", { class: "steps", "aria-label": say("steps") }, links);
  return h("header", { class: "top" }, brand, steps, language);
}

function stepLink(state, step) {
  const screen = screenOfStep(state, step);
  const props = {
    id: `step-${step}`,
    href: screen && `#/${screen}`,
    "aria-current": step === stepOf(state) && "step",
  };
  return h("a", props, h("b", {}, STEPS.indexOf(step) + 1), " ", say(`step_${step}`));
}

/** Say that opening this source has closed another, on the screen on which it opened. */
function closedChainRemark(state) {
  const { chain, closed } = state.kept;
  const firstScreen = chain?.source.kind === "model" ? "use" : "data";
  if (!closed || state.screen !== firstScreen) {
    return null;
  }
  const buttons = [
    button(say("reopen"), () => dispatch(closedChainReopened), { id: "reopen" }),
    button(say("dismiss"), () => dispatch(closedChainDismissed), { class: "quiet" }),
  ];
  const text = say("closed", { name: sourceName(closed.source) });
  return remark(text, buttons, { id: "closed", class: "remark calm" });
}

function progressDialog(work) {
  return h(
    "dialog",
    { id: "busy", "aria-labelledby": "busy-stage", oncancel: cancel },
    h("p", { id: "busy-stage", "aria-live": "polite" }, work?.stage && `${work.stage}…`),
    // A bar that has never had a value shows that the share is not known.
    work?.share
      ? h("progress", { key: "known", value: work.share, "aria-labelledby": "busy-stage" })
      : h("progress", { key: "unknown", "aria-labelledby": "busy-stage" }),
    button(say("cancel"), cancel, { id: "cancel" }),
  );
}
