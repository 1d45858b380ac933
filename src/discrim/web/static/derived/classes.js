// The classes, and the priors and costs that have been typed for them.

import { keyOf } from "../base/records.js";
import { classNames, isTyped } from "./grids.js";

// With more classes, a grid of costs is too large, and they are typed as a list.
const MOST_GRID_CLASSES = 15;

/**
 * Return each class's `label`, and the `key` under which its choices are kept.
 *
 * A table's class is known by its label, which outlasts a change of file. A typed class is known by
 * its row, which outlasts a change of name.
 */
export function classesOf(state) {
  if (isTyped(state)) {
    return classNames(state).map((label, row) => ({ key: `#${row + 1}`, label }));
  }
  return state.kept.chain.outline.classes.map((label) => ({ key: label, label }));
}

/** Return whether the costs are typed in a grid. A list stays for as long as it holds anything. */
export function hasCostGrid(state) {
  return classesOf(state).length <= MOST_GRID_CLASSES && !state.kept.chain.choices.values.costs;
}

export function priorText(state, key, classes) {
  return state.kept.chain.choices.priors[keyOf(key)] ?? `1/${classes.length}`;
}

export function costText(state, actual, given) {
  return state.kept.chain.choices.costs[keyOf(actual, given)] ?? "1";
}

/** Return the typed priors as a request holds them: by label. */
export function typedPriors(state) {
  const classes = classesOf(state);
  return Object.fromEntries(
    classes.map(({ key, label }) => [label, priorText(state, key, classes)]),
  );
}

/** Return the costs that are not 1 as a request holds them, or null if there are none. */
export function typedCosts(state) {
  const classes = classesOf(state);
  if (!hasCostGrid(state)) {
    const list = state.kept.chain.choices.values.costs ?? "";
    return list.split(/[;；]/).filter((each) => each.trim());
  }
  const rows = [];
  for (const actual of classes) {
    const costs = classes.map(({ key, label }) => [label, costText(state, actual.key, key)]);
    const unusual = costs.filter(([, text]) => text.trim() !== "1");
    if (unusual.length) {
      rows.push([actual.label, Object.fromEntries(unusual)]);
    }
  }
  return rows.length ? Object.fromEntries(rows) : null;
}

/** Return each `cell` of the priors and costs that is no longer drawn, with its typed `text`. */
export function strandedCells(state) {
  const { priors, costs, values } = state.kept.chain.choices;
  const present = new Set(classesOf(state).map(({ key }) => key));
  const lacksClass = (cell) => JSON.parse(cell).some((key) => !present.has(key));
  const priorCells = values.priors === "given" ? Object.keys(priors) : [];
  const costCells = Object.keys(costs).filter((cell) => costs[cell].trim() !== "1");
  const lostCosts = hasCostGrid(state) ? costCells.filter(lacksClass) : costCells;
  return [
    ...priorCells.filter(lacksClass).map((cell) => ({ cell, text: priors[cell] })),
    ...lostCosts.map((cell) => ({ cell, text: costs[cell] })),
  ];
}
