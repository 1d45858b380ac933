"""Fisher's rule in a kernel's feature space, on a Nyström basis of landmark rows."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from discrim.core import parallel
from discrim.core.accumulate import Form, accumulate
from discrim.core.arrays import Floats, Ints, spans
from discrim.core.canonical import Axes, canonical_axes
from discrim.core.covariance import pooled_metric
from discrim.core.lazy import lazy
from discrim.core.learner import Learner
from discrim.core.measure import measure
from discrim.core.moments import Moments, merged
from discrim.core.rank import flat_columns
from discrim.core.rows import Batch, Rows, Schema
from discrim.core.rule import Rule, finite
from discrim.core.scatter import invert_upper, total
from discrim.core.whitening import DenseMetric
from discrim.messages import DiscrimError


@dataclass(frozen=True, kw_only=True)
class KernelFisherRule(Rule):
    learner: KernelFisher
    scale: Floats
    landmarks: Floats
    projection: Axes  # From kernel values to discriminant scores.

    def block_projection(self, block: Floats) -> Floats:
        standardized = finite((block - self.moments.centre) * self.scale)
        return finite(self.projection.scores(self.learner.features(standardized, self.landmarks))).T

    def project(self, X: Floats, axes: Axes) -> Floats:
        return self.over_rows(X, self.block_projection)

    def block_scores(self, block: Floats) -> Floats:
        centroids = self.projection.centroids
        scores = (
            centroids @ self.block_projection(block)
            - 0.5 * np.square(centroids).sum(axis=1)[:, None]
        )
        return np.where(self.moments.present[:, None], scores, -np.inf)

    def block_distances(self, block: Floats) -> Floats:
        scores = self.block_projection(block).T
        return np.array(
            [np.square(scores - mean).sum(axis=1) for mean in self.projection.centroids]
        )

    @lazy
    def block_size(self) -> int:
        return 256


@dataclass(frozen=True, kw_only=True)
class KernelFisher(Learner):
    kernel: str = "rbf"
    gamma: float | None = None
    degree: int = 3
    ridge: float | None = None
    landmarks: int = 500
    components: float | None = None
    seed: int = 0

    @property
    def gathers(self) -> bool:
        return True

    def _for(self, scale: Floats) -> KernelFisher:
        return replace(self, gamma=self.gamma or 1 / max(int(np.count_nonzero(scale)), 1))

    def features(self, standardized: Floats, landmarks: Floats) -> Floats:
        if self.kernel == "linear":
            return standardized
        gamma = self.gamma or 1.0
        values: Floats = standardized @ (gamma * landmarks.T)
        if self.kernel == "polynomial":
            values += 1
            return np.power(values, self.degree, out=values)
        values *= 2
        values -= gamma * np.square(landmarks).sum(axis=1)
        values -= gamma * np.square(standardized).sum(axis=1)[:, None]
        return np.exp(values, out=values)

    def restore(self, moments: Moments, state: Mapping[str, Any]) -> Rule:
        arrays = {name: np.asarray(values, dtype=np.float64) for name, values in state.items()}
        scale, landmarks = arrays.pop("scale"), arrays.pop("rows")
        return KernelFisherRule(
            moments=moments,
            learner=self._for(scale),
            scale=scale,
            landmarks=landmarks,
            projection=Axes(**arrays),
            state=state,
        )

    def build(self, moments: Moments, rows: Rows | None) -> Rule:
        assert rows is not None
        batch = rows.where(lambda batch: batch.frequencies > 0).gather()
        overall = total([moments.within, moments.between])
        varying = ~flat_columns(moments, overall, moments.n)
        if moments.width and not varying.any():
            raise DiscrimError("all_constant", columns=list(moments.schema.columns))
        scale = np.sqrt(moments.n) / overall.scale * varying
        batch = replace(batch, X=(batch.X - moments.centre) * scale)
        if self.kernel == "linear" and not self.ridge:
            landmarks = np.empty((0, moments.width))
            plain = rows.holding(batch)
            mapped, metric, _, _ = pooled_metric(measure(plain, False), plain, "when-needed")
        else:
            landmarks = np.unique(batch.X[self._landmark_rows(batch.codes)], axis=0)
            mapped, metric = self._for(scale)._ridged(batch, landmarks, rows.schema)
        axes = canonical_axes(mapped, metric, mapped.counts).keep(self.components)
        return self.restore(moments, {"scale": scale, "rows": landmarks, **vars(axes)})

    def _landmark_rows(self, codes: Ints) -> Ints:
        """Rows drawn from each class in turn, so that a rare class has its share."""
        shuffled = np.random.default_rng(self.seed).permutation(len(codes))
        by_class = shuffled[np.argsort(codes[shuffled], kind="stable")]
        turns = np.arange(len(codes)) - np.searchsorted(codes[by_class], codes[by_class])
        return np.asarray(by_class[np.argsort(turns, kind="stable")[: self.landmarks]])

    def _ridged(
        self, batch: Batch, landmarks: Floats, schema: Schema
    ) -> tuple[Moments, DenseMetric]:
        """Moments of the kernel values, and the metric of S + ridge·I in the feature space."""
        gram = self.features(landmarks, landmarks)
        form = Form(Schema(["kernel"] * gram.shape[1], schema.classes), False)
        weights = batch.frequencies

        def of_block(span: slice) -> Moments:
            return accumulate(
                Batch(self.features(batch.X[span], landmarks), batch.codes[span], weights[span]),
                form,
            )

        running: list[Moments] = []

        def take(part: Moments) -> None:
            running[:] = [merged([*running, part])]

        parallel.each(of_block, spans(0, len(batch), 4096), take)
        mapped = running[0]
        if mapped.dof <= 0:
            raise DiscrimError("too_few_rows", rows=f"{mapped.n:g}", classes=mapped.k)
        if self.kernel == "linear":
            basis = np.eye(gram.shape[1])
        else:
            values, vectors = np.linalg.eigh(gram)
            kept = values > 1e-9 * values.max()
            basis = vectors[:, kept] / np.sqrt(values[kept])
        covariance = mapped.within.project(basis).dense() / mapped.dof
        variance = np.trace(covariance) + mapped.between.project(basis).diagonal.sum() / mapped.n
        # By default the ridge fades as rows are added, as a prior's weight does.
        ridge = (self.ridge or 0.5 / mapped.n) * (variance or 1.0)
        upper = np.linalg.cholesky(covariance + ridge * np.eye(len(covariance)), upper=True)
        return mapped, DenseMetric(basis @ invert_upper(upper))
