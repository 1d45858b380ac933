// Options and their values, in words.

import { labelIn, listed, say, settings } from "../base/text.js";

/** Return the [value, label] pairs that an option's list offers. */
export function choicesOf(option) {
  if (option.kind === "priors") {
    return ["proportional", "equal", "given"].map((each) => [each, say(`priors_${each}`)]);
  }
  return option.choices;
}

/** Return an option with its value as a request holds it, such as "Validation: Holdout". */
export function settingText(name, value) {
  const option = settings.options[name];
  if (value === true) {
    return option.label;
  }
  const labels = [...choicesOf(option), ...option.words];
  const texts = [value].flat().flatMap((each) => {
    if (option.kind === "file") {
      return each.name;
    }
    return typeof each === "object" ? gridTexts(each) : labelIn(labels, each);
  });
  return say("setting", { option: option.label, value: listed(texts) });
}

/** Return a text for each cell of a grid of priors or costs. */
function gridTexts(grid) {
  return Object.entries(grid).flatMap(([label, inner]) => {
    if (typeof inner !== "object") {
      return `${label} = ${inner}`;
    }
    return gridTexts(inner).map((text) => `${label} → ${text}`);
  });
}

/** Return a text for each of the options. */
export function settingTexts(options) {
  return Object.entries(options).map(([name, value]) => settingText(name, value));
}
