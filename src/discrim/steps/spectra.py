"""The arithmetic of two corrections for spectra: of scatter, and by Savitzky and Golay's filter.

Each takes `values` of shape (n_samples, n_points), as an array or as a formula for export.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from discrim.core.arrays import Floats, Ints
from discrim.core.formula import Formula, where
from discrim.core.rows import Batch, Rows

# A spectrum's slope on the reference is about 1. One below this is rounding error on a flat row.
_FLAT_SLOPE = 1e-12
_DEGREE = 2  # Of the filter's polynomial.


def mean_spectrum(rows: Rows, columns: Ints) -> Floats:
    """Return the weighted mean of each of these columns, over the values that it has."""

    def sums_and_weights(batch: Batch) -> Floats:
        values = batch.X[:, columns]
        present = np.isfinite(values)
        weights = batch.frequencies
        return np.array([weights @ np.where(present, values, 0.0), weights @ present])

    sums, weights = rows.batches.map(sums_and_weights).reduce(np.add)
    return np.asarray(sums / weights)


def scatter_corrected(values: Floats, reference: Floats) -> Floats:
    """Return (x − a)/b for each row x, where a + b·reference is its least squares line.

    The line is fitted to the values that the row has. A flat row is only shifted.
    """
    present = np.isfinite(values)
    counts = present.sum(axis=1, keepdims=True).clip(1)
    reference_means = present @ reference[:, None] / counts
    centred_reference = (reference - reference_means) * present
    centred = values - values.sum(axis=1, where=present, keepdims=True) / counts
    products = np.vecdot(np.where(present, centred, 0.0), centred_reference)
    squares = np.vecdot(centred_reference, centred_reference)
    slopes = products / np.where(squares > 0, squares, 1.0)
    slopes[np.abs(slopes) <= _FLAT_SLOPE] = 1.0
    return np.asarray(centred / slopes[:, None] + reference_means)


def scatter_corrected_formula(values: Formula, reference: Floats) -> Formula:
    """Return `scatter_corrected` as a formula, for complete rows."""
    centred_reference = reference - reference.mean()
    squares = centred_reference @ centred_reference or 1.0
    centred = values - values.sum() / values.width
    slopes = (centred * (centred_reference / squares)).sum()
    return centred / where(abs(slopes) <= _FLAT_SLOPE, 1.0, slopes) + float(reference.mean())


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
        filtered = np.zeros_like(values)
        with np.errstate(invalid="ignore"):
            for offset, weights in enumerate(self.weights):
                filtered += values[:, self.starts + offset] * weights
        return np.where(np.isinf(values), values, filtered)

    def formula(self, values: Formula) -> Formula:
        """Return `apply` as a formula."""
        terms = [
            values[self.starts + offset] * weights for offset, weights in enumerate(self.weights)
        ]
        return _summed_by_halves(terms)


def _summed_by_halves(terms: Sequence[Formula]) -> Formula:
    """Return the sum, in brackets that stay within SQLite's limit on their depth."""
    if len(terms) == 1:
        return terms[0]
    middle = len(terms) // 2
    return _summed_by_halves(terms[:middle]) + _summed_by_halves(terms[middle:])
