// Turns the program's outputs into what a predictions file says of a row. It calculates nothing.

/**
 * Return a row's answer, given the `values` and `problems` from `readRows`. The `predicted` class,
 * the `confidence`, the `plausible` classes and the `measures` are each null if they are not given.
 */
function answerFor({ values, problems }) {
  if (problems.length) {
    return unanswered(problems);
  }
  const row = new Evaluation(values);
  const holds = (name) => row.output(name) !== null && row.output(name)[0] === 1;
  const lacking = MODEL.fields.filter((_, index) => row.output("missing")[index]);
  const missing = lacking.map((field) => field.name);
  const [choice] = row.output("choice");
  if (choice === MODEL.classes.length) {
    return unanswered([new Problem(say("needs_values", { columns: missing }))]);
  }

  const [confidence] = row.output("confidence") || [NaN];
  const isValidated = !Number.isNaN(confidence);
  const isWithheld = holds("rejected") || holds("undecided");
  const [likeliest] = row.output("likeliest") || [choice];
  // A row that fits no class has no plausible ones either.
  const plausible = isValidated && !holds("rejected") ? row.output("plausible") : null;
  const notes = [
    ["untransformable", holds("lost")],
    [MODEL.fillsGaps ? "filled" : "partial", missing.length > 0 && !holds("lost")],
    ["unvalidated_gaps", MODEL.coverage !== null && !isValidated],
    ["atypical", holds("atypical")],
    ["rejected", holds("rejected")],
    ["undecided", holds("undecided")],
  ];
  return {
    predicted: isWithheld ? null : MODEL.classes[choice],
    likeliest: MODEL.classes[likeliest],
    confidence: isValidated && !isWithheld ? confidence : null,
    plausible: plausible && MODEL.classes.filter((_, code) => plausible[code]),
    // A class without training rows has no distance.
    measures: Array.from(row.output("measures"), (value) => (Number.isNaN(value) ? null : value)),
    notes: notes.filter(([, applies]) => applies).map(([code]) => code),
    missing,
    problems: [],
  };
}

function unanswered(problems) {
  const nothing = { predicted: null, confidence: null, plausible: null, measures: null };
  return { ...nothing, notes: [], missing: [], problems };
}

/** Return an answer's notes, or its problems, as one text. */
function noteText({ notes, missing, problems }) {
  if (problems.length) {
    return problems.map((problem) => problem.message).join(" ");
  }
  const parts = notes.map((code) => say(`row_${code}`));
  if (missing.length) {
    parts.push(say("row_lacks", { columns: missing }));
  }
  return parts.join(say("semicolon"));
}

/** Return an answer for each row of a table from `readTable`, and null for a blank row. */
function answersFor(table) {
  const fieldsOf = (row) => table.columns.map((column) => row[column] || "");
  let readings;
  try {
    readings = readRows(table.rows.map(fieldsOf), table.semicolons);
  } catch (error) {
    if (error instanceof Problem) {
      error.message = say("in_row", { row: table.firstRow + error.row, problem: error.message });
    }
    throw error;
  }
  return table.rows.map((row, index) => {
    if (isBlank(row)) {
      return null;
    }
    const problem = misalignment(row, table);
    return problem ? unanswered([problem]) : answerFor(readings[index]);
  });
}

/** Return the problem with a row whose cells may not lie under their names, or null. */
function misalignment(row, { header, hasHeader }) {
  if (!hasHeader && row.length !== header.length) {
    return new Problem(say("wrong_cell_count", { count: row.length, fields: header.length }));
  }
  return isBlank(row.slice(header.length)) ? null : new Problem(say("too_many_cells"));
}

/**
 * Return the header and the rows to copy: the user's cells, and then the results, under their names
 * in a predictions file. A blank row stays, so that the rows still line up with the user's own.
 */
function resultRows({ header, rows }, answers) {
  const measureNames = MODEL.classes.map((label) => `${MODEL.measure}_${label}`);
  const names = ["predicted", ...measureNames, "note", "confidence", "plausible"];
  const withResults = rows.map((row, index) => {
    const answer = answers[index] || unanswered([]);
    return [
      ...header.map((_, column) => row[column] || null),
      answer.predicted,
      ...(answer.measures || measureNames.map(() => null)),
      noteText(answer),
      answer.confidence,
      answer.plausible && classList(answer.plausible),
    ];
  });
  return [[...header, ...names], ...withResults];
}

/** Return classes in one cell, such that they can be told apart, as in `analysis/name_lists.py`. */
function classList(labels) {
  const needsQuotes = (label) => label.includes("; ") || label.startsWith('"');
  const written = (label) => (needsQuotes(label) ? `"${label.replace(/"/g, '""')}"` : label);
  return labels.map(written).join("; ");
}
