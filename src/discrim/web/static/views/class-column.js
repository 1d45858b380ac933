// The one question of step 2 that must be answered: which column holds the classes.

import { h } from "../base/dom.js";
import { remembering } from "../base/records.js";
import { say, settings } from "../base/text.js";
import { columnWithRole, previewOf } from "../derived/table.js";
import { takeRemedy } from "./form-fields.js";
import { optionsOf, problemAt } from "./parts.js";
import { roleListProps } from "./table.js";

// A table may have 100,000 columns, so their list is described once for each preview.
const columnOptions = remembering((columns) =>
  optionsOf([["", say("choose")], ...columns.map(({ name }) => [name, name])]),
);

export function classField(state) {
  const { columns, classes, unlabelled } = previewOf(state);
  const chosen = columnWithRole(state, "class");
  const props = {
    id: "target",
    value: columns.some(({ name }) => name === chosen) ? chosen : "",
    "aria-describedby": "target-hint",
    "aria-invalid": state.problem?.place === "target" && "true",
    ...roleListProps((name) => [name ? [name] : [], "class"]),
  };
  const { label, hint } = settings.options.target;
  const counts = unlabelled ? [...classes, [say("unlabelled"), unlabelled]] : classes;
  const items = counts.map(([name, count]) => h("li", {}, h("b", {}, name), ` n = ${count}`));
  return h(
    "div",
    { id: "target-field", "data-field": "target" },
    h(
      "div",
      { class: "row" },
      h("label", { for: "target" }, label),
      h("select", props, columnOptions(columns)),
      h("ul", { id: "class-counts", class: "chips", "aria-live": "polite" }, items),
    ),
    h("small", { id: "target-hint" }, hint),
    problemAt(state, "target", takeRemedy),
  );
}
