// From the clipboard's text to rows and columns, and from results back to the clipboard.

// Excel and WPS put tabs between cells. The others are for the text of a CSV file, and a semicolon
// comes before a comma, since it is used where the comma is the decimal mark.
const DELIMITERS = ["\t", ";", ",", "，"];
const MOST_ROWS_ABOVE_HEADER = 10; // Enough for a table's title and its remarks.

/**
 * Return the pasted table: its `header`, its `rows` of text, the number of the `firstRow` of those,
 * the `columns` in which the model's fields lie, whether it `hasHeader` of its own, and whether
 * `semicolons` separate its cells.
 */
function readTable(text) {
  // The right delimiter is the one by which some row has all the fields' names.
  const readings = DELIMITERS.map((delimiter) => ({ delimiter, rows: splitRows(text, delimiter) }));
  const possible = text.includes("\t") ? readings.slice(0, 1) : readings;
  if (!possible[0].rows.length) {
    throw new Problem(say("nothing_pasted"));
  }
  for (const { delimiter, rows } of possible) {
    const top = rows.slice(0, MOST_ROWS_ABOVE_HEADER + 1);
    const at = top.findIndex((row) => !absentFields(row).length);
    if (at >= 0) {
      return {
        header: rows[at],
        rows: rows.slice(at + 1),
        firstRow: at + 2,
        columns: columnsOfFields(rows[at]),
        hasHeader: true,
        semicolons: delimiter === ";",
      };
    }
  }
  return withoutHeader(possible);
}

/** Return a table whose columns are the fields in their order, if it can be nothing else. */
function withoutHeader(readings) {
  const names = MODEL.fields.map((field) => field.name);
  const firstRowOf = (reading) => reading.rows.find((row) => !isBlank(row));
  const reading = readings.find((each) => holdsJustValues(firstRowOf(each)));
  if (!reading) {
    const absent = readings.map((each) => absentFields(firstRowOf(each)));
    const fewest = absent.reduce((best, each) => (each.length < best.length ? each : best));
    throw new Problem(say("missing_columns", { columns: fewest }));
  }
  return {
    header: names,
    rows: reading.rows,
    firstRow: 1,
    columns: [...names.keys()],
    hasHeader: false,
    semicolons: reading.delimiter === ";",
  };
}

function holdsJustValues(row) {
  const isReadable = (field, index) => {
    const cell = field.levels ? categoryReader(field)(row[index]) : readNumber(row[index], field);
    return !cell.fault;
  };
  // Spectra have numbers for names, so a row that has most of the names is a faulty header.
  const resemblesHeader = absentFields(row).length < MODEL.fields.length / 2;
  return row.length === MODEL.fields.length && MODEL.fields.every(isReadable) && !resemblesHeader;
}

/** Return the names of the fields that no cell of this row names. */
function absentFields(row) {
  const forms = new Set(row.map(looseForm));
  return MODEL.fields.map((field) => field.name).filter((name) => !forms.has(looseForm(name)));
}

/** Return each field's column: the one with its very name, or else the one with nearly that. */
function columnsOfFields(header) {
  const columnsByForm = new Map(header.map((name) => [looseForm(name), []]));
  header.forEach((name, column) => columnsByForm.get(looseForm(name)).push(column));
  return MODEL.fields.map(({ name }) => {
    const near = columnsByForm.get(looseForm(name));
    const exact = near.filter((column) => header[column].trim() === name);
    const matches = exact.length ? exact : near;
    if (matches.length > 1) {
      throw new Problem(say("ambiguous_column", { column: name }));
    }
    return matches[0];
  });
}

/**
 * Return the rows of cells, without the blank rows at the end. A spreadsheet puts quotes around a
 * cell that has a line break, and doubles those inside it. Any other quote is part of its cell.
 */
function splitRows(text, delimiter) {
  // No quoted cell has a tab, so that two stray quotes cannot swallow the rows between them.
  const quotedCell = `"([^"\\t]*(?:""[^"\\t]*)*)"`;
  const cellPattern = `(?:${quotedCell}|([^${delimiter}\\n]*))([${delimiter}\\n])`;
  const lines = text.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n") + "\n";
  const rows = [[]];
  for (const [, quoted, plain, end] of lines.matchAll(new RegExp(cellPattern, "gy"))) {
    rows[rows.length - 1].push(quoted === undefined ? plain : quoted.replace(/""/g, '"'));
    if (end === "\n") {
      rows.push([]);
    }
  }
  while (rows.length && isBlank(rows[rows.length - 1])) {
    rows.pop();
  }
  return rows;
}

function isBlank(row) {
  return row.every((cell) => !cell.trim());
}

// Copying. A cell is a number, or a string, or null if it is empty.

// What a spreadsheet would run, as in `data/tables/writing.py`. Signed numbers are harmless.
const FORMULA = /^\s*([=@].|[+-].*[\p{L}\d(])/su;
const SIGNED_NUMBER = /^\s*[+-][$€£¥]?[\d.,\s]+([eE][+-]?\d+)?%?\s*$/;
// Text that loses nothing as a number: not 007, 1.10, 3E5 or an 18-digit identifier.
const SAFE_AS_NUMBER = /^-?(0|[1-9]\d{0,14})(\.\d*[1-9])?$/;

/** Return a cell's text, with an apostrophe before it if it would be run. */
function cellText(cell) {
  const text = cell === null ? "" : String(cell);
  return FORMULA.test(text) && !SIGNED_NUMBER.test(text) ? `'${text}` : text;
}

/** Return the rows as a spreadsheet takes plain text from the clipboard. */
function asTabbedText(rows) {
  const quoted = (text) => (/["\t\n]/.test(text) ? `"${text.replace(/"/g, '""')}"` : text);
  return rows.map((row) => row.map(cellText).map(quoted).join("\t")).join("\n") + "\n";
}

/**
 * Return the rows as an HTML table, which a spreadsheet prefers. Only there can a cell say that it
 * is text, so that a label such as 1-2 does not become a date. `numeric` are columns of numbers.
 */
function asHtmlTable(rows, numeric) {
  // The style is Excel's and WPS's way to say so, and `sdnum` is LibreOffice's.
  const textCell = `<td style='mso-number-format:"\\@"' sdnum="1033;0;@">`;
  const markup = (cell, column) => {
    const text = cellText(cell);
    const isNumber =
      typeof cell === "number" ||
      SAFE_AS_NUMBER.test(text) ||
      (numeric.has(column) && PLAIN_NUMBER.test(text));
    const escaped = text.replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);
    return `${isNumber ? "<td>" : textCell}${escaped}</td>`;
  };
  const lines = rows.map((row) => `<tr>${row.map(markup).join("")}</tr>`);
  return `<meta charset="utf-8"><table>${lines.join("")}</table>`;
}
