"""Weighted medians, ranks and minima of each column, passing over missing values."""

import numpy as np

from discrim.core.arrays import Floats, Mask
from discrim.core.rows import Batch, Rows
from discrim.core.sampling import sample_of

# More rows are sampled. It is a judgement, which trades the sampling error of a
# median against the time and memory to sort.
_MOST_SORTED_ROWS = 100_000
_SHARE_ROUNDING = 1e-9  # A cumulative share this near to one half is one half, but for rounding.


class SortedColumns:
    """Each column's values in ascending order, from all the rows or a seeded sample of many.

    Attributes
    ----------
    values : array of shape (n_features, n_samples)
        The sorted values, with the columns along the first axis. Missing values come last.
    weights : array of shape (n_features, n_samples)
        Each value's share of its column's weight, which is zero for a missing value.
    """

    values: Floats
    weights: Floats

    def __init__(self, rows: Rows) -> None:
        batch = sample_of(rows, _MOST_SORTED_ROWS)
        columns = np.array(batch.X.T, np.float64, order="C")
        weights: Floats
        if batch.weights is None:
            columns.sort(axis=1)
            self.values = columns
            weights = (~np.isnan(columns)).astype(np.float64)
        else:
            order = columns.argsort(axis=1)
            self.values = np.take_along_axis(columns, order, axis=1)
            weights = batch.weights[order] * ~np.isnan(self.values)
        self.weights = weights / weights.sum(axis=1, keepdims=True).clip(1e-300)

    @property
    def starts_run(self) -> Mask:
        """A mask, shaped like `values`, of the first value in each run of equal ones."""
        return np.asarray(np.diff(self.values, axis=1, prepend=-np.inf) > 0)

    def medians(self) -> Floats:
        """Return each column's weighted median, of shape (n_features,).

        Where exactly half the weight lies on each side, it is midway between the two middle values.
        """
        cumulative = self.weights.cumsum(axis=1)
        columns = np.arange(len(self.values))
        lower = self.values[columns, (cumulative >= 0.5 - _SHARE_ROUNDING).argmax(axis=1)]
        upper = self.values[columns, (cumulative >= 0.5 + _SHARE_ROUNDING).argmax(axis=1)]
        return np.asarray((lower + upper) / 2)

    def mid_shares(self) -> Floats:
        """Return the share of its column below each value, plus half the share equal to it.

        The result is shaped like `values`. With no weights it is (mid-rank − ½) / n.
        """
        cumulative = self.weights.cumsum(axis=1)
        starts_run = self.starts_run
        ends_run = np.roll(starts_run, -1, axis=1)
        # Carry the share before each run forward through it, and the share after it backward.
        before_run = np.where(starts_run, cumulative - self.weights, 0.0)
        below = np.maximum.accumulate(before_run, axis=1)
        after_run = np.where(ends_run, cumulative, 1.0)
        at_or_below = np.minimum.accumulate(after_run[:, ::-1], axis=1)[:, ::-1]
        return np.asarray((below + at_or_below) / 2)


def minima(rows: Rows, above: float = -np.inf) -> Floats:
    """Return each column's least value that exceeds `above`, among all the rows that have weight.

    The shape is (n_features,). A column with no such value gets infinity.
    """

    def of_batch(batch: Batch) -> Floats:
        eligible = (above < batch.X) & (batch.frequencies > 0)[:, None]
        values = batch.X.astype(np.float64, copy=False)
        return np.asarray(np.min(values, axis=0, initial=np.inf, where=eligible))

    return rows.batches.map(of_batch).reduce(np.minimum)
