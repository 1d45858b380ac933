// The two forms, and what they show.

// Nobody types a spectrum, so a form with more fields is built only if someone opens it.
const MOST_FIELDS_SHOWN = 60;
// A browser is slow to lay out a larger table. The copied results have every row.
const MOST_ROWS_SHOWN = 500;
const MOST_MEASURES_SHOWN = 5000;
const MOST_PROBLEMS_SHOWN = 3;
const MOST_OTHER_COLUMNS_SHOWN = 2; // Enough to tell which sample a row is.
// Single precision holds so many digits, so a range shows none of its rounding.
const RANGE_DIGITS = 7;
const DISTANCE_DIGITS = 5;
const MEAN_DIGITS = 4;

const byId = (id) => document.getElementById(id);

/** Return a new element. A child that is a string becomes text, and never markup. */
function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    made.setAttribute(name, value);
  }
  made.append(...children);
  return made;
}

function paragraph(text, kind = "") {
  return element("p", { class: kind }, text);
}

function tableOf(headings, rows) {
  const header = headings.map((heading) => element("th", { scope: "col" }, heading));
  const head = element("thead", {}, element("tr", {}, ...header));
  return element("table", {}, head, element("tbody", {}, ...rows));
}

function tableRow(cells, kind = "") {
  return element("tr", { class: kind }, ...cells.map((cell) => element("td", {}, cell)));
}

function show(id, ...children) {
  byId(id).textContent = "";
  byId(id).append(...children);
}

/** Show what `work` returns in the element with this id, or `refuse` the problem that it throws. */
function showOutcome(id, work, refuse) {
  try {
    show(id, ...work());
  } catch (error) {
    if (!(error instanceof Problem)) {
      throw error;
    }
    show(id, ...refuse([error]));
  }
  byId(id).scrollIntoView({ block: "nearest" });
}

function problemParagraphs(problems) {
  return problems.map((problem) => paragraph(problem.message, "problem"));
}

function measureText(value) {
  if (value === null) {
    return "";
  }
  return MODEL.measure === "posterior" ? percent(value) : rounded(value, DISTANCE_DIGITS);
}

// One sample.

function buildFields() {
  if (!byId("fields").hasChildNodes()) {
    MODEL.fields.forEach((field, index) => byId("fields").append(fieldBox(field, index)));
  }
}

function fieldBox(field, index) {
  const id = `field-${index}`;
  const label = element("label", { for: id }, field.name);
  if (field.levels) {
    const options = ["", ...field.levels].map((level) => new Option(level, level));
    return element("div", {}, label, element("select", { id }, ...options));
  }
  const hint = element("small", { id: `${id}-hint` }, hintFor(field));
  // A phone's keypad for numbers may have no minus sign, so the field is one of plain text.
  const input = element("input", { id, spellcheck: "false", "aria-describedby": hint.id });
  return element("div", {}, label, input, hint);
}

function hintFor({ range, mean }) {
  if (range) {
    const [least, greatest] = range.map((value) => rounded(value, RANGE_DIGITS));
    return say("range", { least, greatest });
  }
  return mean === null ? "" : say("mean", { mean: rounded(mean, MEAN_DIGITS) });
}

function classifySample() {
  const typed = MODEL.fields.map((field, index) => {
    const { value } = byId(`field-${index}`);
    // A Chinese keyboard types 。 for the decimal point.
    return field.levels ? value : value.replace(/。/g, ".");
  });
  if (isBlank(typed)) {
    throw new Problem(say("nothing_typed"));
  }
  const [reading] = readRows([typed]);
  const answer = answerFor(reading);
  return answer.measures ? verdictOn(answer, reading.values) : refuseSample(answer.problems);
}

/** Mark the fields at fault, and return the elements that tell the problems. */
function refuseSample(problems) {
  for (const problem of problems.filter((each) => each.field !== null)) {
    byId(`field-${problem.field}`).setAttribute("aria-invalid", "true");
  }
  return problemParagraphs(problems);
}

/** Return the elements that tell one sample's answer, with the gravest caution first. */
function verdictOn(answer, values) {
  const { predicted, confidence, plausible, notes } = answer;
  const title = predicted === null ? say("no_verdict") : say("verdict", { label: predicted });
  const parts = [element("h3", {}, title)];
  if (notes.includes("atypical")) {
    parts.push(paragraph(say("atypical"), "problem"));
  }
  if (confidence !== null) {
    parts.push(paragraph(say("confidence", { chance: percent(confidence) })));
  }
  if (plausible !== null) {
    const coverage = rounded(100 * MODEL.coverage, RANGE_DIGITS);
    parts.push(paragraph(say("plausible", { coverage, classes: plausible.join(say("comma")) })));
  }
  const cautions = cautionsOn(answer, values).map((caution) => paragraph(caution, "caution"));
  return [...parts, ...cautions, classTable(answer.measures)];
}

function cautionsOn(answer, values) {
  const { predicted, likeliest, notes, missing } = answer;
  const cautions = [];
  const note = noteText({ ...answer, notes: notes.filter((code) => code !== "atypical") });
  if (note) {
    cautions.push(say("note", { note }));
  }
  const outside = MODEL.fields.filter(
    (field, index) => !missing.includes(field.name) && isOutside(values[index], field.range),
  );
  if (outside.length) {
    cautions.push(say("outside", { columns: outside.map((field) => field.name) }));
  }
  if (predicted !== null && predicted !== likeliest) {
    cautions.push(whyNot(likeliest));
  }
  return cautions;
}

/** Tell whether a value lies outside a range, as far as the digits that are shown can tell. */
function isOutside(value, range) {
  if (!range) {
    return false;
  }
  const [shown, least, greatest] = [value, ...range].map((x) => Number(rounded(x, RANGE_DIGITS)));
  return shown < least || shown > greatest;
}

function whyNot(likeliest) {
  if (MODEL.cutoff === null) {
    return say("by_costs", { likeliest });
  }
  const label = MODEL.classes[MODEL.cutoff.positive];
  return say("by_cutoff", { likeliest, label, least: percent(MODEL.cutoff.posterior) });
}

/** Return the table of the classes, from the likeliest or the nearest. */
function classTable(measures) {
  const arePosteriors = MODEL.measure === "posterior";
  const codes = [...measures.keys()].filter((code) => measures[code] !== null);
  codes.sort((a, b) => (arePosteriors ? measures[b] - measures[a] : measures[a] - measures[b]));
  const rows = codes.map((code) => {
    const figure = element("span", {}, measureText(measures[code]));
    if (arePosteriors) {
      figure.prepend(element("progress", { value: measures[code], "aria-hidden": "true" }));
    }
    return tableRow([MODEL.classes[code], figure]);
  });
  return tableOf([say("heading_class"), say(`heading_${MODEL.measure}`)], rows);
}

/** Take the verdict away, so that none is ever shown beside other values than its own. */
function clearVerdict() {
  show("verdict");
  for (const input of document.querySelectorAll("[aria-invalid]")) {
    input.removeAttribute("aria-invalid");
  }
}

// Many samples.

let copyable = null; // The rows of the results that are shown, and their columns of numbers.

/** Show the pasted rows' results, and return the elements of their summary. */
function classifyRows() {
  const table = readTable(byId("pasted").value);
  if (!table.rows.length) {
    throw new Problem(say("nothing_pasted"));
  }
  const answers = answersFor(table);
  const numbered = table.rows
    .map((cells, index) => ({ number: table.firstRow + index, cells, answer: answers[index] }))
    .filter((row) => row.answer !== null);
  const mostForClasses = Math.ceil(MOST_MEASURES_SHOWN / MODEL.classes.length);
  const mostShown = Math.min(MOST_ROWS_SHOWN, mostForClasses);

  const numeric = table.columns.filter((_, field) => !MODEL.fields[field].levels);
  copyable = { rows: resultRows(table, answers), numeric: new Set(numeric) };
  byId("copyable").value = asTabbedText(copyable.rows);
  show("listing", listing(table, numbered.slice(0, mostShown)));
  byId("results").hidden = false;
  const summary = summaryOf(table, numbered);
  if (numbered.length > mostShown) {
    summary.push(paragraph(say("first_rows", { count: mostShown })));
  }
  return summary;
}

function summaryOf(table, numbered) {
  const faulty = numbered.filter((row) => row.answer.problems.length);
  const counts = {
    rows: numbered.length,
    classified: numbered.filter((row) => row.answer.predicted !== null).length,
    atypical: numbered.filter((row) => row.answer.notes.includes("atypical")).length,
    faulty: faulty.length,
  };
  const parts = [paragraph(say("counts", counts))];
  if (!table.hasHeader) {
    parts.push(paragraph(say("taken_in_order", { columns: table.header }), "caution"));
  } else if (table.firstRow > 2) {
    parts.push(paragraph(say("above_header", { row: table.firstRow - 1 }), "caution"));
  }
  for (const { number, answer } of faulty.slice(0, MOST_PROBLEMS_SHOWN)) {
    parts.push(paragraph(say("in_row", { row: number, problem: noteText(answer) }), "problem"));
  }
  return parts;
}

/** Return the table of results, with the first of the columns that the model does not read. */
function listing(table, numbered) {
  const read = new Set(table.columns);
  const others = [...table.header.keys()].filter((column) => !read.has(column));
  const shown = others.slice(0, MOST_OTHER_COLUMNS_SHOWN);
  const columns = [
    [say("heading_row"), ({ number }) => String(number)],
    ...shown.map((column) => [table.header[column], ({ cells }) => cells[column] || ""]),
    [say("heading_predicted"), ({ answer }) => answer.predicted || say("no_verdict")],
  ];
  if (MODEL.coverage !== null) {
    const confidence = ({ answer }) =>
      answer.confidence === null ? "" : percent(answer.confidence);
    const plausible = ({ answer }) => classList(answer.plausible || []);
    columns.push([say("heading_confidence"), confidence], [say("heading_plausible"), plausible]);
  }
  columns.push([say("heading_note"), ({ answer }) => noteText(answer)]);
  MODEL.classes.forEach((label, code) => {
    const heading = say("heading_measure", { measure: say(`heading_${MODEL.measure}`), label });
    columns.push([heading, ({ answer }) => measureText(answer.measures && answer.measures[code])]);
  });

  const rows = numbered.map((row) => {
    const isFlagged = row.answer.predicted === null || row.answer.notes.includes("atypical");
    const cells = columns.map(([, textOf]) => textOf(row));
    return tableRow(cells, isFlagged ? "flagged" : "");
  });
  const headings = columns.map(([heading]) => heading);
  return tableOf(headings, rows);
}

function clearResults() {
  show("summary");
  show("copied");
  byId("results").hidden = true;
}

function copyResults() {
  const write = (event) => {
    event.clipboardData.setData("text/plain", byId("copyable").value);
    event.clipboardData.setData("text/html", asHtmlTable(copyable.rows, copyable.numeric));
    event.preventDefault();
  };
  // `navigator.clipboard` is absent where a page is served without HTTPS, and this is not.
  byId("copyable").select();
  document.addEventListener("copy", write);
  const succeeded = document.execCommand("copy");
  document.removeEventListener("copy", write);
  byId("copy").focus();
  show("copied", say(succeeded ? "copied" : "not_copied"));
}

/** Make a form `clear` its outcome when it changes, and `answer` when it is submitted. */
function wire(formId, clear, answer) {
  const form = byId(formId);
  form.addEventListener("input", clear);
  form.addEventListener("reset", clear);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    clear();
    answer();
  });
}

wire("sample", clearVerdict, () => showOutcome("verdict", classifySample, refuseSample));
wire("table", clearResults, () => showOutcome("summary", classifyRows, problemParagraphs));
byId("copy").addEventListener("click", copyResults);
byId("one").addEventListener("toggle", buildFields);
if (MODEL.fields.length <= MOST_FIELDS_SHOWN) {
  buildFields();
  byId("one").open = true;
  byId("pasted").placeholder = MODEL.fields.map((field) => field.name).join("\t");
}
byId("needs-scripts").hidden = true;
