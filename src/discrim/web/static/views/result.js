// Step 3: the report of an analysis or a comparison. A file's predictions are shown the same way.

import { openFullReport } from "../actions/analyses.js";
import { classifyFile } from "../actions/files.js";
import { go } from "../actions/navigation.js";
import { h } from "../base/dom.js";
import { remembering } from "../base/records.js";
import { say } from "../base/text.js";
import { outcomeOf } from "../derived/needs.js";
import { resultOf } from "../derived/screens.js";
import { remedyTaken } from "../state/choices.js";
import { dispatch } from "../state/store.js";
import { downloads } from "./downloads.js";
import { earlierCard } from "./earlier.js";
import { button, fileButton, loadFailure, problemAt, remark, remedyButtons } from "./parts.js";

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
    report && state.screen !== "predictions" && adviceBoxes(report),
    report &&
      h("div", { id: "report", class: "card", html: htmlOf(report), onclick: follow(report) }),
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

/** Return those of the report's notices that a button can obey, by changing the form. */
function adviceBoxes({ advice }) {
  function take(remedy) {
    dispatch(remedyTaken, remedy);
    go("data");
  }
  const boxes = advice.map(({ text, remedies }) => remark(text, remedyButtons(remedies, take)));
  return h("div", { id: "advice" }, boxes);
}

/** Return the report's markup, with a button for each of a comparison's full reports. */
const htmlOf = remembering(({ html, reports }) => {
  if (!reports.length) {
    return html;
  }
  const { body } = new DOMParser().parseFromString(html, "text/html");
  // The choice of sections may have left the table out.
  const table = body.querySelector("table[data-key=comparison]");
  for (const row of table?.rows ?? []) {
    row.insertCell(1);
  }
  reports.forEach(({ row, name, recommended }, index) => {
    const inRow = reportButton(index, say("full_report"));
    inRow.setAttribute("aria-description", name);
    table?.tBodies[0].rows[row].cells[1].append(inRow);
    if (recommended) {
      const beside = reportButton(index, say("recommended_report"));
      Object.assign(beside, { id: "recommended", className: "primary" });
      (body.querySelector(".lead") ?? body.querySelector("h2")).after(beside);
    }
  });
  return body.innerHTML;
});

function reportButton(index, text) {
  const element = document.createElement("button");
  element.type = "button";
  element.textContent = text;
  element.dataset.report = index;
  return element;
}

/** Return the listener for clicks within a report. */
function follow({ reports }) {
  return (event) => {
    const index = event.target.dataset.report;
    const link = event.target.closest("a[href^='#']");
    if (index) {
      openFullReport(reports[index].request);
    } else if (link) {
      // The address's hash names the screen, so the report scrolls without changing it.
      event.preventDefault();
      const section = document.getElementById(link.hash.slice(1));
      section.closest("details")?.setAttribute("open", "");
      section.tabIndex = -1;
      section.focus({ preventScroll: true });
      section.scrollIntoView();
    }
  };
}
