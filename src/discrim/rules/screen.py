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
# Below this, single precision's errors are no longer relative to the value.
_SMALLEST_SINGLE = float(np.finfo(np.float32).smallest_normal)
# If a typical row's error is a larger share of the spread of its scores, too many are done twice.
_LARGEST_ERROR_SHARE = 0.01
# From this many classes, NumPy is quicker to search each row's scores than to compare whole classes.
_LEAST_SEARCHED_CLASSES = 256


@dataclass(frozen=True)
class LinearScreen:
    """Scores [x − origin, 1] by one product. All its arrays are in single precision.

    Attributes
    ----------
    origin : array of shape (n_features,)
    functions : array of shape (n_classes, n_features + 1)
        Each class's coefficients and, last, its constant.
    largest : array of shape (n_features + 1,)
        The greatest magnitude in each column of `functions`.
    error_rate : float
        A score is off by at most this share of `abs([x − origin, 1]) @ largest`.
    tie : float
        A lead that is no greater than this is a tie.
    """

    origin: Floats
    functions: Floats
    largest: Floats
    error_rate: float
    tie: float

    @staticmethod
    def of(
        centre: Floats, spreads: Floats, coefficients: Floats, constants: Floats, tie: float
    ) -> LinearScreen | None:
        """Return the screen for `(x − centre) @ coefficients.T + constants`, if it would pay.

        `spreads` holds the columns' standard deviations, of shape (n_features,). `coefficients`
        has shape (n_classes, n_features).
        """
        # A sum of n products is off by about n roundings of their magnitudes, in any order (Higham,
        # Accuracy and Stability of Numerical Algorithms, 2002, section 3.1). The further ones
        # cover the rounding of the factors, and a quarter more covers that of the bound itself.
        error_rate = 1.25 * (len(centre) + 4) * SINGLE_ROUNDING
        # A value beyond single precision's range becomes infinite, and fails the test below.
        with np.errstate(over="ignore", invalid="ignore"):
            origin = centre.astype(np.float32)
            at_origin = constants + coefficients @ (origin - centre)
            functions = np.column_stack([coefficients, at_origin]).astype(np.float32)
            # These two terms cover the underflow of a coefficient, and of a value or a product.
            largest = np.abs(functions).max(axis=0) + _SMALLEST_SINGLE
            largest[-1] += _SMALLEST_SINGLE * (largest.sum() + len(largest))
            typical_error = error_rate * (largest @ np.append(spreads + abs(origin - centre), 1.0))
            score_spread = np.linalg.norm(coefficients * spreads, axis=1).mean()
        if not typical_error < _LARGEST_ERROR_SHARE * score_spread:
            return None
        return LinearScreen(origin, functions, largest, error_rate, tie)

    def classify(self, block: Floats) -> tuple[Ints, Mask]:
        """Return the rows' class codes, and which of those are sure, both of shape (n_samples,).

        The block may be in either precision. A row with NaN or infinity is never sure.
        """
        centred = np.empty((len(block), len(self.largest)), np.float32)
        np.subtract(block, self.origin, out=centred[:, :-1])
        centred[:, -1] = 1.0
        if len(self.functions) >= _LEAST_SEARCHED_CLASSES:
            return _best_by_searching(centred @ self.functions.T, self._least_leads(centred))
        return _best_by_comparing(self.functions @ centred.T, self._least_leads(centred))

    def _least_leads(self, centred: Floats) -> Floats:
        """Return the lead that each row needs, of shape (n_samples,). It overwrites `centred`."""
        magnitudes = np.abs(centred, out=centred) @ self.largest
        # Both the best score and its rival may be off. Doubling first makes the result infinite
        # wherever a score could have overflowed.
        return np.asarray(2 * magnitudes * self.error_rate + self.tie)


def _best_by_searching(scores: Floats, least_leads: Floats) -> tuple[Ints, Mask]:
    """Return `classify`'s results from scores (n_samples, n_classes), which it overwrites."""
    rows = np.arange(len(scores))
    best = scores.argmax(axis=1)
    top = scores[rows, best]
    scores[rows, best] = -np.inf
    return best, top - scores.max(axis=1) > least_leads


def _best_by_comparing(scores: Floats, least_leads: Floats) -> tuple[Ints, Mask]:
    """Return `classify`'s results from scores (n_classes, n_samples), for under 256 classes."""
    is_possible = (scores >= scores.max(axis=0) - least_leads).view(np.uint8)
    codes = np.arange(len(scores), dtype=np.uint8)[:, None]
    n_possible = is_possible.sum(axis=0, dtype=np.uint8)
    return (is_possible * codes).max(axis=0), (n_possible == 1) & np.isfinite(least_leads)
