"""Measure how lopsided each column's values are."""

import numpy as np

from discrim.core.arrays import Floats


def skewness(values: Floats, shares: Floats) -> Floats:
    """Return each column's weighted skewness, m₃ / m₂^1.5, of shape (n_features,).

    `values` has shape (n_features, n_samples), with the columns along the first axis. `shares`
    broadcasts against it, and holds weights that sum to 1 for each column.
    """
    deviations = values - np.vecdot(values, shares)[:, None]
    # Skewness does not depend on the scale, and this one keeps the cubes from overflowing.
    deviations /= np.abs(deviations).max(axis=1, keepdims=True).clip(1e-300)
    squares = np.square(deviations)
    variances = np.vecdot(squares, shares).clip(1e-100)
    return np.asarray(np.vecdot(squares * deviations, shares) / variances**1.5)
