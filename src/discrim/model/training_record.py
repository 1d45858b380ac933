"""What an analysis saw of its training rows and its accuracy, for those who are handed the rule.

No prediction depends on it. A plain estimator's fit has none, and nor has a file before version 5.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from discrim.core.arrays import Floats


@dataclass(frozen=True)
class Ranges:
    """Each encoded column's least and greatest value, both of shape (n_features,).

    A column with no value has NaN for both.
    """

    least: Floats
    greatest: Floats

    @staticmethod
    def of(X: Floats) -> Ranges:
        """Return the ranges of any number of rows, which may have missing values."""
        least = np.fmin.reduce(X, axis=0, initial=np.nan)
        greatest = np.fmax.reduce(X, axis=0, initial=np.nan)
        return Ranges(least, greatest)

    def merge(self, other: Ranges) -> Ranges:
        """Return the ranges of these rows and the other's together."""
        return Ranges(np.fmin(self.least, other.least), np.fmax(self.greatest, other.greatest))


@dataclass(frozen=True, kw_only=True)
class HeldOutAccuracy:
    """The accuracy that the analysis's report gives first.

    Attributes
    ----------
    value, low, high : float
        The share of held-out rows that got their own class, with its 95% limits.
    rows : float
        The total weight of the rows that one repeat held out.
    validation : str
        "loo", "kfold", "holdout" or "given".
    folds : int
    grouped : bool
        Whether whole groups of rows were held out together.
    """

    value: float
    low: float
    high: float
    rows: float
    validation: str
    folds: int
    grouped: bool


@dataclass(frozen=True)
class TrainingRecord:
    """The training rows' ranges, and the held-out accuracy unless there was no validation."""

    ranges: Ranges
    accuracy: HeldOutAccuracy | None
