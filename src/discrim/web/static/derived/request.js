// What the server is asked for, given the choices.

import { picked } from "../base/records.js";
import { settings } from "../base/text.js";
import { isTyped, sheetOf } from "./grids.js";
import { READING, applying, givenOptions } from "./options.js";
import { presentRoles } from "./table.js";

// A file of new samples is likely to be written as the training file was, but not laid out so.
const ALIKE_IN_NEW_FILES = READING.filter(
  (name) => !["sheet", "header_row", "skip_rows"].includes(name),
);

/** Return the request that the form describes, for "analyze" or "compare". */
export function formRequest(state, kind) {
  const { source, choices } = state.kept.chain;
  const given = givenOptions(state);
  const names = applying(state, kind).filter((name) => !settings.roleOptions.includes(name));
  const { test, ...options } = picked(given, names);
  if (isTyped(state)) {
    return { kind, sheet: sheetOf(state), options };
  }

  const files = { data: source.key };
  if (test) {
    files.test = test.map(({ key }) => key);
  }
  if (given.split && choices.values["split="]) {
    options["split="] = choices.values["split="];
  }
  // With test rows, no validation means none within the training rows, which is the default.
  if (options.validate === "none" && (test || given.split)) {
    delete options.validate;
  }
  return { kind, files, options, roles: presentRoles(state) };
}

/** Return the body of the request for a preview. It reads the file as the analysis will. */
export function previewRequest(state) {
  const { options } = formRequest(state, "analyze");
  // All the roles go, since it is the preview that tells which of their columns are absent.
  const { roles } = state.kept.chain.choices;
  const previous = state.kept.chain.replacement?.previous;
  return { options: picked(options, settings.previewOptions), roles, previous };
}

/** Return the reading options for a file of new samples. */
export function batchValues(state) {
  const { batch, choices } = state.kept.chain;
  return picked(batch.values ?? picked(choices.values, ALIKE_IN_NEW_FILES), READING);
}
