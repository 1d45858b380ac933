"""Decide what the rows' weights mean, and scale them to suit.

Weights that are all whole numbers are counts of cases, and are used as they are. So are SPSS's,
whole or not (`Rows.declared_counts`). Any others are sampling weights, whose scale means nothing,
so they are brought to a mean of 1.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from discrim.core.arrays import Floats
from discrim.core.rows import Batch, Rows, count_codes


@dataclass(frozen=True)
class WeightSums:
    """A summary of some rows' weights, which can be merged with that of other rows."""

    total: float = 0.0
    rows: int = 0  # The number of rows whose weight is not zero.
    whole: bool = True  # Whether the weights are counts: all whole, or declared to be counts.

    @staticmethod
    def of(rows: Rows) -> WeightSums:
        """Return the summary of these rows' weights, by a pass if they have any."""
        if not rows.weighted:
            return WeightSums(rows.count, rows.count)
        sums = rows.batches.map(_sum_weights).reduce(WeightSums.merge)
        return replace(sums, whole=True) if rows.declared_counts else sums

    def merge(self, other: WeightSums) -> WeightSums:
        """Return the summary of these rows and the other's together."""
        return WeightSums(
            total=self.total + other.total,
            rows=self.rows + other.rows,
            whole=self.whole and other.whole,
        )

    @property
    def scale(self) -> float:
        """The multiplier that brings sampling weights to a mean of 1. For counts it is 1."""
        return 1.0 if self.whole else self.rows / self.total


def _sum_weights(batch: Batch) -> WeightSums:
    weights = batch.frequencies
    # Sampling weights nearly always show in the first few, which spares looking at the rest.
    whole = _are_whole(weights[:64]) and _are_whole(weights)
    return WeightSums(float(weights.sum()), int(np.count_nonzero(weights)), whole)


def _are_whole(weights: Floats) -> bool:
    return bool((np.rint(weights) == weights).all())


def with_normalized_weights(rows: Rows) -> Rows:
    """Return the rows with any sampling weights marked as such, and brought to a mean of 1.

    Rows with counts, or with no weights, are returned as they are.
    """
    sums = WeightSums.of(rows)
    if sums.whole:
        return rows
    batches = rows.batches.map(partial(reweighted, sums.scale)).remembered()
    return replace(rows, batches=batches, sampling=True, whole_rows=True)


def with_no_class_too_light(rows: Rows) -> Rows:
    """Return the rows with all weights scaled up, if need be, so that each class has enough weight.

    Boosting can leave a class of many rows with less weight than its own covariance needs. Enough
    is n_features + 2, or the class's number of rows if that is less.
    """
    needed = np.minimum(rows.sizes, len(rows.schema.columns) + 2)
    totals = rows.totals()
    present = totals > 0
    scale = float((needed[present] / totals[present]).max(initial=1.0))
    return replace(rows, batches=rows.batches.map(partial(reweighted, scale)).remembered())


def reweighted(scale: float, batch: Batch) -> Batch:
    """Return the batch with every weight multiplied by `scale`."""
    return batch if scale == 1 else replace(batch, weights=batch.frequencies * scale)


def effective_sizes(rows: Rows) -> Floats:
    """Return Kish's effective sample size, (Σw)² / Σw², of each class, of shape (n_classes,)."""
    n_classes = len(rows.sizes)

    def of_batch(batch: Batch) -> Floats:
        weights = batch.frequencies
        totals = count_codes(batch.codes, n_classes, weights)
        squares = count_codes(batch.codes, n_classes, weights**2)
        return np.array([totals, squares])

    totals, squares = rows.batches.map(of_batch).reduce(np.add)
    return np.asarray(totals**2 / squares.clip(1e-300))
