"""Whole weights are counts of cases. Any others are sampling weights, whose scale means nothing."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from discrim.core.arrays import Floats
from discrim.core.rows import Batch, Rows, count_codes


@dataclass(frozen=True)
class WeightSums:
    total: float = 0.0
    rows: int = 0  # Those that have any weight.
    whole: bool = True

    @staticmethod
    def of(rows: Rows) -> WeightSums:
        def of_batch(batch: Batch) -> WeightSums:
            weights = batch.frequencies
            whole = all((np.rint(part) == part).all() for part in (weights[:64], weights))
            return WeightSums(float(weights.sum()), int(np.count_nonzero(weights)), whole)

        if not rows.weighted:
            return WeightSums(rows.count, rows.count)
        return rows.batches.map(of_batch).reduce(WeightSums.merge)

    def merge(self, other: WeightSums) -> WeightSums:
        return WeightSums(
            self.total + other.total, self.rows + other.rows, self.whole and other.whole
        )

    @property
    def scale(self) -> float:
        """What brings sampling weights to a mean of 1, and leaves counts alone."""
        return 1.0 if self.whole else self.rows / self.total


def with_settled_weights(rows: Rows) -> Rows:
    if (sums := WeightSums.of(rows)).whole:
        return rows

    batches = rows.batches.map(partial(reweighted, sums.scale)).remembered()
    return replace(rows, batches=batches, sampling=True, whole_rows=True)


def with_no_class_too_light(rows: Rows) -> Rows:
    """Boosting can leave a class of many rows with less weight than its covariance needs."""
    needed = np.minimum(rows.sizes, len(rows.schema.columns) + 2)
    totals = rows.totals()
    lift = float((needed[totals > 0] / totals[totals > 0]).max(initial=1.0))
    return replace(rows, batches=rows.batches.map(partial(reweighted, lift)).remembered())


def reweighted(scale: float, batch: Batch) -> Batch:
    return batch if scale == 1 else replace(batch, weights=batch.frequencies * scale)


def effective_sizes(rows: Rows) -> Floats:
    """Kish's (Σw)²/Σw², for each class."""
    classes = len(rows.sizes)
    totals, squares = rows.batches.map(
        lambda batch: np.array(
            [count_codes(batch.codes, classes, batch.frequencies**power) for power in (1, 2)]
        )
    ).reduce(np.add)
    return np.asarray(totals**2 / squares.clip(1e-300))
