// Transitions that open, replace and read a source: a table, typed means or a model.

import { filtered, keyOf, own, picked, same } from "../base/records.js";
import { ofKind } from "../derived/options.js";
import { previewOf, roleOf } from "../derived/table.js";
import { gridsOpened } from "./grids.js";
import { loaded, messagesCleared, screenChosen } from "./page.js";
import { newChain } from "./shape.js";

// These say how one file is written, and would misread a file that is written otherwise.
const OF_ONE_FILE = ["header_row", "skip_rows", "delimiter", "encoding"];

export function pasteTyped(state, text) {
  state.kept.paste = text;
  messagesCleared(state);
}

/** Begin a chain. An example comes with its class column, and a sheet of means with its grids. */
export function sourceOpened(state, { target, grids, ...source }) {
  const chain = newChain(source);
  if (target) {
    chain.choices.roles = { [target]: "class" };
  }
  takeUp(state, chain);
  if (grids) {
    gridsOpened(state, grids);
  }
}

/** Go to the grids for typed means, as they were left. */
export function typedMeansChosen(state) {
  if (state.kept.chain?.source.kind === "parameters") {
    screenChosen(state, "data");
  } else {
    takeUp(state, state.kept.typed ?? newChain({ kind: "parameters" }));
  }
}

export function closedChainReopened(state) {
  takeUp(state, state.kept.closed);
}

export function closedChainDismissed(state) {
  state.kept.closed = null;
}

/** Make a chain the present one. The one that it displaces is put by, if it holds any work. */
function takeUp(state, chain) {
  const { kept } = state;
  const displaced = kept.chain;
  if (displaced?.source.kind === "parameters") {
    kept.typed = displaced;
  }
  if (displaced && holdsWork(displaced)) {
    kept.closed = displaced;
  } else if (same(kept.closed, chain)) {
    kept.closed = null;
  }
  // It is copied since it may also be one of those put by, which are not to change with it.
  kept.chain = structuredClone(chain);
  kept.unfolded = {};
  state.loaded = {};
  screenChosen(state, chain.source.kind === "model" ? "use" : "data");
}

/** Return whether anything more than a class column has been chosen, typed or made. */
function holdsWork(chain) {
  const untouched = newChain(chain.source);
  const roles = filtered(chain.choices.roles, (_, role) => role !== "class");
  return (
    !same({ ...chain.choices, roles }, untouched.choices) ||
    !same(chain.results, untouched.results) ||
    !same(chain.sample, untouched.sample)
  );
}

/**
 * Put another table in the present one's place.
 *
 * The choices go by the names of columns and classes, so they fit the new table as they are. The
 * few that do not are recorded in the chain's `replacement`, for the screen to tell of. Results
 * belong to the former table, which is put by with them.
 */
export function tableReplaced(state, source) {
  const { chain } = state.kept;
  const { choices } = chain;
  if (Object.keys(chain.results).length) {
    state.kept.closed = structuredClone(chain);
  }
  const columns = previewOf(state)?.columns;
  const previous = columns?.map((column) => [column.name, roleOf(state, column)]);

  const dropped = picked(choices.values, OF_ONE_FILE);
  if (choices.values.sheet && !source.sheets.includes(choices.values.sheet)) {
    dropped.sheet = choices.values.sheet;
  }
  choices.values = filtered(choices.values, (name) => !(name in dropped));
  const mended = choices.mended.filter((name) => own(choices.roles, name) === "category");
  choices.roles = filtered(choices.roles, (name) => !mended.includes(name));
  choices.mended = [];

  // A file that could not be read has no columns, so the one before it is still the measure.
  chain.replacement = { previous: previous ?? chain.replacement?.previous ?? [], dropped, mended };
  chain.source = source;
  chain.results = {};
  chain.earlier = [];
  state.loaded = {};
  screenChosen(state, "data");
}

export function droppedOptionsRestored(state) {
  const { choices, replacement } = state.kept.chain;
  Object.assign(choices.values, picked(replacement.dropped, OF_ONE_FILE));
  replacement.dropped = {};
}

export function replacementDismissed(state) {
  state.kept.chain.replacement = null;
}

/** Record a preview, or the failure to make one. */
export function tableRead(state, outcome) {
  const { chain } = state.kept;
  const before = previewOf(state);
  const after = outcome.answer;
  loaded(state, "preview", outcome);
  if (!after) {
    return;
  }
  const classes = after.classes.map(([label]) => label);
  chain.outline = { classes, barred: after.barred, absent: after.absent };
  // Of a column that has been given a role, the server's own view is known only from before.
  const isDoubted = ({ name, kind, role, given }) =>
    kind === "number" && (given ? chain.doubted.includes(name) : role !== "measurement");
  chain.doubted = after.columns.filter(isDoubted).map(({ name }) => name);
  if (before && shapeOf(before) === shapeOf(after)) {
    followColumns(chain.choices, before.columns, after.columns);
  }
}

function shapeOf({ layout, columns }) {
  return keyOf(layout.sheet, layout.transpose, columns.length);
}

/** Another header row or encoding renames the same columns, so the choices follow them by place. */
function followColumns(choices, before, after) {
  const renamed = new Map(before.map(({ name }, index) => [name, after[index].name]));
  for (const { name } of after) {
    renamed.delete(name);
  }
  const follow = (name) => renamed.get(name) ?? name;
  const roles = Object.entries(choices.roles).map(([name, role]) => [follow(name), role]);
  choices.roles = Object.fromEntries(roles);
  for (const [option, names] of Object.entries(picked(choices.values, ofKind("columns")))) {
    choices.values[option] = [names].flat().map(follow);
  }
}

/** Record what cannot work with the number of typed classes, which have no preview to say so. */
export function barredRead(state, outcome) {
  loaded(state, "barred", outcome);
  state.kept.chain.outline.barred = outcome.answer?.barred ?? [];
}
