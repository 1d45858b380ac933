"""SPSS's test of tolerance, which it applies even when all variables enter together."""

import numpy as np

from discrim.core.kernels.moments import moments_of
from discrim.core.rank import flat_columns
from discrim.core.rows import Rows

LEAST_TOLERANCE = 0.001


def intolerable_columns(rows: Rows) -> list[int]:
    """Taken in order, those that would have, or leave another with, less than the least tolerance.

    Tolerance is 1 − R² on the columns entered, within classes: the inverse of a diagonal
    element of their inverse correlation matrix.
    """
    if rows.count - len(rows.sizes) < len(rows.schema.columns):
        return []  # Wide data is shrunk, and not cut to its first columns.
    moments = moments_of(rows, False)
    varying = np.flatnonzero(~flat_columns(moments, moments.within, moments.n))
    correlation = moments.within.select(varying).correlation()
    entered, failed, inverse = list[int](), [], np.empty((0, 0))
    for at, column in enumerate(varying.tolist()):
        slopes = inverse @ correlation[entered, at]
        tolerance = 1 - correlation[entered, at] @ slopes
        if tolerance >= LEAST_TOLERANCE:
            border = np.append(slopes, -1.0)
            larger = np.pad(inverse, (0, 1)) + np.outer(border, border) / tolerance
            if larger.diagonal().max() <= 1 / LEAST_TOLERANCE:
                entered, inverse = [*entered, at], larger
                continue
        failed.append(column)
    return failed
