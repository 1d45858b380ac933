// The buttons that download what a result or a model can give.

import { download } from "../actions/analyses.js";
import { h } from "../base/dom.js";
import { say } from "../base/text.js";
import { sqlOptionSet } from "../state/results.js";
import { dispatch } from "../state/store.js";
import { button, fold, list, problemAt, remark, textBox } from "./parts.js";

// The products, in their order, by what they hold.
const GROUPS = {
  report: ["docx", "xlsx", "html", "json"],
  predictions: ["predictions_xlsx", "predictions_csv"],
  rule: ["calculator", "model", "sql", "onnx", "parameters"],
};

/** Return a button for each of the `products` that the server offers, and the options of `sql`. */
export function downloads(state, { products, sql }, groups = Object.keys(GROUPS)) {
  const chosen = sql && sqlOptions(state, sql);
  function productButton(product) {
    const start = () => download(product, product === "sql" ? chosen : {});
    return button(say(`product_${product}`), start, { "data-product": product });
  }
  const rows = groups.map((group) => {
    const offered = GROUPS[group].filter((product) => products.includes(product));
    return offered.length > 0 && h("div", { class: "row" }, offered.map(productButton));
  });
  return h(
    "div",
    {
      class: "downloads",
      role: "group",
      "aria-labelledby": "download-title",
      "data-field": "download",
    },
    h("div", { class: "row groups" }, h("b", { id: "download-title" }, say("download")), rows),
    products.includes("sql") && sql && sqlFold(state, sql, chosen),
    state.remarks.map((text) => remark(text)),
    problemAt(state, "download"),
  );
}

function sqlOptions(state, offered) {
  const { table = offered.table, keep = offered.keep } = state.kept.chain.sql;
  return { table, keep: keep.filter((name) => offered.columns.includes(name)) };
}

function sqlFold(state, { columns }, { table, keep }) {
  const setter = (name) => (value) => dispatch(sqlOptionSet, name, value);
  const field = (id, label, control, hint) =>
    h("div", { class: "field" }, h("label", { for: id }, label), control, h("small", {}, hint));
  const tableBox = textBox(table, setter("table"), { id: "sql-table" });
  const pairs = columns.map((name) => [name, name]);
  const keepList = list(pairs, keep, setter("keep"), { id: "sql-keep", multiple: true, size: 4 });
  const fields = h(
    "div",
    { class: "fields" },
    field("sql-table", say("sql_table"), tableBox, say("sql_table_hint")),
    columns.length > 0 && field("sql-keep", say("sql_keep"), keepList, say("sql_keep_hint")),
  );
  return fold(state, { id: "sql-options" }, say("sql_options"), fields);
}
