"""The fitted kernel rule: from a row to kernel values, to scores on the axes, to class scores."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from discrim.base.lazy import lazy
from discrim.core.arrays import Floats
from discrim.core.canonical import Axes
from discrim.core.kernels.scoring import finite
from discrim.core.moments import Moments
from discrim.core.whitening import DenseMetric
from discrim.methods.kernel_fisher.kernels import KernelFunction
from discrim.rules.linear import LinearRule
from discrim.rules.rule import Rule, State

_BLOCK_ROWS = 256  # With some hundreds of landmarks, their kernel values then stay in cache.


@dataclass(frozen=True, kw_only=True)
class FeatureSpace(State):
    """What takes a row to its scores on the axes."""

    scale: Floats  # (n_features,): it multiplies the centred columns.
    landmarks: Floats  # (n_landmarks, n_features): training rows, centred and scaled.
    axes: Axes  # From kernel values to discriminant scores.

    @property
    def held_rows(self) -> int:
        return len(self.landmarks)


@dataclass(frozen=True, kw_only=True)
class KernelState(FeatureSpace):
    """A feature space, and the log densities as linear functions of the scores on its axes."""

    slopes: Floats  # (n_classes, n_axes)
    constants: Floats  # (n_classes,)
    gamma: float | None = None  # None for the linear kernel.
    ridge: float | None = None  # None for the linear kernel, unless one was given.
    relevance: Floats | None = None  # (n_features,): for the report; it is already in `scale`.


@dataclass(frozen=True, kw_only=True)
class KernelRule(Rule):
    """The rule whose class scores are slopes @ (scores on the axes) + intercepts."""

    state: FeatureSpace
    kernel: KernelFunction
    slopes: Floats  # (n_classes, n_axes)
    intercepts: Floats  # (n_classes,), with the log priors.

    @property
    def has_feature_space(self) -> bool:
        return True

    def block_features(self, block: Floats) -> Floats:
        standardized = finite((block - self.moments.centre) * self.state.scale)
        return self.kernel(standardized, self.state.landmarks)

    def _block_projection(self, block: Floats) -> Floats:
        """Return the scores on the axes, shape (n_samples, n_axes)."""
        return finite(self.state.axes.scores(self.block_features(block)))

    def block_scores(self, block: Floats) -> Floats:
        return np.asarray(self.slopes @ self._block_projection(block).T + self.intercepts[:, None])

    def block_distances(self, block: Floats) -> Floats:
        projected = self._block_projection(block)
        centroids = self.state.axes.centroids
        return np.array([np.square(projected - centroid).sum(axis=1) for centroid in centroids])

    def in_plane(self, plane: Moments) -> Rule:
        # This is the rule where the other scores are zero. A linear function s'z + c is, but for
        # a term that the classes share, c + |s|²/2 less half the squared distance from z to s.
        slopes = self.slopes[:, :2]
        moments = Moments(plane.schema, plane.counts, slopes, 0 * slopes, plane.scatters, True)
        return LinearRule(
            moments=moments,
            metric=DenseMetric(np.eye(2)),
            bias=self.intercepts + np.square(slopes).sum(axis=1) / 2,
            priors=self.priors,
            costs=self.costs,
        )

    @lazy
    def block_size(self) -> int:
        return _BLOCK_ROWS
