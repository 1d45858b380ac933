"""Kernels, and the rule that classifies on axes through a kernel's feature space."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from discrim.base.lazy import lazy
from discrim.core.arrays import Floats, spans
from discrim.core.canonical import Axes
from discrim.core.decisions import log
from discrim.core.kernels.scoring import finite
from discrim.core.moments import Moments
from discrim.core.whitening import DenseMetric
from discrim.rules.linear import LinearRule
from discrim.rules.rule import Rule, State

_SIGN_CELLS = 1 << 17


@dataclass(frozen=True)
class KernelFunction:
    kind: str
    gamma: float = 1.0
    degree: int = 3

    @property
    def bounded(self) -> bool:
        return self.kind in ("rbf", "laplacian")

    def arguments(self, rows: Floats, landmarks: Floats) -> Floats:
        """What gamma multiplies, which all widths share."""
        if self.kind == "linear":
            return rows
        if self.kind == "laplacian":
            from scipy.spatial.distance import cdist

            return np.asarray(-cdist(rows, landmarks, "cityblock"))
        products: Floats = rows @ landmarks.T
        if self.kind == "rbf":
            products *= 2
            products -= np.square(landmarks).sum(axis=1)
            products -= np.square(rows).sum(axis=1)[:, None]
        return products

    def of(self, arguments: Floats) -> Floats:
        values = arguments * self.gamma
        if self.kind == "linear":
            return values
        if self.kind == "polynomial":
            values += 1
            return np.power(values, self.degree, out=values)
        # Products of far smaller values would be subnormal, which is very slow.
        least = -100 if values.dtype == np.float64 else -20
        return np.exp(np.maximum(values, least, out=values), out=values)

    def gradients(self, rows: Floats, landmarks: Floats, terms: Floats) -> Floats:
        """Rows × columns, up to a factor: of each row's sum of `terms`, its weighted values."""
        if self.kind == "rbf":
            return np.asarray(terms @ landmarks - terms.sum(axis=1)[:, None] * rows)
        rows, columns = rows.astype(np.float32), landmarks.T.astype(np.float32, order="C")
        terms, found = terms.astype(np.float32), np.empty(rows.shape)
        for span in spans(0, len(rows), max(_SIGN_CELLS // columns.size, 1)):
            each = rows[span, :, None]
            signs = (columns > each).view(np.int8) - (columns < each).view(np.int8)
            found[span] = (signs @ terms[span, :, None])[..., 0]
        return found

    def __call__(self, rows: Floats, landmarks: Floats) -> Floats:
        return self.of(self.arguments(rows, landmarks))


@dataclass(frozen=True, kw_only=True)
class KernelState(State):
    scale: Floats
    landmarks: Floats
    axes: Axes  # From kernel values to discriminant scores,
    slopes: Floats | None = None  # and from those to log densities. A version 1 file has none.
    constants: Floats | None = None
    gamma: float | None = None
    ridge: float | None = None
    relevance: Floats | None = None  # It is already part of the scale.

    @property
    def held_rows(self) -> int:
        return len(self.landmarks)


@dataclass(frozen=True, kw_only=True)
class KernelRule(Rule):
    kernel: KernelFunction
    state: KernelState

    @property
    def has_feature_space(self) -> bool:
        return True

    def block_features(self, block: Floats) -> Floats:
        standardized = finite((block - self.moments.centre) * self.state.scale)
        return self.kernel(standardized, self.state.landmarks)

    def block_projection(self, block: Floats) -> Floats:
        return finite(self.state.axes.scores(self.block_features(block))).T

    @lazy
    def _form(self) -> tuple[Floats, Floats]:
        """Slopes and constants on the axes. Without posteriors, those of the nearest centroid."""
        state, centroids = self.state, self.state.axes.centroids
        if state.slopes is None or state.constants is None or self.priors is None:
            return centroids, log(1.0 * self.moments.present) - np.square(centroids).sum(axis=1) / 2
        return state.slopes, state.constants + log(self.priors)

    def in_plane(self, plane: Moments) -> Rule:
        """Where the other scores are zero."""
        slopes = self._form[0][:, :2]
        return LinearRule(
            moments=Moments(plane.schema, plane.counts, slopes, 0 * slopes, plane.scatters, True),
            metric=DenseMetric(np.eye(2)),
            bias=self._form[1] + np.square(slopes).sum(axis=1) / 2,
            priors=self.priors,
            costs=self.costs,
        )

    def block_scores(self, block: Floats) -> Floats:
        slopes, constants = self._form
        return np.asarray(slopes @ self.block_projection(block) + constants[:, None])

    def block_distances(self, block: Floats) -> Floats:
        scores = self.block_projection(block).T
        return np.array(
            [np.square(scores - mean).sum(axis=1) for mean in self.state.axes.centroids]
        )

    @lazy
    def block_size(self) -> int:
        return 256
