"""Principal and PLS components, from moments alone, and the linear rule on the first few."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from discrim.core.arrays import Floats
from discrim.core.moments import Moments
from discrim.core.rank import standardizing
from discrim.core.scatter import invert_upper, total


def principal(moments: Moments) -> tuple[Floats, Floats]:
    """The correlation matrix's positive eigenvalues, from the largest, and their vectors."""
    varying = np.flatnonzero(standardizing(moments))
    values, found = total([moments.within, moments.between]).select(varying).spectrum()
    kept = np.flatnonzero(values > 1e-11 * values.max(initial=0.0))[::-1]
    vectors = np.zeros((moments.width, len(kept)))
    vectors[varying] = found[:, kept]
    vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(kept))])
    return values[kept], vectors


@dataclass(frozen=True)
class PartialLeastSquares:
    """Of the standardized class indicators on the standardized columns."""

    directions: Floats  # Columns × components: centred rows to scores.
    loadings: Floats  # Components × classes: scores to centred indicators.
    r2x: Floats  # The share of the columns' variance that each component explains,
    r2y: Floats  # and of the indicators'.
    weights: Floats  # Components × columns, of unit length.

    @staticmethod
    def of(moments: Moments, most: int) -> PartialLeastSquares:
        """Dayal and MacGregor's (1997) kernel algorithm. It stops once all is explained."""
        shares, scale = moments.counts / moments.n, standardizing(moments)
        spreads = np.sqrt(shares * (1 - shares)).clip(1e-150)
        covariances = (moments.centred_means * scale).T * (shares / spreads)
        least, count = 1e-22 * np.square(covariances).sum(), 0
        weights, rotations, loadings = np.zeros((3, most, moments.width))
        slopes, variances = np.zeros((most, len(shares))), np.zeros(most)
        while count < most:
            values, vectors = np.linalg.eigh(covariances.T @ covariances)
            if values[-1] <= least:
                break
            weight = covariances @ vectors[:, -1] / np.sqrt(values[-1])
            weight *= np.sign(weight[np.abs(weight).argmax()])
            rotation = weight - loadings[:count] @ weight @ rotations[:count]
            raw = rotation * scale
            product = (moments.within.apply(raw) + moments.between.apply(raw)) * scale / moments.n
            if (variance := rotation @ product) < 1e-12:
                break
            weights[count], rotations[count], loadings[count] = weight, rotation, product / variance
            slopes[count], variances[count] = rotation @ covariances / variance, variance
            covariances -= np.outer(product, slopes[count])
            count += 1
        r2x = variances * np.square(loadings).sum(axis=1) / max(np.count_nonzero(scale), 1)
        r2y = variances * np.square(slopes).sum(axis=1) / moments.n_present
        return PartialLeastSquares(
            (rotations[:count] * scale).T,
            slopes[:count] * spreads,
            r2x[:count],
            r2y[:count],
            weights[:count],
        )

    @property
    def vip(self) -> Floats:
        """Wold's variable importance in projection, whose mean square is 1."""
        squares = self.r2y @ np.square(self.weights) / (self.r2y.sum() or 1.0)
        return np.asarray(np.sqrt(len(squares) * squares))


def whitened(moments: Moments, directions: Floats) -> Floats:
    """Directions whose scores have unit pooled covariance. The first few span what they did."""
    within = moments.within.project(directions).dense()
    overall = within.diagonal() + moments.between.project(directions).diagonal
    # Wide rows can be fitted exactly, which would leave no variance within the classes.
    covariance = (within + 1e-9 * np.diag(overall)) / max(moments.dof, 1)
    return directions @ invert_upper(np.linalg.cholesky(covariance, upper=True))


def nested_densities(moments: Moments, directions: Floats, X: Floats, most: int) -> Floats:
    """The linear rule's log densities on 1 to `most` directions: counts × classes × rows."""
    directions = whitened(moments, directions[:, :most])
    means, scores = np.zeros((most, len(moments.counts), 1)), np.zeros((most, 1, len(X)))
    means[: directions.shape[1], :, 0] = (moments.centred_means @ directions).T
    scores[: directions.shape[1], 0] = ((X - moments.centre) @ directions).T
    densities = (means * (scores - means / 2)).cumsum(axis=0)
    densities[:, ~moments.present] = -np.inf
    return np.asarray(densities)
