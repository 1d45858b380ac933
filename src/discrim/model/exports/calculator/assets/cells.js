// Reads cells as `predict` does. Labels follow `core/labels.py`, and numbers follow
// `data/tables/numbers.py`, `data/tables/decimal_marks.py` and `data/number_check.py`.

const AMBIGUOUS = new RegExp(MODEL.numbers.ambiguous);
const GROUPED_BY_COMMAS = new RegExp(MODEL.numbers.groupedByCommas);
const GROUPED_BY_POINTS = new RegExp(MODEL.numbers.groupedByPoints);
const GROUPED_BY_SPACES = new RegExp(MODEL.numbers.groupedBySpaces);
const BELOW_LIMIT = new RegExp(MODEL.numbers.belowLimit);
const IN_PARENTHESES = new RegExp(MODEL.numbers.inParentheses);
// `Number` alone would take "" for 0, and "0x1F" for 31.
const PLAIN_NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const GAP_MARKS = new Set(MODEL.numbers.gapMarks.map(looseForm));
const OTHER_MARK = { ".": ",", ",": "." };

/**
 * Return, for each of the rows of text, its `values` for the program and its `problems`.
 * A fault that no one cell can be blamed for is thrown, as a `Problem` with the `row` to quote.
 */
function readRows(rows, semicolons = false) {
  const columns = MODEL.fields.map((field, index) => {
    const read = field.levels ? categoryReader(field) : (text) => readNumber(text, field);
    return rows.map((row) => ({ text: row[index], ...read(row[index]) }));
  });
  settleColumns(columns, semicolons);
  return rows.map((_, row) => {
    const cells = columns.map((column) => column[row]);
    const problems = cells.flatMap((cell, field) =>
      cell.fault ? [problemWith(cell, field, cell.fault)] : [],
    );
    return { values: cells.map((cell) => cell.value), problems };
  });
}

function problemWith(cell, field, fault) {
  const { name, levels } = MODEL.fields[field];
  return new Problem(say(fault, { value: cell.text.trim(), column: name, levels }), field);
}

// Labels.

/** Return a form of the name in which differences of case, width and spacing are gone. */
function looseForm(name) {
  // By way of capitals, ß and ss become one, as they do in Python's `casefold`.
  const folded = name.normalize("NFKC").toLowerCase().toUpperCase().toLowerCase();
  return folded.trim().split(/\s+/).join(" ");
}

function variantForm(label) {
  return looseForm(label).replace(/[.,;。]+$/, "");
}

/** Return a cell's label, without padding, and with "1.0" as "1" unless it may mean thousands. */
function cleanLabel(cell) {
  const trimmed = cell.normalize("NFC").trim();
  const text = trimmed.replace(/^[\u200b\ufeff\0]+|[\u200b\ufeff\0]+$/g, "");
  const whole = text.match(/^([+-]?\d+)[.,]0+$/);
  return whole && !AMBIGUOUS.test(text) ? whole[1] : text;
}

/** Return the function that reads a cell of a categorical field as the index of its category. */
function categoryReader(field) {
  const labelsOfCodes = new Map(field.labels);
  const gapMarks = new Set(field.gapMarks.map(looseForm));
  return (text) => {
    const code = cleanLabel(text);
    const label = labelsOfCodes.has(code) ? cleanLabel(labelsOfCodes.get(code)) : code;
    const index = matchLabel(label, field.levels);
    // A text that was a category in training stays one, even if it looks like a mark.
    if (index >= 0) {
      return { value: index };
    }
    const isGap = gapMarks.has(looseForm(label)) || field.gapCodes.includes(plainNumber(label));
    return { value: NaN, fault: isGap ? null : "unknown_level" };
  };
}

/** Return one spelling for all labels that are the same number, and other labels as they are. */
function numberForm(label) {
  const number = plainNumber(looseForm(label));
  return Math.abs(number) < MODEL.numbers.leastInexact ? String(number) : label;
}

/**
 * Return the index of the level that is spelt so, or else of the only one that is spelt nearly so
 * or is the same number, or else −1.
 */
function matchLabel(label, levels) {
  const spelling = levels.includes(label) ? label : label.replace(/\.000$/, "");
  if (levels.includes(spelling)) {
    return levels.indexOf(spelling);
  }
  for (const form of [looseForm, variantForm, numberForm]) {
    const matches = levels.filter((level) => form(level) === form(spelling));
    if (matches.length) {
      return matches.length === 1 ? levels.indexOf(matches[0]) : -1;
    }
  }
  return -1;
}

// Numbers.

function plainNumber(text) {
  return PLAIN_NUMBER.test(text) ? Number(text) : NaN;
}

/**
 * Return a cell's `value`, which is NaN for a gap, or its `fault`; and how it was written.
 * `shows` is the decimal mark that it proves. `unsure` is the mark of a cell such as 1,234, which
 * is read as a decimal mark until its column says otherwise.
 */
function readNumber(text, field) {
  if (GAP_MARKS.has(looseForm(text))) {
    return { value: NaN };
  }
  const tidy = text.normalize("NFKC").trim().replace("−", "-");
  const cell = readSeparators(withoutUnits(tidy.replace(BELOW_LIMIT, "$1")));
  if (Number.isNaN(cell.value)) {
    return { value: NaN, fault: "not_a_number" };
  }
  if (Math.abs(cell.value) > MODEL.numbers.largest) {
    return { value: NaN, fault: "too_large" };
  }
  cell.isPercent = tidy.includes("%");
  if (cell.isPercent) {
    cell.value /= 100;
  }
  if (BELOW_LIMIT.test(tidy)) {
    cell.value /= MODEL.numbers.limitDivisor;
  }
  if (!cell.unsure && MODEL.numbers.gapCodes.includes(cell.value)) {
    return { value: NaN };
  }
  if (field.unsigned && IN_PARENTHESES.test(tidy)) {
    cell.value = -cell.value;
  }
  return cell;
}

/** Return the text without currency or percent signs, and an accountant's (5) or 5- as -5. */
function withoutUnits(text) {
  const signed = text.replace(IN_PARENTHESES, "-$1").replace(/^(.*\d)-$/, "-$1");
  return signed.replace(/^([+-]?)[$€£¥] ?/, "$1").replace(/ ?[%€]$/, "");
}

/** Return the value of digits with thousands or decimal marks, and what those marks show. */
function readSeparators(text) {
  const valueOf = (digits) => plainNumber(digits.replace(",", "."));
  const mark = [",", "."].find((each) => text.includes(each));
  if (AMBIGUOUS.test(text)) {
    return { value: valueOf(text), unsure: mark };
  }
  // A thousands mark shows that the decimal mark is the other one.
  if (GROUPED_BY_COMMAS.test(text)) {
    return { value: valueOf(text.replace(/,/g, "")), shows: "." };
  }
  if (GROUPED_BY_POINTS.test(text)) {
    return { value: valueOf(text.replace(/\./g, "")), shows: "," };
  }
  const digits = GROUPED_BY_SPACES.test(text) ? text.replace(/[ ']/g, "") : text;
  return { value: valueOf(digits), shows: mark };
}

/** Read each cell such as 1,234 by its column's decimal mark, and refuse a column in doubt. */
function settleColumns(columns, semicolons) {
  const showing = (mark) => columns.filter((cells) => cells.some((cell) => cell.shows === mark));
  const columnsShowing = { ".": showing("."), ",": showing(",") };
  columns.forEach((cells, field) => {
    const refuse = (cell, fault) => {
      throw Object.assign(problemWith(cell, field, fault), { row: cells.indexOf(cell) });
    };
    // A zero needs no percent sign.
    const percentage = cells.find((cell) => cell.isPercent);
    if (percentage && cells.some((cell) => !cell.isPercent && cell.value)) {
      refuse(percentage, "mixed_percent");
    }
    const otherMarks = [".", ","].filter((mark) =>
      columnsShowing[mark].some((others) => others !== cells),
    );
    const mark = decimalMark(cells, otherMarks, semicolons);
    if (mark === null) {
      const withComma = cells.find((cell) => cell.shows === ",");
      const unsure = cells.find((cell) => cell.unsure === ",") || cells.find((cell) => cell.unsure);
      refuse(withComma || unsure, withComma ? "mixed_decimals" : "ambiguous_decimal");
    }
    for (const cell of cells.filter((each) => each.unsure === OTHER_MARK[mark])) {
      cell.value = Number((1000 * cell.value).toFixed(MODEL.numbers.thousandsDecimals));
    }
  });
}

/**
 * Return a column's decimal mark, or null if that is in real doubt. Its own cells decide if they
 * can, and then `otherMarks`, which are those that the other columns show.
 */
function decimalMark(cells, otherMarks, semicolons) {
  const countSure = (mark) => cells.filter((cell) => cell.shows === mark).length;
  const countUnsure = (mark) => cells.filter((cell) => cell.unsure === mark).length;
  const shown = [".", ","].filter(countSure);
  const ambiguous = [".", ","].filter(countUnsure);
  // One slip of the hand must not outvote a column: 2,3 among many such as 5.063.
  if (shown.length === 1 && countSure(shown[0]) >= countUnsure(OTHER_MARK[shown[0]])) {
    return shown[0];
  }
  if (!shown.length && !ambiguous.length) {
    return ".";
  }
  if (shown.length > 1 || ambiguous.length > 1) {
    return null;
  }

  // The cells in doubt all have this mark, which is a decimal mark or a thousands mark.
  const [mark] = ambiguous;
  const othersShowOnly = (each) => otherMarks.length === 1 && otherMarks[0] === each;
  const pointByDefault = mark === "." && !otherMarks.length && !semicolons;
  if (othersShowOnly(mark) || pointByDefault) {
    return shown.length ? null : mark;
  }
  const likelyThousands = cells.some(isInHundreds) || (mark === "," && !semicolons);
  return othersShowOnly(OTHER_MARK[mark]) && likelyThousands ? OTHER_MARK[mark] : null;
}

/** Tell whether a cell is such as 735, beside which 1,234 is likely to be over a thousand. */
function isInHundreds(cell) {
  const size = Math.abs(cell.value);
  return !cell.shows && !cell.unsure && !cell.isPercent && size >= 100 && size < 1000;
}
