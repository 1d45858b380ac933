"""Each column's values in order, with their weights, passing over what is missing."""

import numpy as np

from discrim.core.arrays import Floats, Mask
from discrim.core.rows import Rows
from discrim.core.sampling import sample_of

_MOST_SORTED_ROWS = 100_000


class SortedColumns:
    """Of all the rows, or of a seeded sample if they are many. Columns lie along the first axis."""

    def __init__(self, rows: Rows) -> None:
        batch = sample_of(rows, _MOST_SORTED_ROWS)
        columns = np.array(batch.X.T, np.float64, order="C")
        if batch.weights is None:
            columns.sort(axis=1)
            self.values, weights = columns, 1.0 * ~np.isnan(columns)
        else:
            order = columns.argsort(axis=1)
            self.values = np.take_along_axis(columns, order, 1)
            weights = batch.weights[order] * ~np.isnan(self.values)
        self.weights = weights / weights.sum(axis=1, keepdims=True).clip(1e-300)

    @property
    def new(self) -> Mask:
        """Where a value is greater than the one before it."""
        return np.asarray(np.diff(self.values, axis=1, prepend=-np.inf) > 0)

    def medians(self) -> Floats:
        shares, each = self.weights.cumsum(axis=1), np.arange(len(self.values))
        low, high = (
            self.values[each, (shares >= 0.5 + nudge).argmax(axis=1)] for nudge in (-1e-9, 1e-9)
        )
        return np.asarray((low + high) / 2)

    def mid_shares(self) -> Floats:
        """The share of its column that lies below each value, with half of those equal to it."""
        through, new = self.weights.cumsum(axis=1), self.new
        below = np.maximum.accumulate(np.where(new, through - self.weights, 0.0), axis=1)
        last = np.roll(new, -1, axis=1)
        up_to = np.minimum.accumulate(np.where(last, through, 1.0)[:, ::-1], axis=1)[:, ::-1]
        return np.asarray((below + up_to) / 2)


def minima(rows: Rows, above: float = -np.inf) -> Floats:
    """Each column's least value that is over `above`, or infinity."""
    least: Floats = rows.batches.map(
        lambda batch: np.min(
            batch.X.astype(np.float64, copy=False),
            axis=0,
            initial=np.inf,
            where=(above < batch.X) & (batch.frequencies > 0)[:, None],
        )
    ).reduce(np.minimum)
    return least
