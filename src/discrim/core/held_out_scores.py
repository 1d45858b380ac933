"""A rule's scores for labelled rows that it was not fitted to: the evidence of a calibration."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.rows import count_codes

# A calibration takes at most so many scores, 16 MB of them, however many the classes are.
MOST_SCORES = 2_000_000


@dataclass(frozen=True)
class HeldOutScores:
    """Held-out rows without their values. A row may occur once for each repeat of a validation.

    Attributes
    ----------
    scores : array of shape (n_classes, n_samples)
    codes : array of shape (n_samples,)
        The true classes.
    weights : array of shape (n_samples,)
        Only their ratios matter.
    units : array of shape (n_samples,)
        Rows with the same number are not independent: they are a group, or one row repeated.
    """

    scores: Floats
    codes: Ints
    weights: Floats
    units: Ints

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def shares(self) -> Floats:
        """The weights, scaled to sum to 1."""
        return np.asarray(self.weights / self.weights.sum())

    @property
    def observations(self) -> float:
        """The number of independent observations: Kish's effective size, of the units' weights."""
        _, units = np.unique(self.units, return_inverse=True)
        unit_shares = np.bincount(units, self.shares)
        return round(float(1 / (unit_shares @ unit_shares)), 6)

    def take(self, rows: Ints | Mask) -> HeldOutScores:
        return HeldOutScores(
            self.scores[:, rows], self.codes[rows], self.weights[rows], self.units[rows]
        )

    def with_scores(self, scores: Floats) -> HeldOutScores:
        return replace(self, scores=scores)

    def weighted_to(self, class_weights: Floats) -> HeldOutScores:
        """Return the rows with their classes in these proportions, less any that has no weight."""
        rows = self.take(self.weights * class_weights[self.codes] > 0)
        totals = count_codes(rows.codes, len(class_weights), rows.weights)
        return replace(rows, weights=rows.weights * class_weights[rows.codes] / totals[rows.codes])
