// The card of step 4 that classifies a file of new samples.

import { classifyBatch } from "../actions/analyses.js";
import { classifyFile } from "../actions/files.js";
import { h } from "../base/dom.js";
import { filtered, isSet, picked, same } from "../base/records.js";
import { labelIn, listed, say, settings } from "../base/text.js";
import { READING } from "../derived/options.js";
import { batchValues } from "../derived/request.js";
import { settingTexts } from "../derived/wording.js";
import { batchOptionsSet } from "../state/results.js";
import { dispatch } from "../state/store.js";
import { readingFields } from "./fields.js";
import * as parts from "./parts.js";

// Carried to a file that is laid out in the usual way, these would leave no column to be found.
const LAYOUTS = ["transpose", "no_header", "delimiter"];

export function batchCard(state) {
  const { file } = state.kept.chain.batch;
  const values = batchValues(state);
  const set = (name, value) => dispatch(batchOptionsSet, { [name]: value });
  const fields = readingFields(state, {
    values,
    sheets: file?.sheets,
    set,
    type: set,
    prefix: "batch-",
  });
  const problem = parts.problemIn(state, "batch");
  const summary = [
    labelIn(settings.groups, "file"),
    " ",
    h("span", {}, settingTexts(values).join(" · ")),
  ];
  return h(
    "div",
    { class: "card" },
    h(
      "div",
      { class: "row", "data-field": "batch" },
      h("p", {}, say("batch")),
      file && parts.button(say("classify_file", file), classifyBatch, { id: "batch-run" }),
      parts.fileButton("batch-file", say("pick"), classifyFile),
      problem && parts.problemBox(problem, remedyButtons(problem)),
      carriedRemark(state, values),
    ),
    parts.fold(
      state,
      { id: "batch-reading", isWanted: problem },
      summary,
      h("div", { id: "batch-fields", class: "fields" }, fields),
    ),
  );
}

function remedyButtons({ remedies = [] }) {
  function take({ options }) {
    dispatch(batchOptionsSet, options);
    classifyBatch();
  }
  const isOfReading = ({ options }) =>
    isSet(Object.keys(options)) && Object.keys(options).every((name) => READING.includes(name));
  return parts.remedyButtons(remedies.filter(isOfReading), take);
}

/** Say that the file is to be read as the training file was, with a button to read it as usual. */
function carriedRemark(state, values) {
  const { choices, batch } = state.kept.chain;
  const carried = filtered(picked(values, LAYOUTS), (name, value) =>
    same(value, choices.values[name]),
  );
  const names = Object.keys(carried);
  if (!names.length) {
    return null;
  }
  function clear() {
    dispatch(batchOptionsSet, Object.fromEntries(names.map((name) => [name, null])));
    if (batch.file) {
      classifyBatch();
    }
  }
  const text = say("carried", { settings: listed(settingTexts(carried)) });
  return parts.remark(text, [parts.button(say("read_as_usual"), clear)], { id: "carried" });
}
