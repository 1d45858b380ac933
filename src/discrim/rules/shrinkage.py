"""How far to shrink the pooled correlations toward zero."""

import numpy as np

from discrim.core.arrays import Ints, cached_rows, spans
from discrim.core.moments import Moments
from discrim.core.rows import Batch, Rows
from discrim.runtime import threads

# The estimate is zero when all residuals lie on one line, which would leave wide data singular.
_LEAST_AMOUNT = 1e-6


def ledoit_wolf(moments: Moments, rows: Rows, columns: Ints) -> float:
    """Ledoit and Wolf's (2004) amount for the standardized within-class residuals."""
    n, means = moments.n, moments.means
    precisions = np.zeros(moments.width)
    precisions[columns] = n / moments.within.diagonal[columns]

    def fourth_moments(batch: Batch) -> float:
        weights = batch.frequencies

        def of_block(span: slice) -> float:
            residuals = means[batch.codes[span]]
            np.subtract(batch.X[span], residuals, out=residuals)
            return float(
                weights[span] @ np.square(np.square(residuals, out=residuals) @ precisions)
            )

        blocks = spans(0, len(batch), 4 * cached_rows(len(precisions)))
        return float(sum(threads.gathered(of_block, blocks)))

    squares = moments.within.select(columns).squared_correlations()
    sampling_error = (rows.batches.map(fourth_moments).reduce(float.__add__) / n - squares) / n
    distance = squares - len(columns)
    if distance <= sampling_error:
        return 1.0
    return max(sampling_error / max(distance, 1e-300), _LEAST_AMOUNT)
