// The operation `completed`: a row's missing residuals at their means, given the others.
// It is the counterpart of `core/gaps.py`, and the one calculation that no formula can hold.

/** Return the residuals with their gaps filled, under the covariance that `metric` whitens. */
function completed(residuals, metric) {
  const missing = [...residuals.keys()].filter((column) => Number.isNaN(residuals[column]));
  if (!missing.length) {
    return residuals;
  }
  const filled = residuals.map((residual) => (Number.isNaN(residual) ? 0 : residual));
  const solver = metric.matrix ? meansByPrecision : meansByFactors;
  const means = solver(filled, missing, metric);
  missing.forEach((column, index) => {
    filled[column] = means[index];
  });
  return filled;
}

/**
 * Return −K_mm⁻¹ K_mo x_o, for the precision K = TT', the missing columns m and the others o.
 * `observed` has zeros in the missing columns.
 */
function meansByPrecision(observed, missing, { matrix }) {
  const whitened = product(observed, matrix);
  const rows = missing.map((column) => matrixRow(matrix, column));
  const precision = rows.map((row) => rows.map((other) => dot(row, other)));
  // A column that the metric leaves out gets a 1 on the diagonal, so that K_mm has an inverse.
  precision.forEach((row, index) => {
    row[index] = row[index] || 1;
  });
  const pulls = rows.map((row) => -dot(row, whitened));
  return solve(precision, pulls);
}

/**
 * Return the same for a covariance of a few factors. A scaled row is Af + e, and given the observed
 * columns o, the factors f have the precision I + A_o'A_o.
 */
function meansByFactors(observed, missing, metric) {
  const scale = ARRAYS[metric.scale];
  const variances = ARRAYS[metric.stretch].map((stretch) => Math.max((1 + stretch) ** -2 - 1, 0));
  const asLoadings = (row) => row.map((cell, factor) => cell * Math.sqrt(variances[factor]));
  const lostLoadings = missing.map((column) => asLoadings(matrixRow(metric.vectors, column)));

  // A complete row has the precision I + A'A, which is diagonal. This row loses A_m'A_m.
  const precision = Array.from(variances, (variance, factor) =>
    tabulate(variances.length, (other) => {
      const whole = other === factor ? 1 + variance : 0;
      return lostLoadings.reduce((rest, row) => rest - row[factor] * row[other], whole);
    }),
  );
  const scaled = observed.map((residual, column) => residual * scale[column]);
  const factors = solve(precision, asLoadings(product(scaled, metric.vectors)));
  return missing.map((column, index) =>
    scale[column] > 0 ? dot(lostLoadings[index], factors) / scale[column] : 0,
  );
}

function dot(a, b) {
  return a.reduce((sum, cell, index) => sum + cell * b[index], 0);
}

/**
 * Return the x for which `matrix` x = `right`, by Gaussian elimination, which overwrites both.
 * The matrix is positive definite, and so needs no pivoting.
 */
function solve(matrix, right) {
  const size = right.length;
  for (let pivot = 0; pivot < size; pivot++) {
    for (let row = pivot + 1; row < size; row++) {
      const multiple = matrix[row][pivot] / matrix[pivot][pivot];
      for (let column = pivot; column < size; column++) {
        matrix[row][column] -= multiple * matrix[pivot][column];
      }
      right[row] -= multiple * right[pivot];
    }
  }
  const x = new Float64Array(size);
  for (let row = size - 1; row >= 0; row--) {
    x[row] = (right[row] - dot(x, matrix[row])) / matrix[row][row];
  }
  return x;
}
