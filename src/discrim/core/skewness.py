"""How lopsided each column's values are."""

import numpy as np

from discrim.core.arrays import Floats


def skewness(values: Floats, shares: Floats) -> Floats:
    """Columns lie along the first axis, and each one's shares sum to 1."""
    deviations = values - np.vecdot(values, shares)[:, None]
    deviations /= np.abs(deviations).max(axis=1, keepdims=True).clip(1e-300)
    squares = np.square(deviations)
    variances = np.vecdot(squares, shares).clip(1e-100)
    return np.asarray(np.vecdot(squares * deviations, shares) / variances**1.5)
