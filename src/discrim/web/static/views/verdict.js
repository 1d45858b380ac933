// The answer for a typed sample: its class, how far to trust that, and where the sample lies.

import { h } from "../base/dom.js";
import { say } from "../base/text.js";
import { outcomeOf } from "../derived/needs.js";
import { headedRow, headingRow, remark } from "./parts.js";

// The classes come from the likeliest, so those past this many are of no interest.
const MOST_LISTED_CLASSES = 20;

export function verdictView(state) {
  const verdict = outcomeOf(state, "verdict").answer;
  if (!verdict) {
    return null;
  }
  const { predicted, warning, trust, others, remarks } = verdict;
  const words = h(
    "div",
    {},
    warning && h("p", { id: "warning", role: "alert" }, warning),
    h("h3", {}, predicted === null ? say("no_verdict") : say("verdict", { label: predicted })),
    trust && h("p", { id: "trust" }, trust),
    others && h("p", { id: "others" }, others),
    remarks.map((text) => remark(text)),
    classTable(verdict),
  );
  return [words, scorePlot(state)];
}

function classTable({ header, rows }) {
  const lines = rows.slice(0, MOST_LISTED_CLASSES).map(({ label, share, texts }) => {
    const [measure, ...others] = texts;
    const bar = share !== null && h("progress", { value: share, "aria-hidden": "true" });
    return headedRow(label, [h("span", { class: "row" }, bar, measure), ...others]);
  });
  return lines.length > 0 && h("table", {}, headingRow(header), lines);
}

function scorePlot(state) {
  const { answer: plot, problem } = outcomeOf(state, "plot");
  if (problem) {
    return remark(problem.error);
  }
  if (!plot?.svg) {
    return null;
  }
  const source = `data:image/svg+xml,${encodeURIComponent(plot.svg)}`;
  const image = h("img", { src: source, alt: plot.caption });
  return h(
    "figure",
    { id: "score-plot" },
    image,
    h("figcaption", {}, h("small", {}, plot.caption)),
  );
}
