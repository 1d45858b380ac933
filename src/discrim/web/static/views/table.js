// The preview of the table, with each column's role under its name.

import { h } from "../base/dom.js";
import { keyOf } from "../base/records.js";
import { listed, say, settings } from "../base/text.js";
import { isPredictor, previewOf, roleOf } from "../derived/table.js";
import { roleTried, rolesSet, searchTyped, trialEnded } from "../state/choices.js";
import { dispatch, getState } from "../state/store.js";
import { button, optionsOf, problemIn, textBox } from "./parts.js";

// With more columns than this, they no longer fit a laptop's screen, and can be searched.
const MOST_UNSEARCHED_COLUMNS = 8;
// More lists than this would make typing slow. The other columns are reached by the search.
const MOST_DRAWN_COLUMNS = 100;
// The columns that are left out are named above the table, up to this many.
const MOST_NAMED_COLUMNS = 6;

/**
 * Return the props of a list whose choice sets a role.
 *
 * `choiceOf(value)` returns the columns and their role. See `roleTried` for why the focus matters.
 */
export function roleListProps(choiceOf) {
  function onchange({ target }) {
    const transition = target === document.activeElement ? roleTried : rolesSet;
    dispatch(transition, ...choiceOf(target.value));
  }
  function endTrial() {
    if (getState().rolesBeforeTrial) {
      dispatch(trialEnded);
    }
  }
  return { onchange, onblur: endTrial, onpointerdown: endTrial };
}

export function tableView(state) {
  const preview = previewOf(state);
  const isWide = preview.columns.length > MOST_UNSEARCHED_COLUMNS;
  const search = isWide ? state.kept.chain.search.trim().toLowerCase() : "";
  const found = preview.columns
    .map((column, index) => ({ ...column, index, role: roleOf(state, column) }))
    .filter(({ name }) => name.toLowerCase().includes(search));
  const drawn = found.slice(0, MOST_DRAWN_COLUMNS);

  const table = h(
    "table",
    { id: "preview" },
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        h("td"),
        drawn.map((column) => heading(state, column)),
      ),
    ),
    h("tbody", {}, bodyRows(preview, drawn)),
  );
  const region = {
    class: "scroll",
    tabindex: 0,
    role: "group",
    "aria-labelledby": "preview-title",
  };
  const counts = { drawn: drawn.length, found: found.length };
  return h(
    "div",
    { id: "table" },
    h(
      "div",
      { class: "row table-tools" },
      predictorCount(state),
      isWide && searchTools(state, found),
    ),
    found.length > 0 ? h("div", region, table) : h("p", {}, say("no_column_found")),
    drawn.length < found.length && h("small", {}, say("columns_drawn", counts)),
  );
}

function predictorCount(state) {
  const { columns } = previewOf(state);
  const roles = columns.map((column) => roleOf(state, column));
  const leftOut = columns.filter((_, index) => ["unused", "identifier"].includes(roles[index]));
  const names = leftOut.slice(0, MOST_NAMED_COLUMNS).map(({ name }) => name);
  if (leftOut.length > names.length) {
    names.push("…");
  }
  const count = roles.filter(isPredictor).length;
  const total = roles.filter((role) => role !== "class").length;
  return h(
    "p",
    {},
    h("b", {}, settings.options.predictors.label),
    " ",
    h("span", { id: "predictor-count", "aria-live": "polite" }, say("ticked", { count, total })),
    names.length > 0 &&
      h("span", { id: "left-out" }, " · ", say("left_out", { columns: listed(names) })),
    h("small", {}, say("roles_hint")),
  );
}

/** Return the search, and buttons that set the role of all the columns that it has found. */
function searchTools(state, found) {
  const box = textBox(state.kept.chain.search, (text) => dispatch(searchTyped, text), {
    id: "predictor-filter",
    type: "search",
    placeholder: say("filter"),
    "aria-label": say("filter"),
    onkeydown: preventSubmit,
  });
  function setAll(id, role, wanted) {
    const names = found.filter(wanted).map(({ name }) => name);
    return button(say(`set_${role}`), () => dispatch(rolesSet, names, role), {
      id,
      class: "quiet",
    });
  }
  const mayBeMeasurement = ({ role, kind }) =>
    ["unused", "category"].includes(role) && kind === "number";
  const mayBeCategory = ({ role, roles }) =>
    ["unused", "measurement"].includes(role) && roles.includes("category");
  return h(
    "div",
    { class: "row search", role: "group", "aria-labelledby": "set-many" },
    box,
    h("span", { id: "set-many" }, say("set_many", { count: found.length })),
    setAll("tick-all", "measurement", mayBeMeasurement),
    setAll("tick-categories", "category", mayBeCategory),
    setAll("tick-none", "unused", ({ role }) => isPredictor(role)),
  );
}

function preventSubmit(event) {
  if (event.key === "Enter") {
    event.preventDefault();
  }
}

function heading(state, column) {
  const { name, role, reason, missing } = column;
  const offered = settings.roles.filter(([each]) => each === role || column.roles.includes(each));
  const isAtFault = problemIn(state, "preview")?.column === name && state.problem?.field;
  const props = {
    value: role,
    "aria-label": say("role_of", { name }),
    "aria-invalid": isAtFault && "true",
    ...roleListProps((chosen) => [[name], chosen]),
  };

  const isInQuestion = previewOf(state).questions.some(({ columns }) => columns.includes(name));
  // Why a column is a measurement goes without saying, and so does what the user has set.
  const notes = [];
  if (!column.given && role !== "measurement" && !isInQuestion) {
    notes.push(reason);
  }
  if (missing) {
    notes.push(say("missing", { count: missing }));
  }

  return h(
    "th",
    { key: name, scope: "col", "data-role": role },
    h("span", { class: "name" }, name),
    h("select", props, optionsOf(offered)),
    isInQuestion && h("small", { class: "doubt" }, say("in_question")),
    h("small", {}, notes.join(" · ")),
  );
}

function bodyRows({ cells, faults }, columns) {
  const faulty = new Set(
    faults.flatMap(({ column, rows }) => rows.map((row) => keyOf(row, column))),
  );
  return cells.map(([row, texts], position) => {
    const isApart = position > 0 && row > cells[position - 1][0] + 1;
    const data = columns.map(({ name, index, role }) => {
      const props = { "data-role": role, class: faulty.has(keyOf(row, name)) && "faulty" };
      return h("td", props, texts[index]);
    });
    return h("tr", { class: isApart && "apart" }, h("th", { scope: "row" }, row), data);
  });
}
