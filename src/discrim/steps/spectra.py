"""The arithmetic of the corrections for spectra: SNV, MSC, and Savitzky and Golay's filter.

Each takes `values` of shape (n_samples, n_points), as an array or as a formula for export.

A column that dwarfs the others leaves them a spread in only their last digits, on which a rule may
then rest. So each correction and its formula add in one fixed order, and agree to the last bit.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.formula import Formula, where
from discrim.core.rows import Batch, Rows

# A spectrum's slope on the reference is about 1. One below this is rounding error on a flat row.
_FLAT_SLOPE = 1e-12
_DEGREE = 2  # Of the filter's polynomial.
# A smaller number is squared as zero, since PostgreSQL stops a query at an underflow.
_LEAST_SQUARED = 1e-140

Addend = TypeVar("Addend", Floats, Formula)


def mean_spectrum(rows: Rows, columns: Ints) -> Floats:
    """Return the weighted mean of each of these columns, over the values that it has."""

    def sums_and_weights(batch: Batch) -> Floats:
        values = batch.X[:, columns]
        present = np.isfinite(values)
        weights = batch.frequencies
        return np.array([weights @ np.where(present, values, 0.0), weights @ present])

    sums, weights = rows.batches.map(sums_and_weights).reduce(np.add)
    return np.asarray(sums / weights)


def standardized(values: Floats) -> Floats:
    """Return each row standardized over the values that it has. A flat row becomes zeros."""
    present = ~np.isnan(values)
    counts = present.sum(axis=1, keepdims=True)
    with np.errstate(invalid="ignore"):
        centred = values - _row_sums(np.where(present, values, 0.0)) / counts.clip(1)
        squares = centred * centred
        squares[~present] = 0.0
        variances = _row_sums(squares) / (counts - 1).clip(1)
        deviations = np.sqrt(np.where(variances > 0, variances, 1.0))
        return np.where(np.isinf(values), values, centred / deviations)


def standardized_formula(values: Formula) -> Formula:
    """Return `standardized` as a formula, for complete rows."""
    centred = values - _row_sums_formula(values) / values.width
    # SQL's `square` is a power, whose last digit may not be the product's.
    factors = where(abs(centred) <= _LEAST_SQUARED, 0.0, centred)
    variances = _row_sums_formula(factors * factors) / (values.width - 1)
    return centred / where(variances <= 0, 1.0, variances).sqrt()


def standardized_formula_with_gaps(values: Formula) -> Formula:
    """Return `standardized` as a formula, for any rows."""
    counts = values.count_present()
    centred = values - _sums_of_present_formula(values) / counts
    variances = _sums_of_present_formula(centred * centred) / (counts - 1).at_least(1)
    return centred / where(variances <= 0, 1.0, variances).sqrt()


def scatter_corrected(values: Floats, reference: Floats) -> Floats:
    """Return (x − a)/b for each row x, where a + b·reference is its least squares line.

    The line is fitted to the values that the row has. A flat row is only shifted.
    """
    present = np.isfinite(values)
    counts = present.sum(axis=1, keepdims=True).clip(1)
    # Complete rows all have one line of the reference.
    reference_means, weights = _slope_weights(present[:1] if present.all() else present, reference)
    centred = values - _row_sums(np.where(present, values, 0.0)) / counts
    slopes = _row_sums(np.where(present, centred, 0.0) * weights)
    slopes[np.abs(slopes) <= _FLAT_SLOPE] = 1.0
    return np.asarray(centred / slopes + reference_means)


def scatter_corrected_formula(values: Formula, reference: Floats) -> Formula:
    """Return `scatter_corrected` as a formula, for complete rows."""
    reference_mean, weights = _slope_weights(np.ones((1, values.width), bool), reference)
    centred = values - _row_sums_formula(values) / values.width
    slopes = _row_sums_formula(centred * weights)
    return centred / where(abs(slopes) <= _FLAT_SLOPE, 1.0, slopes) + reference_mean


def scatter_corrected_formula_with_gaps(values: Formula, reference: Floats) -> Formula:
    """Return `scatter_corrected` as a formula, for any rows."""
    counts = values.count_present()
    own_reference = where(values.is_gap(), np.nan, reference)
    reference_means = _sums_of_present_formula(own_reference) / counts
    centred_reference = own_reference - reference_means
    squares = _sums_of_present_formula(centred_reference * centred_reference)
    weights = centred_reference / where(squares <= 0, 1.0, squares)
    centred = values - _sums_of_present_formula(values) / counts
    slopes = _sums_of_present_formula(centred * weights)
    return centred / where(abs(slopes) <= _FLAT_SLOPE, 1.0, slopes) + reference_means


def _slope_weights(present: Mask, reference: Floats) -> tuple[Floats, Floats]:
    """Return the reference's mean where each row has values, and the weights that give its slope.

    The shapes are (n_samples, 1) and (n_samples, n_points).
    """
    counts = present.sum(axis=1, keepdims=True).clip(1)
    means = _row_sums(present * reference) / counts
    centred = (reference - means) * present
    squares = _row_sums(centred * centred)
    return means, centred / np.where(squares > 0, squares, 1.0)


def _row_sums(values: Floats) -> Floats:
    """Return each row's sum, shape (n_samples, 1), by adding its two halves until one is left."""
    while values.shape[1] > 1:
        half = values.shape[1] // 2
        pairs = values[:, :half] + values[:, half : 2 * half]
        if values.shape[1] % 2:
            pairs[:, :1] += values[:, -1:]
        values = pairs
    return values


def _row_sums_formula(values: Formula) -> Formula:
    """Return `_row_sums` as a formula."""
    while values.width > 1:
        half = values.width // 2
        pairs = values[range(half)] + values[range(half, 2 * half)]
        if values.width % 2:
            pairs = pairs.replacing(np.array([0]), pairs[[0]] + values[[values.width - 1]])
        values = pairs
    return values


def _sums_of_present_formula(values: Formula) -> Formula:
    """Return `_row_sums` of the values that are not missing, as a formula."""
    return _row_sums_formula(where(values.is_gap(), 0.0, values))


class SavitzkyGolay(NamedTuple):
    """The filter whose point j is Σ_k weights[k, j] · values[starts[j] + k].

    That is the value, or a derivative, of the quadratic fitted to the window around the point.
    Points near an end take the quadratic of the window at that end, as by default in SciPy's
    `savgol_filter`. That function has no formula, and its import takes longer than an analysis.
    """

    starts: Ints  # (n_points,)
    weights: Floats  # (window, n_points)

    @staticmethod
    def of(n_points: int, window: int, derivative: int) -> SavitzkyGolay:
        """Return the filter for points that are one unit apart."""
        half = window // 2
        offsets = np.arange(-half, half + 1.0)
        # Row d takes a window's values to the coefficient of offset**d.
        to_coefficients = np.linalg.pinv(np.vander(offsets, _DEGREE + 1, increasing=True))
        starts = (np.arange(n_points) - half).clip(0, n_points - window)
        places = offsets[np.arange(n_points) - starts]
        weights = np.zeros((window, n_points))
        for degree in range(derivative, _DEGREE + 1):
            derived_power = math.perm(degree, derivative) * places ** (degree - derivative)
            weights += np.outer(to_coefficients[degree], derived_power)
        return SavitzkyGolay(starts, weights)

    def apply(self, values: Floats) -> Floats:
        """Return the filtered rows. A missing value spreads to each point whose window has it."""

        def term(offset: int) -> Floats:
            return np.asarray(values[:, self.starts + offset] * self.weights[offset])

        with np.errstate(invalid="ignore"):
            filtered = _summed_by_halves(term, range(len(self.weights)))
        return np.where(np.isinf(values), values, filtered)

    def formula(self, values: Formula) -> Formula:
        """Return `apply` as a formula."""

        def term(offset: int) -> Formula:
            weights: Floats = self.weights[offset]
            return values[self.starts + offset] * weights

        return _summed_by_halves(term, range(len(self.weights)))


def _summed_by_halves(term: Callable[[int], Addend], indices: range) -> Addend:
    """Return the terms' sum, in brackets that stay within SQLite's limit on their depth."""
    if len(indices) == 1:
        return term(indices[0])
    middle = len(indices) // 2
    return _summed_by_halves(term, indices[:middle]) + _summed_by_halves(term, indices[middle:])
