// Evaluates the formulas that `program.py` wrote, one row at a time. It knows the operations of
// `core/formula.py`, and nothing of any rule. A value is a Float64Array with a cell for each
// column, NaN is a missing value, and a condition is 1 or 0.

const ARRAYS = MODEL.program.arrays.map(decodeDoubles);

function decodeDoubles(base64) {
  const text = atob(base64);
  const bytes = new DataView(new ArrayBuffer(text.length));
  for (let index = 0; index < text.length; index++) {
    bytes.setUint8(index, text.charCodeAt(index));
  }
  const size = Float64Array.BYTES_PER_ELEMENT;
  const littleEndian = true;
  return tabulate(text.length / size, (index) => bytes.getFloat64(index * size, littleEndian));
}

/** Return the numbers `cell(0)`, `cell(1)`, and so on. */
function tabulate(length, cell) {
  const cells = new Float64Array(length);
  for (let index = 0; index < length; index++) {
    cells[index] = cell(index);
  }
  return cells;
}

// The operations that take each cell by itself.
const CELL_BY_CELL = {
  add: (a, b) => a + b,
  subtract: (a, b) => a - b,
  multiply: (a, b) => a * b,
  divide: (a, b) => a / b,
  at_most: (a, b) => Number(a <= b),
  indicator: (a, b) => Number(a === b),
  absolute: (a) => Math.abs(a),
  square: (a) => a * a,
  sqrt: (a) => Math.sqrt(a),
  log: (a) => Math.log(a),
  exp: (a) => Math.exp(a),
  is_gap: (a) => Number(Number.isNaN(a)),
  where: (condition, then, otherwise) => (condition ? then : otherwise),
};

// The others, which take the values of their operands, and their node's data.
const ON_WHOLE_ROWS = {
  constant: (_, data) => ARRAYS[data],
  take: ([row], data) => ARRAYS[data].map((column) => row[column]),
  among: ([row], data) => row.map((cell) => Number(ARRAYS[data].includes(cell))),
  join: (rows) => Float64Array.from(rows.flatMap((row) => Array.from(row))),
  sum: ([row]) => Float64Array.of(row.reduce((sum, cell) => sum + cell, 0)),
  max: ([row]) => Float64Array.of(row.reduce((most, cell) => Math.max(most, cell))),
  first: ([row]) => Float64Array.of(row.includes(1) ? row.indexOf(1) : row.length),
  product: ([row], matrix) => product(row, matrix),
  lines: ([row], functions) => row.map((cell, column) => piecewiseLinear(cell, functions[column])),
  completed: ([row], metric) => completed(row, metric),
};

/** Return a row of a matrix as `program.py` wrote it. */
function matrixRow(matrix, row) {
  const cells = ARRAYS[matrix.array];
  const start = row * matrix.rowStep;
  return tabulate(matrix.columns, (column) => cells[start + column * matrix.columnStep]);
}

function product(row, matrix) {
  const cells = ARRAYS[matrix.array];
  return tabulate(matrix.columns, (column) => {
    const start = column * matrix.columnStep;
    let sum = 0;
    for (let index = 0; index < row.length; index++) {
      sum += row[index] * cells[start + index * matrix.rowStep];
    }
    return sum;
  });
}

function piecewiseLinear(x, lines) {
  const starts = ARRAYS[lines.starts];
  let piece = 0;
  while (piece + 1 < starts.length && starts[piece + 1] <= x) {
    piece++;
  }
  return ARRAYS[lines.levels][piece] + ARRAYS[lines.slopes][piece] * (x - starts[piece]);
}

/** Return a value's cell in a column. A single column broadcasts, and no value has no cell. */
function cellOf(value, column) {
  return value && value[value.length === 1 ? 0 : column];
}

/** The program's values for one row, each of which is worked out when it is first needed. */
class Evaluation {
  /** `fields` has each field's number or the index of its category, and NaN for a gap. */
  constructor(fields) {
    this.fields = Float64Array.from(fields);
    this.values = new Map();
  }

  /** Return the output with this name in `verdict.py`, or null if the model has none. */
  output(name) {
    const index = MODEL.program.outputs[name];
    return index === undefined ? null : this.value(index);
  }

  value(index) {
    if (!this.values.has(index)) {
      this.values.set(index, this.evaluate(MODEL.program.nodes[index]));
    }
    return this.values.get(index);
  }

  evaluate({ operation, operands, width, data }) {
    if (operation === "fields") {
      return this.fields;
    }
    if (operation === "where" && this.value(operands[0]).length === 1) {
      // Only the branch that is taken is worked out, so a complete row pays for no solve.
      const [condition, then, otherwise] = operands;
      const branch = this.value(this.value(condition)[0] ? then : otherwise);
      return tabulate(width, (column) => cellOf(branch, column));
    }
    const values = operands.map((operand) => this.value(operand));
    if (operation in ON_WHOLE_ROWS) {
      return ON_WHOLE_ROWS[operation](values, data);
    }
    const apply = CELL_BY_CELL[operation];
    const [a, b, c] = values;
    return tabulate(width, (at) => apply(cellOf(a, at), cellOf(b, at), cellOf(c, at)));
  }
}
