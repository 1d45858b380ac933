// The user's earlier analyses of this file, to be compared with one another.

import { compareEarlierAnalyses } from "../actions/analyses.js";
import { h } from "../base/dom.js";
import { filtered, isSet, own, same } from "../base/records.js";
import { labelIn, listed, say, settings } from "../base/text.js";
import { isMethodsOwn } from "../derived/options.js";
import { methodIn, methodName } from "../derived/screens.js";
import { settingTexts } from "../derived/wording.js";
import { earlierAnalysisTicked } from "../state/results.js";
import { dispatch } from "../state/store.js";
import { button, checkBox, fold, problemAt } from "./parts.js";

// More roles than this are counted, and not listed.
const MOST_LISTED_ROLES = 4;

export function earlierCard(state) {
  const { earlier } = state.kept.chain;
  if (earlier.length < 2) {
    return null;
  }
  const requests = earlier.filter(({ isRow }) => !isRow).map(({ request }) => request);
  const items = earlier.map(({ request, order, ticked, isRow }) => {
    const box = checkBox(ticked, (isTicked) => dispatch(earlierAnalysisTicked, order, isTicked));
    const name = h("b", {}, methodName(methodIn(request)));
    const texts = isRow ? rowTexts(request) : differences(request, requests);
    const details = h("small", {}, listed(texts));
    return h("li", { key: order }, h("label", {}, box, " ", name, " ", details));
  });
  return fold(
    state,
    { id: "earlier", class: "card", "data-field": "earlier" },
    say("earlier", { count: earlier.length }),
    h("small", {}, say("earlier_hint")),
    h("ul", {}, items),
    button(say("earlier_compare"), compareEarlierAnalyses, { id: "compare-earlier" }),
    problemAt(state, "earlier"),
  );
}

/** Return the texts for a comparison's row, whose request spells out much that nobody chose. */
function rowTexts({ options }) {
  return [...settingTexts(filtered(options, isMethodsOwn)), say("from_comparison")];
}

/** Return a text for each of a request's options and roles that the others do not all share. */
function differences(request, requests) {
  const unshared = (part) =>
    filtered(request[part] ?? {}, (name, value) =>
      requests.some((other) => !same(own(other[part] ?? {}, name), value)),
    );
  const options = filtered(
    unshared("options"),
    (name, value) => name !== "method" && name in settings.options && isSet(value),
  );
  const roles = Object.entries(unshared("roles"));
  if (roles.length > MOST_LISTED_ROLES) {
    return [...settingTexts(options), say("roles_set", { count: roles.length })];
  }
  const roleText = ([name, role]) =>
    say("setting", { option: name, value: labelIn(settings.roles, role) });
  return [...settingTexts(options), ...roles.map(roleText)];
}
