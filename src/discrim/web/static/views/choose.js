// Step 2: the table or the typed means, the method, and the other options.

import { runForm } from "../actions/analyses.js";
import { h } from "../base/dom.js";
import { say, settings } from "../base/text.js";
import { isTyped } from "../derived/grids.js";
import { methodOf } from "../derived/options.js";
import { resultOf } from "../derived/screens.js";
import { previewOf } from "../derived/table.js";
import { optionSet, typingEnded } from "../state/choices.js";
import { dispatch, getState } from "../state/store.js";

import { fileCard } from "./file.js";
import { formFields, takeRemedy } from "./form-fields.js";
import { meansCard } from "./means.js";
import { IN_SIGHT, moreCard } from "./more.js";
import { button, fold, loadFailure, problemAt } from "./parts.js";

const FIRST_METHODS = ["linear", "fisher", "distance", "auto"];

export function chooseView(state) {
  const typed = isTyped(state);
  const form = h(
    "form",
    { id: "form", novalidate: true, onsubmit: submit, onfocusout: endTyping },
    h("h1", { tabindex: -1 }, say(typed ? "means_title" : "data_title")),
    typed ? [meansCard(state), loadFailure(state, "barred")] : fileCard(state),
    (typed || previewOf(state)) && choices(state),
  );
  return h("section", { id: "view-data" }, form);
}

function submit(event) {
  event.preventDefault();
  runForm("analyze");
}

function endTyping() {
  if (getState().typing) {
    dispatch(typingEnded);
  }
}

function choices(state) {
  const validation = formFields(state, IN_SIGHT);
  return h(
    "div",
    { id: "choices" },

    methodCard(state),
    validation.length > 0 && h("div", { id: "validation", class: "card fields" }, validation),
    moreCard(state),
    actions(state),
  );
}

function methodCard(state) {
  const offered = settings.options.method.choices.filter(
    ([method]) => !isTyped(state) || !settings.needRows.includes(method),
  );
  // Typed means allow so few methods that all are shown at once.
  const firstNames = isTyped(state) ? offered.map(([method]) => method) : FIRST_METHODS;
  const first = firstNames.map((name) => offered.find(([method]) => method === name));
  const others = offered.filter((each) => !first.includes(each));
  const tiles = (methods) =>
    h(
      "div",
      { class: "methods" },
      methods.map((each) => methodTile(state, each)),
    );

  const chosen = others.find(([method]) => method === methodOf(state));
  const summary = [
    say("other_methods"),
    " ",
    chosen ? h("span", { class: "chip" }, chosen[1]) : h("span", {}, say("other_methods_hint")),
  ];
  return h(
    "fieldset",
    { class: "card", "data-field": "method" },
    h("legend", {}, settings.options.method.label),
    tiles(first),
    others.length > 0 && fold(state, { id: "other-methods" }, summary, tiles(others)),
    problemAt(state, "method", takeRemedy),
  );
}

function methodTile(state, [method, name]) {
  const radio = h("input", {
    type: "radio",
    name: "method",
    value: method,
    checked: method === methodOf(state),
    onchange: () => dispatch(optionSet, "method", method),
  });
  return h(
    "label",
    { key: method },
    radio,
    h("b", {}, name),
    h("small", {}, say(`about_${method}`)),
  );
}

function actions(state) {
  const isOutdated = state.kept.chain.results.analyze && !resultOf(state, "analyze");
  return h(
    "div",
    { class: "actions", "data-field": "run" },
    h("button", { type: "submit", id: "analyze", class: "primary" }, say("analyze")),
    !isTyped(state) && button(say("compare"), () => runForm("compare"), { id: "compare" }),
    isOutdated && h("small", { id: "outdated" }, say("outdated")),
    problemAt(state, "run", takeRemedy),
  );
}
