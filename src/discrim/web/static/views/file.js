// The card of step 2 that shows the file: its preview, what is wrong with it, and how it is read.

import { replaceFile } from "../actions/files.js";
import { h } from "../base/dom.js";
import { picked } from "../base/records.js";
import { listed, say } from "../base/text.js";
import { outcomeOf } from "../derived/needs.js";
import { READING, valuesOf } from "../derived/options.js";
import { shownProblem } from "../derived/problems.js";
import { sourceName } from "../derived/screens.js";
import { isPredictor, previewOf, roleOf } from "../derived/table.js";
import { settingTexts } from "../derived/wording.js";
import { optionSet, optionTyped, rolesSet, typingEnded } from "../state/choices.js";
import { forgotten } from "../state/page.js";
import { droppedOptionsRestored, replacementDismissed } from "../state/sources.js";
import { dispatch } from "../state/store.js";
import { classField } from "./class-column.js";
import { readingFields } from "./fields.js";
import { takeRemedy } from "./form-fields.js";
import * as parts from "./parts.js";
import { tableView } from "./table.js";

// The others are marked in the table, and are listed as these are dealt with.
const MOST_LISTED_FAULTS = 3;
const LAYOUT_SHOWN = ["sheet", "encoding", "header_row", "skip_rows", "missing_values"];

export function fileCard(state) {
  const preview = previewOf(state);
  const name = sourceName(state.kept.chain.source);
  const size = preview && { rows: preview.rows, columns: preview.columns.length };
  const hasFailed = Boolean(outcomeOf(state, "preview").problem);
  const readAgain = () => dispatch(forgotten, "preview");
  const titleRow = h(
    "div",
    { class: "row" },
    h("h2", { id: "preview-title" }, size ? say("preview_title", { name, ...size }) : name),
    hasFailed && parts.button(say("read_again"), readAgain, { id: "read-again" }),
    parts.fileButton("replace-file", say("replace"), replaceFile),
  );
  return h(
    "div",
    { id: "file-card", class: "card" },
    titleRow,
    preview && classField(state),
    h("div", { "data-field": "preview" }, preview && tableView(state), findings(state)),
    readingFold(state, hasFailed),
  );
}

/** Return the table's faults, questions and notices, and any refusal that concerns it. */
function findings(state) {
  const { faults = [], questions = [], notices = [] } = previewOf(state) ?? {};
  // A remedy is worked out for one set of choices, so it waits while the preview catches up.
  const disabled = !outcomeOf(state, "preview").answer;
  const buttons = ({ remedies }) => parts.remedyButtons(remedies, takeRemedy, { disabled });

  // A refusal of what is listed already is not repeated, but points to it.
  const problem = parts.problemIn(state, "preview");
  const asked = problem?.questions?.length ? problem.questions : questions;
  const isAsking = asked === problem?.questions;
  const listedFaults = faults.slice(0, MOST_LISTED_FAULTS);
  const isRefused = (fault) => fault.error === problem?.error;
  const isNew = problem && !isAsking && !listedFaults.some(isRefused);

  const faultBoxes = listedFaults.map((each) =>
    parts.problemBox(each, buttons(each), isRefused(each)),
  );
  const questionBoxes = asked.map((each) =>
    parts.questionBox(each, takeRemedy, { isCurrent: isAsking, disabled }),
  );
  const noticeBoxes = notices.map((each) => parts.remark(each.text, buttons(each)));
  return [
    isNew && parts.problemAt(state, "preview", takeRemedy),
    isAsking && parts.problemBox({ error: say("answer_first") }, [], false),
    h("div", { id: "faults" }, faultBoxes),
    h("div", { id: "questions" }, questionBoxes),
    h("div", { id: "notices" }, replacementRemark(state), noticeBoxes),
  ];
}

/** Say what has become of the choices, now that another file has taken the first one's place. */
function replacementRemark(state) {
  const { replacement } = state.kept.chain;
  if (!replacement) {
    return null;
  }
  const { changes = [], columns = [] } = previewOf(state) ?? {};
  const sentences = [say("replaced"), ...changes];
  const buttons = [];

  const known = new Set(replacement.previous.map(([name]) => name));
  const added = columns.filter((each) => !known.has(each.name) && isPredictor(roleOf(state, each)));
  const isRelated = columns.some(({ name }) => known.has(name));
  if (added.length && isRelated) {
    const leaveOut = () =>
      dispatch(
        rolesSet,
        added.map(({ name }) => name),
        "unused",
      );
    buttons.push(parts.button(say("leave_new_out"), leaveOut));
  }
  if (replacement.mended.length) {
    sentences.push(say("mended_forgotten", { columns: listed(replacement.mended) }));
  }
  const dropped = settingTexts(replacement.dropped);
  if (dropped.length) {
    sentences.push(say("not_carried", { settings: listed(dropped) }));
    buttons.push(parts.button(say("carry_over"), () => dispatch(droppedOptionsRestored)));
  }
  const dismiss = () => dispatch(replacementDismissed);
  buttons.push(parts.button(say("dismiss"), dismiss, { class: "quiet" }));
  return parts.remark(sentences.join(say("between_sentences")), buttons, { id: "replaced" });
}

function readingFold(state, hasFailed) {
  const values = valuesOf(state);
  const layout = previewOf(state)?.layout ?? {};
  const found = LAYOUT_SHOWN.filter((name) => layout[name]);
  const setByHand = picked(
    values,
    READING.filter((name) => !found.includes(name)),
  );
  const texts = [
    ...found.map((name) => say(`layout_${name}`, { value: layout[name] })),
    ...settingTexts(setByHand),
  ];
  const fields = readingFields(state, {
    values,
    sheets: state.kept.chain.source.sheets,
    set: (name, value) => dispatch(optionSet, name, value),
    type: (name, text) => dispatch(optionTyped, name, text),
    takeRemedy,
  });
  const isWanted = hasFailed || READING.includes(shownProblem(state)?.place);
  return parts.fold(
    state,
    { id: "reading", isWanted, onkeydown: applyOnEnter },
    [say("reading"), " ", h("span", { id: "layout" }, texts.join(" · "))],
    h("div", { id: "reading-fields", class: "fields" }, fields),
  );
}

/** Enter in these fields has the file read again, and does not start the analysis. */
function applyOnEnter(event) {
  if (event.key === "Enter" && event.target.matches("input")) {
    event.preventDefault();
    dispatch(typingEnded);
  }
}
