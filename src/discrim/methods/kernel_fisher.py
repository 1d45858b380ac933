"""Fisher's rule in a kernel's feature space, on a Nyström basis of landmark rows."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from discrim.backends.accumulate import Form, accumulate
from discrim.backends.moments import moments_of
from discrim.backends.scoring import finite
from discrim.core.arrays import Floats, Ints, spans
from discrim.core.canonical import Axes, canonical_axes
from discrim.core.moments import Moments, merged
from discrim.core.options import COUNT, POSITIVE, SEED, choice, option
from discrim.core.rank import flat_columns
from discrim.core.rows import Batch, Rows, Schema
from discrim.core.scatter import invert_upper, total
from discrim.core.whitening import DenseMetric
from discrim.messages import DiscrimError
from discrim.methods.method import Method, components_option
from discrim.rules.covariance import pooled_metric
from discrim.rules.linear import LinearRule
from discrim.rules.rule import Rule, State
from discrim.runtime import threads
from discrim.runtime.lazy import lazy


@dataclass(frozen=True, kw_only=True)
class KernelState(State):
    scale: Floats
    landmarks: Floats
    axes: Axes  # From kernel values to discriminant scores.

    @property
    def held_rows(self) -> int:
        return len(self.landmarks)


@dataclass(frozen=True, kw_only=True)
class _KernelRule(Rule):
    method: KernelFisher
    state: KernelState

    @property
    def has_feature_space(self) -> bool:
        return True

    def block_features(self, block: Floats) -> Floats:
        standardized = finite((block - self.moments.centre) * self.state.scale)
        return self.method.features(standardized, self.state.landmarks)

    def block_projection(self, block: Floats) -> Floats:
        return finite(self.state.axes.scores(self.block_features(block))).T

    def in_plane(self, plane: Moments) -> Rule:
        return LinearRule(moments=plane, metric=DenseMetric(np.eye(2)), bias=np.zeros(plane.k))

    def block_scores(self, block: Floats) -> Floats:
        centroids = self.state.axes.centroids
        scores = (
            centroids @ self.block_projection(block)
            - 0.5 * np.square(centroids).sum(axis=1)[:, None]
        )
        return np.where(self.moments.present[:, None], scores, -np.inf)

    def block_distances(self, block: Floats) -> Floats:
        scores = self.block_projection(block).T
        return np.array(
            [np.square(scores - mean).sum(axis=1) for mean in self.state.axes.centroids]
        )

    @lazy
    def block_size(self) -> int:
        return 256


@dataclass(frozen=True, kw_only=True)
class KernelFisher(Method):
    name = "kernel-fisher"
    gathers = True
    state = KernelState

    components: float | None = components_option()
    kernel: str = option(choice("rbf", "polynomial", "linear"), "rbf")
    gamma: float | None = option(POSITIVE, needs={"kernel": ("rbf", "polynomial")})
    degree: int = option(COUNT, 3, needs={"kernel": ("polynomial",)})
    ridge: float | None = option(POSITIVE)
    landmarks: int = option(COUNT, 500)
    seed: int = option(SEED, 0)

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

    def restore(self, moments: Moments, state: KernelState) -> Rule:
        return _KernelRule(
            moments=moments, method=self._for(state.scale), state=state, axes=state.axes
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
            mapped, metric, _, _ = pooled_metric(moments_of(plain, False), plain, "when-needed")
        else:
            landmarks = np.unique(batch.X[self._landmark_rows(batch.codes)], axis=0)
            mapped, metric = self._for(scale)._ridged(batch, landmarks, rows.schema)
        axes = canonical_axes(mapped, metric, mapped.counts).keep(self.components)
        return self.restore(moments, KernelState(scale=scale, landmarks=landmarks, axes=axes))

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

        threads.each(of_block, spans(0, len(batch), 4096), take)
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
