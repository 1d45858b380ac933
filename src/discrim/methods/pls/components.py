"""The components of one fit to class moments, and what is read from them: loadings, R²X and VIP."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from discrim.base.lazy import lazy
from discrim.core.arrays import Floats
from discrim.core.moments import Moments
from discrim.core.rank import standardizing_scale, total_variances
from discrim.methods.pls.algorithm import Projected, column_scale, extract, ratio_or_zero


@dataclass(frozen=True)
class Components:
    """Uncorrelated scores of the scaled columns. Variances have the divisor n − 1, as in R.

    Attributes
    ----------
    moments : Moments
        Those of the training rows.
    scaling : str
        The value of the option.
    directions : array of shape (n_features, n_components)
        They take centred, unscaled rows to scores.
    """

    moments: Moments
    scaling: str
    directions: Floats

    @staticmethod
    def of(moments: Moments, scaling: str, most: int) -> Components:
        """Return the PLS components: fewer than `most`, if those leave nothing to explain.

        Each one's sign makes its largest weight positive.
        """

        def project(directions: Floats) -> Projected:
            covariances = _scatter_times(moments, directions[0])[None] / moments.n
            return Projected(np.vecdot(directions, covariances), lambda: covariances)

        variances = _column_variances(moments)
        fit = extract(
            class_shares=(moments.counts / moments.n)[None],
            centred_means=moments.centred_means[None],
            variances=variances[None],
            scale=column_scale(variances, scaling)[None],
            project=project,
            n_components=most,
        )
        count = np.count_nonzero(fit.variances)
        components = Components(moments, scaling, fit.directions[0, :count].T)
        return components.signed_by(components.weights)

    def signed_by(self, values: Floats) -> Components:
        """Return the components, each reversed if the largest of its `values` is negative."""
        largest = values[np.abs(values).argmax(axis=0), np.arange(self.count)]
        return replace(self, directions=self.directions * np.where(largest < 0, -1.0, 1.0))

    @property
    def count(self) -> int:
        return int(self.directions.shape[1])

    @lazy
    def scale(self) -> Floats:
        """Each column's multiplier, shape (n_features,). It is 0 for a constant column."""
        return column_scale(_column_variances(self.moments), self.scaling)

    @lazy
    def _scaled_variances(self) -> Floats:
        return _column_variances(self.moments) * np.square(self.scale)

    @property
    def rotations(self) -> Floats:
        """What takes the scaled columns to scores, shape (n_features, n_components)."""
        return ratio_or_zero(self.directions, self.scale[:, None])

    @lazy
    def weights(self) -> Floats:
        """The orthonormal weights w of the deflated columns, shape (n_features, n_components).

        A rotation is its weight plus a combination of the earlier ones.
        """
        orthonormal, triangle = np.linalg.qr(self.rotations)
        return np.asarray(orthonormal * np.sign(triangle.diagonal()))

    @lazy
    def _unscaled_covariances(self) -> Floats:
        return _scatter_times(self.moments, self.directions) / (self.moments.n - 1)

    @property
    def covariances(self) -> Floats:
        """Each scaled column's covariance with each score, shape (n_features, n_components)."""
        return self._unscaled_covariances * self.scale[:, None]

    @lazy
    def variances(self) -> Floats:
        """The scores' variances, shape (n_components,)."""
        return np.asarray(np.vecdot(self.directions.T, self._unscaled_covariances.T))

    @lazy
    def loadings(self) -> Floats:
        """The slopes p of the scaled columns on the scores, shape (n_features, n_components)."""
        return self.covariances / self.variances

    @property
    def correlations(self) -> Floats:
        """Each column's correlation with each score, shape (n_features, n_components)."""
        return ratio_or_zero(
            self.covariances, np.sqrt(np.outer(self._scaled_variances, self.variances))
        )

    @property
    def r2x(self) -> Floats:
        """The share of the scaled columns' variance that each explains, shape (n_components,)."""
        explained = self.variances * np.square(self.loadings).sum(axis=0)
        return np.asarray(explained / (self._scaled_variances.sum() or 1.0))

    @lazy
    def class_correlations(self) -> Floats:
        """Each class indicator's correlation with each score, shape (n_classes, n_components)."""
        moments = self.moments
        odds = ratio_or_zero(moments.counts, moments.n - moments.counts)
        deviations = np.sqrt(self.variances * (moments.n - 1) / moments.n)
        centroids = moments.centred_means @ self.directions
        return np.asarray(centroids * np.sqrt(odds)[:, None] / deviations)

    @property
    def r2y(self) -> Floats:
        """The share of the class indicators' variance that each explains, shape (n_components,)."""
        return np.asarray(np.square(self.class_correlations).sum(axis=0) / self.moments.n_present)


def variable_importance(vectors: Floats, explained: Floats) -> Floats:
    """Return VIP, shape (n_features,), whose mean square is 1.

    It is from each variable's squared share of the `vectors`, of shape (n_features, n_components),
    with each component weighted by what it has `explained`.
    """
    squares = np.square(vectors)
    shares = squares / squares.sum(axis=0) @ explained / (explained.sum() or 1.0)
    return np.asarray(np.sqrt(len(shares) * shares))


def _column_variances(moments: Moments) -> Floats:
    """Return each column's variance over all the rows, or 0 if that is only rounding."""
    varies = standardizing_scale(moments) > 0
    return np.asarray(varies * total_variances(moments) * moments.n / max(moments.n - 1, 1))


def _scatter_times(moments: Moments, directions: Floats) -> Floats:
    """Return the product of the total scatter with one direction, or with a column for each."""
    return moments.within.apply(directions) + moments.between.apply(directions)
