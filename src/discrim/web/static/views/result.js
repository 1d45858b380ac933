// Step 3: the report of an analysis or a comparison. A file's predictions are shown the same way.

import { classifyFile } from "../actions/files.js";
import { go } from "../actions/navigation.js";
import { h } from "../base/dom.js";
import { say } from "../base/text.js";
import { outcomeOf } from "../derived/needs.js";
import { resultOf } from "../derived/screens.js";
import { downloads } from "./downloads.js";
import { earlierCard } from "./earlier.js";
import { button, fileButton, loadFailure, problemAt } from "./parts.js";
import { reportView } from "./report.js";

export function resultView(state) {
  const report = outcomeOf(state, "report").answer;
  const toolbar = h(
    "div",
    { id: "toolbar", class: "card toolbar", "data-field": "result", tabindex: -1 },
    h("div", { class: "row" }, waysOn(state)),
    report && downloads(state, report),
    problemAt(state, "result"),
    loadFailure(state, "report"),
  );
  return h(
    "section",
    { id: "view-result" },
    toolbar,
    state.screen !== "predictions" && earlierCard(state),

    report && reportView(state, report),
  );
}

function waysOn(state) {
  if (state.screen === "predictions") {
    return [
      button(say("back_to_rule"), () => go("use"), { id: "change" }),
      fileButton("batch-file", say("classify_another"), classifyFile),
    ];
  }
  const isAnalysis = state.screen === "result";
  const hasComparison = isAnalysis && resultOf(state, "compare");
  return [
    button(say("change"), () => go("data"), { id: "change" }),
    hasComparison && button(say("comparison"), () => go("comparison"), { id: "to-comparison" }),
    isAnalysis && button(say("use"), () => go("use"), { id: "use", class: "primary" }),
  ];
}
