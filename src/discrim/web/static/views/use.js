// Step 4: classifying a typed sample or a file of them, and taking the rule away.

import { h } from "../base/dom.js";
import { say } from "../base/text.js";
import { outcomeOf, sampleValue } from "../derived/needs.js";
import { ruleOf } from "../derived/screens.js";
import { sampleSubmitted, sampleTyped } from "../state/results.js";
import { dispatch } from "../state/store.js";
import { batchCard } from "./batch.js";
import { downloads } from "./downloads.js";
import { fold, list, loadFailure, problemAt, problemIn, textBox } from "./parts.js";
import { verdictView } from "./verdict.js";

export function useView(state) {
  const model = outcomeOf(state, "model").answer;
  const cards = model && [sampleForm(state, model), batchCard(state), ruleCard(state, model)];
  return h(
    "section",
    { id: "view-use" },
    h("h1", { tabindex: -1 }, say("use_title")),
    h("p", { id: "model-about", class: "intro" }, model?.about),
    model?.details && fold(state, { id: "how-made" }, say("how_made"), h("p", {}, model.details)),
    loadFailure(state, "model"),
    cards && h("div", { id: "rule" }, cards),
  );
}

function sampleForm(state, { inputs }) {
  function onsubmit(event) {
    event.preventDefault();
    dispatch(sampleSubmitted);
  }
  const fields = inputs.map((input, index) => sampleField(state, input, `sample-${index}`));
  return h(
    "form",
    { id: "sample", class: "card", "data-field": "sample", novalidate: true, onsubmit },
    h("h2", {}, say("sample")),
    h("small", {}, say("sample_hint")),
    h("div", { id: "sample-fields", class: "fields compact" }, fields),
    h("button", { type: "submit", class: "primary" }, say("classify")),
    problemAt(state, "sample"),
    h("div", { id: "verdict", "aria-live": "polite" }, verdictView(state)),
  );
}

// The controls have no names, since a form takes each control's name for a property of its own.
function sampleField(state, input, id) {
  const { name, levels, mean } = input;
  const place = `column:${name}`;
  const value = sampleValue(state, input);
  const set = (text) => dispatch(sampleTyped, name, text);
  const props = { id, "aria-invalid": problemIn(state, place) && "true" };
  const control = levels
    ? list(
        ["", ...levels].map((level) => [level, level]),
        value,
        set,
        props,
      )
    : textBox(value, set, { ...props, placeholder: mean && say("mean", { value: mean }) });
  const label = h("label", { for: id }, name);
  return h("div", { class: "field", "data-field": place }, label, control, problemAt(state, place));
}

function ruleCard(state, model) {
  // A rule that was made here can also be saved, to be opened another day.
  const products = ruleOf(state).order ? [...model.products, "model"] : model.products;
  if (!products.length) {
    return null;
  }
  return h(
    "div",
    { id: "take-away", class: "card" },
    h("h2", {}, say("take_away")),
    model.products.includes("calculator") && h("p", {}, say("calculator_about")),
    downloads(state, { products, sql: model.sql }, ["rule"]),
  );
}
