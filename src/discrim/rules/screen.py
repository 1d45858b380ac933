"""Classify rows by linear functions in single precision, and tell where that could be wrong.

With many classes, the matrix product is most of a prediction, and single precision halves it. The
rounding error has a proven bound, so a row whose best class leads by more than that has the class
that double precision would give. The caller does the other rows again.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from discrim.core.arrays import Floats, Ints, Mask

SINGLE_ROUNDING = 2.0**-24
# Squares of values beyond 1e±12 could leave single precision's range.
_LARGEST_EXPONENT = 12
# Beyond those of the sum: of a value, of a coefficient, and of the comparison of two scores.
_FURTHER_ROUNDINGS = 3
# This covers the bound's terms of second order, and its own rounding, up to 100,000 columns.
_SLACK = 1.02
# If a typical row's error is a larger share of the spread of its scores, too many are done twice.
_LARGEST_ERROR_SHARE = 0.05
# From this many classes, searching each row's scores is quicker than comparing whole classes.
_LEAST_SEARCHED_CLASSES = 128


def suit_single_precision(spreads: Floats) -> bool:
    """Return whether columns with these standard deviations can be squared in single precision."""
    return bool(np.abs(np.log10(spreads)).max() <= _LARGEST_EXPONENT)


@dataclass(frozen=True)
class LinearScreen:
    """Scores [x − origin, 1] by one product. All its arrays are in single precision.

    A sum of n products is off by at most about n roundings of the sum of their magnitudes, in any
    order (Higham, Accuracy and Stability of Numerical Algorithms, 2002, section 3.1). The
    Cauchy-Schwarz inequality bounds that sum by the length of the row times that of the
    coefficients, both on the scale of standardized columns.

    Attributes
    ----------
    origin : array of shape (n_features,)
    functions : array of shape (n_features + 1, n_classes)
        Each class's coefficients and, last, its constant.
    weights : array of shape (n_features + 1,)
        Those on the squares of [x − origin, 1] that give its standardized length.
    longest : float
        The greatest length of a class's standardized coefficients.
    largest_constant : float
        The greatest magnitude of a constant.
    tie : float
        A lead that is no greater than this is a tie.
    """

    origin: Floats
    functions: Floats
    weights: Floats
    longest: float
    largest_constant: float
    tie: float

    @staticmethod
    def of(
        centre: Floats, spreads: Floats, coefficients: Floats, constants: Floats, tie: float
    ) -> LinearScreen | None:
        """Return the screen for `(x − centre) @ coefficients.T + constants`, if it would pay.

        `spreads` holds the columns' standard deviations, of shape (n_features,). `coefficients`
        has shape (n_classes, n_features).
        """
        if not suit_single_precision(spreads):
            return None
        lengths = np.linalg.norm(coefficients * spreads, axis=1)
        # A value beyond single precision's range becomes infinite, and fails the test below.
        with np.errstate(over="ignore", invalid="ignore"):
            origin = centre.astype(np.float32)
            at_origin = constants + coefficients @ (origin - centre)
            screen = LinearScreen(
                origin=origin,
                functions=np.vstack([coefficients.T, at_origin]).astype(np.float32, order="C"),
                weights=np.append(spreads**-2, 1.0).astype(np.float32),
                longest=float(lengths.max()),
                largest_constant=float(np.abs(at_origin).max()),
                tie=tie,
            )
            typical_row = screen._centred((centre + spreads)[None])
            typical_lead = screen._least_leads(typical_row)[0]
        return screen if typical_lead < _LARGEST_ERROR_SHARE * lengths.mean() else None

    def classify(self, block: Floats) -> tuple[Ints, Mask]:
        """Return the rows' class codes, and which of those are sure, both of shape (n_samples,).

        The block may be in either precision. A row with NaN or infinity is never sure.
        """
        centred = self._centred(block)
        if self.functions.shape[1] >= _LEAST_SEARCHED_CLASSES:
            scores = centred @ self.functions
            return _best_by_searching(scores, self._least_leads(centred))
        scores = self.functions.T @ centred.T
        return _best_by_comparing(scores, self._least_leads(centred))

    def _centred(self, block: Floats) -> Floats:
        """Return [x − origin, 1] for each row, of shape (n_samples, n_features + 1)."""
        centred = np.empty((len(block), len(self.weights)), np.float32)
        np.subtract(block, self.origin, out=centred[:, :-1])
        centred[:, -1] = 1.0
        return centred

    def _least_leads(self, centred: Floats) -> Floats:
        """Return the lead that each row needs, of shape (n_samples,). It overwrites `centred`."""
        lengths = np.sqrt(np.square(centred, out=centred) @ self.weights)
        # Both the best score and its rival may be off. This is infinite if either could overflow.
        magnitudes = 2 * (lengths * self.longest + self.largest_constant)
        n_roundings = len(self.weights) + _FURTHER_ROUNDINGS
        return np.asarray(magnitudes * (n_roundings * SINGLE_ROUNDING * _SLACK) + self.tie)


def _best_by_searching(scores: Floats, least_leads: Floats) -> tuple[Ints, Mask]:
    """Return `classify`'s results from scores (n_samples, n_classes), which it overwrites."""
    rows = np.arange(len(scores))
    best = scores.argmax(axis=1)
    top = scores[rows, best]
    scores[rows, best] = -np.inf
    second = scores[rows, scores.argmax(axis=1)]  # NumPy's `max` is slower along short rows.
    return best, top - second > least_leads


def _best_by_comparing(scores: Floats, least_leads: Floats) -> tuple[Ints, Mask]:
    """Return `classify`'s results from scores (n_classes, n_samples). A code must fit a byte."""
    is_possible = (scores >= scores.max(axis=0) - least_leads).view(np.uint8)
    codes = np.arange(len(scores), dtype=np.uint8)[:, None]
    n_possible = is_possible.sum(axis=0, dtype=np.uint8)
    return (is_possible * codes).max(axis=0), (n_possible == 1) & np.isfinite(least_leads)
