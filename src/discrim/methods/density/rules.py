"""The three rules of the density method: by kernels, by neighbours, and from given densities."""

from __future__ import annotations

from abc import abstractmethod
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

# Kernel values are worked out for so many new rows and training rows at a time, to stay in cache.
_KERNEL_BLOCK_ROWS = 96
_KERNEL_TILE_ROWS = 1024
# Distances that differ by less than this, relatively, differ by rounding alone.
_TIED_DISTANCE = 1e-10


@dataclass(frozen=True)
class WhitenedRows:
    """Training rows in coordinates where the metric's distance is Euclidean."""

    metric: Metric
    origin: Floats  # (n_features,)
    points: Floats  # (n_training, rank)
    weights: Floats  # (n_training,)

    @staticmethod
    def of(X: Floats, weights: Floats, metric: Metric, origin: Floats) -> WhitenedRows:
        return WhitenedRows(metric, origin, metric.whiten(X - origin), weights)

    @lazy
    def half_squares(self) -> Floats:
        """Half of each point's squared length, shape (n_training,)."""
        return np.asarray(0.5 * np.square(self.points).sum(axis=1))

    def whiten(self, block: Floats) -> Floats:
        """Return new rows in the same coordinates, shape (n_samples, rank)."""
        return finite(self.metric.whiten(block - self.origin))

    def log_kernel_density(self, block: Floats, bandwidth: float) -> Floats:
        """Return the log of the Gaussian kernel density at each new row, shape (n_samples,).

        It is summed in log space, so that far rows do not underflow.
        """
        whitened = self.whiten(block)
        precision = bandwidth**-2
        # −|x − z|²/2 is x'z − |z|²/2 − |x|²/2. The last term is added once, after the sum.
        queries = whitened * precision
        constants = np.log(self.weights) - precision * self.half_squares
        total = np.full(len(block), -np.inf)
        for tile in spans(0, len(self.points), _KERNEL_TILE_ROWS):
            terms = queries @ self.points[tile].T
            terms += constants[tile]
            top = terms.max(axis=1)
            terms -= top[:, None]
            total = np.logaddexp(total, top + np.log(np.exp(terms, out=terms).sum(axis=1)))
        squared_lengths = precision * np.square(whitened).sum(axis=1)
        normalizer = self.metric.rank * np.log(2 * np.pi / precision) + self.metric.log_det
        return finite(total - 0.5 * (squared_lengths + normalizer) - np.log(self.weights.sum()))


@dataclass(frozen=True, kw_only=True)
class DensityRule(Rule):
    """Bayes' rule for the densities that a subclass gives."""

    @abstractmethod
    def block_log_densities(self, block: Floats) -> Floats:
        """Return the log density of each row in each class, shape (n_classes, n_samples)."""

    def block_scores(self, block: Floats) -> Floats:
        assert self.priors is not None
        log_priors = log(self.priors)[:, None]
        scores = self.block_log_densities(block) + log_priors
        # A row that no class can produce leaves the priors as they were.
        return np.where(np.isneginf(scores).all(axis=0), log_priors, scores)


@dataclass(frozen=True, kw_only=True)
class KernelDensityRule(DensityRule):
    """Each class's density is the mean of Gaussian kernels on its training rows."""

    training: Mapping[int, WhitenedRows]  # By class code, for the classes that have rows.
    bandwidths: Floats  # (n_classes,)

    def block_log_densities(self, block: Floats) -> Floats:
        densities = np.full((self.n_classes, len(block)), -np.inf)
        for label, rows in self.training.items():
            densities[label] = rows.log_kernel_density(block, self.bandwidths[label])
        return densities

    @lazy
    def block_size(self) -> int:
        return _KERNEL_BLOCK_ROWS


@dataclass(frozen=True, kw_only=True)
class NeighborRule(DensityRule):
    """Class j's density is proportional to k_j / n_j.

    k_j is the class's weight in the least ball about the new row that holds a weight of
    `neighbors`. Every training row on the ball's edge counts.
    """

    training: WhitenedRows
    codes: Ints  # (n_training,)
    neighbors: int

    def block_log_densities(self, block: Floats) -> Floats:
        weights = self.training.weights
        # Even the lightest rows reach the weight that is wanted, if there are this many of them.
        most_needed = min(int(np.ceil(self.neighbors / weights.min())), len(self.codes))
        queries = np.column_stack([self.training.whiten(block), np.ones(len(block))])
        rows, neighbors, distances = _nearby_pairs(queries @ self._references, most_needed)
        radii = self._radii(len(block), rows, distances, weights[neighbors], most_needed)
        inside = distances <= _with_ties(radii)[rows]
        rows = rows[inside]
        neighbors = neighbors[inside]
        cells = self.codes[neighbors].astype(np.intp) * len(block) + rows
        votes = np.bincount(cells, weights[neighbors], self.n_classes * len(block))
        return log(votes.reshape(self.n_classes, -1) / self.moments.counts.clip(1e-300)[:, None])

    def _radii(
        self, n_rows: int, rows: Ints, distances: Floats, weights: Floats, most_needed: int
    ) -> Floats:
        """Return the distance at which each row's ball has its weight, from the nearby pairs."""
        every_row = np.arange(n_rows)
        # The pairs are laid out with a line for each row, padded with infinity to one length.
        places = np.arange(len(rows)) - np.searchsorted(rows, every_row)[rows]
        padded_distances, padded_weights = np.full((2, n_rows, places.max() + 1), np.inf)
        padded_distances[rows, places] = distances
        padded_weights[rows, places] = weights
        order = padded_distances.argsort(axis=1)
        too_light = np.take_along_axis(padded_weights, order, 1).cumsum(axis=1) < self.neighbors
        last_needed = too_light.sum(axis=1).clip(max=most_needed - 1)
        return np.asarray(padded_distances[every_row, order[every_row, last_needed]])

    @lazy
    def _references(self) -> Floats:
        """[x, 1] times this is half the squared distance, less a term that depends on x alone."""
        return np.vstack([-self.training.points.T, self.training.half_squares])

    @lazy
    def block_size(self) -> int:
        return max((1 << 19) // len(self.codes), 16)


def _with_ties(radius: Floats) -> Floats:
    return np.asarray(radius + _TIED_DISTANCE * (1 + np.abs(radius)))


def _nearby_pairs(distances: Floats, count: int) -> tuple[Ints, Ints, Floats]:
    """Return the rows, columns and values of a few cells, among them each row's `count` least.

    This is quicker than partitioning whole rows. The columns are dealt into sets. The sets' minima
    are different cells, so the `count`-th least of them bounds the `count` least of all.
    """
    n_columns = distances.shape[1]
    n_sets = min(max(6 * count, 256), n_columns)  # With more sets, the bound is tighter.
    dealt = distances[:, : n_columns - n_columns % n_sets].reshape(len(distances), -1, n_sets)
    minima = dealt.min(axis=1)
    minima.partition(count - 1, axis=1)
    cells = np.flatnonzero(distances <= _with_ties(minima[:, count - 1])[:, None])
    rows, columns = np.divmod(cells, n_columns)
    return rows, columns, distances.ravel()[cells]


@dataclass(frozen=True, kw_only=True)
class GivenDensityRule(DensityRule):
    """Each class's density is a SciPy distribution, or a function of the rows."""

    distributions: Sequence[Any]

    def block_log_densities(self, block: Floats) -> Floats:
        finite(block)
        return np.array([self._log_density(label, block) for label in range(self.n_classes)])

    def _log_density(self, label: int, block: Floats) -> Floats:
        values = _evaluated(self.distributions[label], block)
        if values.shape == block.shape:  # A univariate law: the columns are independent.
            values = values.sum(axis=1)
        if values.size != len(block) or not (values < np.inf).all():
            raise DiscrimError("bad_density", label=self.moments.schema.classes[label])
        return values.reshape(-1)


def _evaluated(distribution: Any, block: Floats) -> Floats:
    """Return the log densities in whatever shape the distribution gives, or NaN if it has none."""
    # SciPy's newer discrete distributions have both methods, and their density is infinite.
    for name in ("logpdf", "logpmf"):
        if hasattr(distribution, name):
            values = np.asarray(getattr(distribution, name)(block), dtype=np.float64)
            if not np.isposinf(values).any():
                return values
    if callable(distribution):
        return log(np.asarray(distribution(block), dtype=np.float64))
    return np.array(np.nan)
