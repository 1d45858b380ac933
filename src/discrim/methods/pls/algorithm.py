"""Partial least squares by Dayal and MacGregor's (1997) kernel algorithm, which needs no rows.

The standardized class indicators are regressed on the centred and scaled columns. Several such
fits can run in step, since one matrix product for all of them costs little more than one for each.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from discrim.core.arrays import Floats, Mask

# A centred column is divided by its standard deviation, by the root of that, or by nothing.
SCALINGS = ("unit", "pareto", "none")

# No further component is drawn once only rounding is left: of the squared covariances with the
# classes, as a share of what there was, or of a score's variance, as a share of its terms'.
_EXHAUSTED_COVARIANCE = 1e-22
_EXHAUSTED_VARIANCE = 1e-12
_OF_TWO_CLASSES = np.array([[-1.0, 1.0]]) / np.sqrt(2)


class Projected(NamedTuple):
    """What the algorithm needs to know of a score, with the divisor n."""

    variances: Floats  # (n_fits,)
    # Gives its covariances with the unscaled columns, (n_fits, n_features). The last needs none.
    covariances: Callable[[], Floats]


class Extracted(NamedTuple):
    """The components of each fit. Those that a fit had no need of are zeros."""

    directions: Floats  # (n_fits, n_components, n_features): they take centred rows to scores.
    variances: Floats  # (n_fits, n_components): those of the scores, with divisor n.
    # (n_fits, n_components, n_classes): they take scores to the centred class indicators.
    class_loadings: Floats
    r2y: Floats  # (n_fits, n_components): the share of the indicators' variance that each explains.


def column_scale(variances: Floats, scaling: str) -> Floats:
    """Return the multiplier of each column under this scaling, or 0 if its variance is 0."""
    varies = variances > 0
    if scaling == "none":
        return varies.astype(np.float64)
    deviations = np.sqrt(variances)
    divisors = deviations if scaling == "unit" else np.sqrt(deviations)
    return np.divide(1.0, divisors, np.zeros(variances.shape), where=varies)


def extract(
    class_shares: Floats,
    centred_means: Floats,
    variances: Floats,
    scale: Floats,
    project: Callable[[Floats], Projected],
    n_components: int,
) -> Extracted:
    """Return the first components of several fits.

    Parameters
    ----------
    class_shares : array of shape (n_fits, n_classes)
    centred_means : array of shape (n_fits, n_classes, n_features)
        The class means, less the overall mean.
    variances, scale : arrays of shape (n_fits, n_features)
        Each column's variance before scaling, and its multiplier.
    project : callable
        Takes a direction in the unscaled columns for each fit, shape (n_fits, n_features).
    n_components : int
    """
    n_fits, n_classes, n_features = centred_means.shape
    indicator_deviations = np.sqrt(class_shares * (1 - class_shares))
    # Two classes' standardized indicators are opposites, so one response stands for both.
    responses = _OF_TWO_CLASSES if n_classes == 2 else None
    factors = np.sqrt(ratio_or_zero(class_shares, 1 - class_shares))
    # Y'X/n, which is all that is deflated.
    if responses is None:
        covariances = centred_means * factors[:, :, None]
    else:
        covariances = (responses * factors[:, None]) @ centred_means
    covariances *= scale[:, None]
    exhausted = _EXHAUSTED_COVARIANCE * np.vecdot(covariances, covariances).sum(axis=1)

    # A rotation gives the score from the scaled columns, as if those were deflated.
    rotations, x_loadings = np.empty((2, n_fits, n_components, n_features))
    directions = np.zeros((n_fits, n_components, n_features))
    y_loadings = np.zeros((n_fits, n_components, covariances.shape[1]))
    score_variances = np.zeros((n_fits, n_components))
    goes_on = np.ones(n_fits, bool)
    for index in range(n_components):
        squared_covariance, rotation = _leading_axes(covariances)
        goes_on &= squared_covariance > exhausted
        if not goes_on.any():
            break
        if index:
            overlaps = np.vecdot(x_loadings[:, :index], rotation[:, None])
            rotation -= np.einsum("fa,fap->fp", overlaps, rotations[:, :index])
        rotations[:, index] = rotation
        direction = np.multiply(rotation, scale, out=directions[:, index])
        variance, unscaled_covariances = project(direction)
        goes_on &= variance > _EXHAUSTED_VARIANCE * np.vecdot(direction * variances, direction)
        direction[~goes_on] = 0.0

        precision = ratio_or_zero(goes_on, variance)[:, None]
        score_variances[:, index] = variance * goes_on
        y_loadings[:, index] = np.vecdot(covariances, rotation[:, None]) * precision
        if index + 1 < n_components:
            score_covariances = unscaled_covariances() * scale
            np.multiply(score_covariances, precision, out=x_loadings[:, index])
            covariances -= y_loadings[:, index, :, None] * score_covariances[:, None]

    if responses is not None:
        y_loadings = y_loadings @ responses
    n_present = np.count_nonzero(class_shares, axis=1, keepdims=True)
    return Extracted(
        directions=directions,
        variances=score_variances,
        class_loadings=y_loadings * indicator_deviations[:, None],
        r2y=score_variances * np.vecdot(y_loadings, y_loadings) / n_present,
    )


def _leading_axes(matrices: Floats) -> tuple[Floats, Floats]:
    """Return each matrix's greatest squared singular value, and its right singular vector.

    The shapes are (n_fits,) and (n_fits, n_features). They come from the smaller of the two Gram
    matrices, so that a great many classes cost only in proportion.
    """
    _, n_classes, n_features = matrices.shape
    if n_features <= n_classes:
        values, vectors = np.linalg.eigh(matrices.mT @ matrices)
        return values[:, -1], vectors[:, :, -1]
    if n_classes == 1:
        squares = np.vecdot(matrices, matrices)
        return squares[:, 0], matrices[:, 0] * ratio_or_zero(1.0, np.sqrt(squares))
    values, vectors = np.linalg.eigh(matrices @ matrices.mT)
    greatest = values[:, -1].clip(0)
    left = vectors[:, :, -1] * ratio_or_zero(1.0, np.sqrt(greatest))[:, None]
    return greatest, (left[:, None] @ matrices)[:, 0]


def ratio_or_zero(numerators: Floats | Mask | float, denominators: Floats) -> Floats:
    """Return the quotients, with 0 where the denominator is not positive."""
    return np.asarray(numerators / np.where(denominators > 0, denominators, np.inf))
