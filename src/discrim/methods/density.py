"""Bayes' rule with any class densities: given, or estimated by kernels or by neighbours."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from discrim.backends.scoring import finite
from discrim.core.arrays import Floats, Ints, spans
from discrim.core.decisions import log
from discrim.core.moments import Moments
from discrim.core.options import COUNT, POSITIVE, choice, option
from discrim.core.priors import by_class
from discrim.core.rows import Batch, Rows
from discrim.core.whitening import Metric
from discrim.messages import DiscrimError, Message
from discrim.methods.method import PooledMethod, costs_option, priors_option, shrinkage_option
from discrim.rules.covariance import class_metrics, pooled_metric
from discrim.rules.rule import Rule, State, stated
from discrim.runtime.lazy import lazy

# Time grows as rows × rows: ten-fold validation at the limit takes minutes.
MOST_ROWS = 200_000
_TILE = 1024


@dataclass(frozen=True)
class _Cloud:
    """Training rows in a whitened metric."""

    metric: Metric
    origin: Floats
    points: Floats
    weights: Floats

    @lazy
    def half_squares(self) -> Floats:
        return np.asarray(0.5 * np.square(self.points).sum(axis=1))

    def place(self, block: Floats) -> Floats:
        return finite(self.metric.whiten(block - self.origin))

    def log_kernel_density(self, block: Floats, bandwidth: float) -> Floats:
        """Summed tile by tile in log space, so that far rows do not underflow."""
        placed, sharpness = self.place(block), bandwidth**-2
        queries, constants = (
            placed * sharpness,
            np.log(self.weights) - sharpness * self.half_squares,
        )
        total = np.full(len(block), -np.inf)
        for tile in spans(0, len(self.points), _TILE):
            terms = queries @ self.points[tile].T
            terms += constants[tile]
            top = terms.max(axis=1)
            terms -= top[:, None]
            total = np.logaddexp(total, top + np.log(np.exp(terms, out=terms).sum(axis=1)))
        volume = self.metric.rank * np.log(2 * np.pi / sharpness) + self.metric.log_det
        own = sharpness * np.square(placed).sum(axis=1)
        return finite(total - 0.5 * (own + volume) - np.log(self.weights.sum()))


@dataclass(frozen=True, kw_only=True)
class DensityRule(Rule):
    def block_log_densities(self, block: Floats) -> Floats:
        raise NotImplementedError

    def block_scores(self, block: Floats) -> Floats:
        assert self.priors is not None
        log_priors = log(self.priors)[:, None]
        scores = self.block_log_densities(block) + log_priors
        # A row that no class can produce leaves the priors as they were.
        return np.where(np.isneginf(scores).all(axis=0), log_priors, scores)


@dataclass(frozen=True, kw_only=True)
class _KernelRule(DensityRule):
    clouds: Mapping[int, _Cloud]
    bandwidths: Floats

    def block_log_densities(self, block: Floats) -> Floats:
        densities = np.full((self.n_classes, len(block)), -np.inf)
        for label, cloud in self.clouds.items():
            densities[label] = cloud.log_kernel_density(block, self.bandwidths[label])
        return densities

    @lazy
    def block_size(self) -> int:
        return 96


@dataclass(frozen=True, kw_only=True)
class _NeighborRule(DensityRule):
    """f_j ∝ k_j / n_j in the least ball that holds k rows, with every row on its edge."""

    cloud: _Cloud
    codes: Ints
    neighbors: int

    def block_log_densities(self, block: Floats) -> Floats:
        cloud = self.cloud
        enough = min(int(np.ceil(self.neighbors / cloud.weights.min())), len(self.codes))
        placed = np.column_stack([cloud.place(block), np.ones(len(block))])
        rows, near, distances = _candidates(placed @ self._references, enough)
        # Each row's candidates in order, padded to one length.
        places = np.arange(len(rows)) - np.searchsorted(rows, np.arange(len(block)))[rows]
        padded, weights = np.full((2, len(block), places.max() + 1), np.inf)
        padded[rows, places], weights[rows, places] = distances, cloud.weights[near]
        order = padded.argsort(axis=1)
        short = np.take_along_axis(weights, order, 1).cumsum(axis=1) < self.neighbors
        each = np.arange(len(block))
        radius = padded[each, order[each, short.sum(axis=1).clip(max=enough - 1)]]
        within = distances <= _with_ties(radius)[rows]
        rows, inside = rows[within], near[within]
        cells = self.codes[inside].astype(np.intp) * len(block) + rows
        votes = np.bincount(cells, cloud.weights[inside], self.n_classes * len(block))
        return log(votes.reshape(self.n_classes, -1) / self.moments.counts.clip(1e-300)[:, None])

    @lazy
    def _references(self) -> Floats:
        """[x, 1] times this is half the squared distance, less a term for x alone."""
        return np.vstack([-self.cloud.points.T, self.cloud.half_squares])

    @lazy
    def block_size(self) -> int:
        return max((1 << 19) // len(self.codes), 16)


def _with_ties(radius: Floats) -> Floats:
    return np.asarray(radius + 1e-10 * (1 + np.abs(radius)))


def _candidates(distances: Floats, enough: int) -> tuple[Ints, Ints, Floats]:
    """The rows, columns and values of a few cells, among them each row's `enough` least.

    The least of each of several sets of columns are different cells, so they bound those.
    """
    count = distances.shape[1]
    sets = min(max(6 * enough, 256), count)
    least = distances[:, : count - count % sets].reshape(len(distances), -1, sets).min(axis=1)
    least.partition(enough - 1, axis=1)
    cells = np.flatnonzero(distances <= _with_ties(least[:, enough - 1])[:, None])
    return *np.divmod(cells, count), distances.ravel()[cells]


@dataclass(frozen=True, kw_only=True)
class _GivenRule(DensityRule):
    distributions: Sequence[Any]

    def block_log_densities(self, block: Floats) -> Floats:
        finite(block)
        return np.array([self._log_density(label, block) for label in range(self.n_classes)])

    def _log_density(self, label: int, block: Floats) -> Floats:
        given = self.distributions[label]
        # SciPy's newer discrete distributions have both methods; their density is infinite.
        for name in ("logpdf", "logpmf"):
            if hasattr(given, name):
                values = np.asarray(getattr(given, name)(block), dtype=np.float64)
                if not np.isposinf(values).any():
                    break
        else:
            values = (
                log(np.asarray(given(block), dtype=np.float64))
                if callable(given)
                else np.array(np.nan)
            )
        if values.shape == block.shape:  # A univariate law: the columns are independent.
            values = values.sum(axis=1)
        if values.size != len(block) or not (values < np.inf).all():
            raise DiscrimError("bad_density", label=self.moments.schema.classes[label])
        return values.reshape(-1)


@dataclass(frozen=True, kw_only=True)
class DensityState(State):
    rows: Floats
    codes: Ints
    weights: Floats
    bandwidth: float | None = None
    neighbors: int | None = None

    @property
    def held_rows(self) -> int:
        return len(self.rows)

    def sentences(self) -> list[Message]:
        return super().sentences() + stated(bandwidth=self.bandwidth, neighbors=self.neighbors)


def _by_class(density: Any, classes: Sequence[str]) -> Any:
    return density if isinstance(density, str) else by_class(density, classes, "density")


@dataclass(frozen=True, kw_only=True)
class Density(PooledMethod):
    name = "density"
    gathers = True
    probabilistic = True
    state = DensityState

    priors: Floats | None = priors_option()
    costs: Floats | None = costs_option()
    shrinkage: float | str = shrinkage_option(needs={"covariance": ("pooled",)})
    density: str | Sequence[Any] = option(
        choice("kernel", "neighbors", or_else=Mapping), "kernel", for_classes=_by_class
    )
    covariance: str = option(choice("pooled", "separate"), "pooled", needs={"density": ("kernel",)})
    bandwidth: float | None = option(POSITIVE, needs={"density": ("kernel",)})
    neighbors: int | None = option(COUNT, needs={"density": ("neighbors",)})

    @property
    def separate(self) -> bool:
        return self.covariance == "separate"

    @property
    def title(self) -> Message:
        return self.variant(self.density) if isinstance(self.density, str) else super().title

    def restore(self, moments: Moments, state: DensityState) -> Rule:
        rows = Rows.of(Batch(state.rows, state.codes, state.weights), moments.schema)
        settled = replace(
            self,
            shrinkage=state.shrinkage or 0.0,
            bandwidth=state.bandwidth or self.bandwidth,
            neighbors=state.neighbors,
        )
        return settled.build(moments, rows)

    def build(self, moments: Moments, rows: Rows | None) -> Rule:
        shared: dict[str, Any] = {"priors": self.class_priors(moments), "costs": self.costs}
        if not isinstance(self.density, str):
            return _GivenRule(moments=moments, distributions=self.density, **shared)
        assert rows is not None
        if rows.count > MOST_ROWS:
            raise DiscrimError("too_many_for_density", rows=rows.count, most=MOST_ROWS)
        batch = rows.where(lambda batch: batch.frequencies > 0).gather()
        X, weights = batch.X.astype(np.float64), batch.frequencies
        state: dict[str, Any] = {"rows": X, "codes": batch.codes, "weights": weights}
        if self.separate:
            moments, metrics, notices = class_metrics(moments, rows)
        else:
            moments, pooled, state["shrinkage"], notices = pooled_metric(
                moments, rows, self.shrinkage
            )
            metrics = [pooled] * moments.k
        shared |= {"moments": moments, "notices": notices}
        typical_size = moments.n / moments.k

        if self.density == "neighbors":
            count = state["neighbors"] = self.neighbors or int(np.sqrt(typical_size)) | 1
            cloud = _Cloud(
                metrics[0], moments.centre, metrics[0].whiten(X - moments.centre), weights
            )
            return _NeighborRule(
                cloud=cloud,
                codes=batch.codes,
                neighbors=count,
                state=DensityState(**state),
                **shared,
            )
        # Scott's rule. In one metric the classes share a bandwidth, so that none is favoured.
        sizes = (
            moments.counts.clip(1) if self.separate else np.full(len(moments.counts), typical_size)
        )
        bandwidths = (
            np.full(len(sizes), self.bandwidth)
            if self.bandwidth
            else sizes ** (-1 / (metrics[0].rank + 4))
        )
        if not self.separate:
            state["bandwidth"] = float(bandwidths[0])
        clouds = {}
        for label, metric in zip(np.flatnonzero(moments.present).tolist(), metrics, strict=True):
            members, mean = batch.codes == label, moments.means[label]
            clouds[label] = _Cloud(metric, mean, metric.whiten(X[members] - mean), weights[members])
        return _KernelRule(
            clouds=clouds, bandwidths=bandwidths, state=DensityState(**state), **shared
        )
