"""Two array operations that rates, curves and result tables are all made of."""

import numpy as np

from discrim.core.arrays import Floats, Ints, Mask


def ratio(numerator: Floats | float, denominator: Floats | float) -> Floats:
    """Return the quotient, with NaN and no warning where the denominator is not positive."""
    return np.asarray(numerator / np.where(np.asarray(denominator) > 0, denominator, np.nan))


def sum_by(labels: Ints, values: Floats | Mask, min_length: int = 0) -> Floats:
    """Return the sum of the `values` that have each label, for labels 0, 1, 2 and so on.

    This is `np.bincount` with weights, whose result NumPy's annotations call integers.
    """
    return np.bincount(labels, values, min_length).astype(np.float64, copy=False)
