// Step 1: the ways to give data.

import { openExample, openFile, usePastedCells } from "../actions/files.js";
import { h } from "../base/dom.js";
import { say, settings } from "../base/text.js";
import { pasteTyped, typedMeansChosen } from "../state/sources.js";
import { dispatch } from "../state/store.js";
import { button, fileButton, problemAt } from "./parts.js";

// These have a twin with Chinese headers, whose name ends in _zh.
const TWINNED = ["wine", "rock_grades", "liver", "metabolites", "oil_spectra"];
const EXAMPLES = [...TWINNED, "iris", "sonar", "drought", "ten_points"];
const MEGABYTE = 2 ** 20;

export function startView(state) {
  return h(
    "section",
    { id: "view-start" },
    h("h1", { tabindex: -1 }, say("start_title")),
    h("p", { class: "intro" }, say("start_intro")),
    fileCard(state),
    h("div", { class: "pair" }, pasteCard(state), examplesCard(state)),
    h("div", { class: "pair" }, meansCard(), modelCard(state)),
  );
}

function fileCard(state) {
  return h(
    "div",
    { id: "drop", class: state.dragging ? "card drop over" : "card drop", "data-field": "file" },
    h("p", { class: "large" }, say("drop")),
    fileButton("file", say("pick"), (file) => openFile(file, "file"), "button primary"),
    h("small", {}, say("formats", { most: settings.mostBytes / MEGABYTE })),
    problemAt(state, "file"),
  );
}

function pasteCard(state) {
  const box = h("textarea", {
    id: "paste",
    rows: 5,
    placeholder: say("paste_hint"),
    value: state.kept.paste,
    oninput: ({ target }) => dispatch(pasteTyped, target.value),
  });
  function clear() {
    dispatch(pasteTyped, "");
    document.getElementById("paste").focus();
  }
  return h(
    "div",
    { class: "card", "data-field": "paste" },
    h("h2", {}, h("label", { for: "paste" }, say("paste"))),
    box,
    h(
      "div",
      { class: "row" },
      button(say("paste_use"), usePastedCells, { id: "use-paste" }),
      button(say("clear"), clear, { id: "clear-paste", class: "quiet" }),
    ),
    problemAt(state, "paste"),
  );
}

function exampleButton(name) {
  const file = settings.lang === "zh" && TWINNED.includes(name) ? `${name}_zh` : name;
  return button(say(`example_${name}`), () => openExample(file), { "data-example": file });
}

function examplesCard(state) {
  return h(
    "div",
    { class: "card", "data-field": "example" },
    h("h2", {}, say("examples")),
    h("div", { class: "examples" }, EXAMPLES.map(exampleButton)),
    problemAt(state, "example"),
  );
}

function meansCard() {
  return h(
    "div",
    { class: "card row" },
    h("p", {}, say("have_means")),
    button(say("type_means"), () => dispatch(typedMeansChosen), { id: "type-means" }),
  );
}

function modelCard(state) {
  return h(
    "div",
    { class: "card row", "data-field": "model" },
    h("p", {}, say("have_model")),
    fileButton("model-file", say("open_model"), (file) => openFile(file, "model")),
    problemAt(state, "model"),
  );
}
