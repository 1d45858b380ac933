"""Rules from class densities: by kernels, by neighbours, or given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from discrim.base.lazy import lazy
from discrim.base.messages import DiscrimError
from discrim.core.arrays import Floats, Ints, spans
from discrim.core.decisions import log
from discrim.core.kernels.scoring import finite
from discrim.core.whitening import Metric
from discrim.rules.rule import Rule

_TILE = 1024


@dataclass(frozen=True)
class Cloud:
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
class KernelDensityRule(DensityRule):
    clouds: Mapping[int, Cloud]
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
class NeighborRule(DensityRule):
    """f_j ∝ k_j / n_j in the least ball that holds k rows, with every row on its edge."""

    cloud: Cloud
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
class GivenDensityRule(DensityRule):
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
