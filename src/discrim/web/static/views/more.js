// The card of step 2 that holds the other options, in folded parts that list what is set in them.

import { h } from "../base/dom.js";
import { filtered, picked } from "../base/records.js";
import { listed, say, settings } from "../base/text.js";
import { strandedCells } from "../derived/classes.js";
import { isTyped } from "../derived/grids.js";
import { READING, applying, givenOptions, inGroup, shownOptions } from "../derived/options.js";
import { shownProblem } from "../derived/problems.js";
import { settingTexts } from "../derived/wording.js";
import { cellsCleared } from "../state/choices.js";
import { INITIAL_VALUES } from "../state/shape.js";
import { dispatch } from "../state/store.js";
import { formFields } from "./form-fields.js";
import { button, chips, fold, remark } from "./parts.js";

/** The options whose fields are always in sight. */
export const IN_SIGHT = ["validate", "train_share", "folds", "repeats"];

// These come first, since they are what most users open the card for.
const PRIORS_AND_COSTS = ["priors", "costs", "positive", "cutoff"];
const NOT_HERE = [
  ...["method", "parameters", "scheduler"],
  ...settings.roleOptions.filter((name) => name !== "split"),
  ...READING,
  ...IN_SIGHT,
];

// These are seldom wanted, and come last in their parts.
const SELDOM = ["unsigned", "label_case", "independent_rows"];

function namesIn(group) {
  const names = inGroup(group).filter((name) => ![...NOT_HERE, ...PRIORS_AND_COSTS].includes(name));
  return names.toSorted((one, other) => SELDOM.includes(one) - SELDOM.includes(other));
}

const PARTS = [
  { group: "priors", title: say("part_priors"), names: PRIORS_AND_COSTS },
  ...settings.groups.map(([group, title]) => ({
    group,
    title: settings.texts[`part_${group}`] ?? title,
    names: namesIn(group),
  })),
];
const NAMES = PARTS.flatMap(({ names }) => names);

export function moreCard(state) {
  const inUse = picked(givenOptions(state), applying(state, "analyze"));
  const summary = [
    h("b", {}, say(isTyped(state) ? "more_typed" : "more")),
    chips(settingTexts(picked(inUse, NAMES)), { id: "more-set" }),
  ];
  const isWanted = NAMES.includes(shownProblem(state)?.place);
  const parts = PARTS.map((each) => part(state, each));
  return [fold(state, { id: "more", class: "card", isWanted }, summary, parts), setAside(state)];
}

function part(state, { group, title, names }) {
  const fields = formFields(state, names);
  if (!fields.length) {
    return null;
  }
  const id = `more-${group}`;
  const shown = fields.map(({ props }) => props.key);
  const labels = shown.map((name) => settings.options[name].label).filter((each) => each !== title);
  const isFirstSight = group === "priors" && state.kept.unfolded[id] === undefined;
  const isWanted = isFirstSight || names.includes(shownProblem(state)?.place);
  const summary = [title, " ", h("span", { class: "contents" }, listed(labels))];
  return fold(
    state,
    { id, class: "part", isWanted },
    summary,
    h("div", { class: "fields" }, fields),
  );
}

/** Say which of the things that were typed have no field just now, and so are not used. */
function setAside(state) {
  const shown = [...shownOptions(state), ...settings.roleOptions];
  const unused = filtered(
    givenOptions(state),
    (name, value) => !shown.includes(name) && value !== INITIAL_VALUES[name],
  );
  const texts = settingTexts(unused);
  const stranded = strandedCells(state);
  const cells = stranded.map(({ cell }) => cell);
  const cellTexts = stranded.map(({ cell, text }) => `${JSON.parse(cell).join(" → ")} = ${text}`);
  const clear = button(say("clear"), () => dispatch(cellsCleared, cells));
  return h(
    "div",
    { id: "set-aside" },
    texts.length > 0 && remark(say("set_aside", { settings: listed(texts) })),
    cells.length > 0 && remark(say("stranded", { cells: listed(cellTexts) }), [clear]),
  );
}
