"""Normal subclasses with one covariance, fitted by EM (Hastie and Tibshirani 1996)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from discrim.base.progress import checkpoint
from discrim.core import decisions
from discrim.core.arrays import Floats, Ints
from discrim.tuning.paths import LinearForm, shrunk_linear_form

# A class gets no more subclasses than leave each this many rows on average, to estimate its mean.
_LEAST_ROWS_PER_SUBCLASS = 3
# A subclass with less weight than this has lost all its rows, and is dropped.
_EMPTY_WEIGHT = 1e-6
# EM stops once the log likelihood of a row changes by less than this.
_TOLERANCE = 1e-5
# K-means only gives EM its start, so it need not converge.
_K_MEANS_STEPS = 4


@dataclass(frozen=True)
class Subclasses:
    """A fitted mixture, in standardized coordinates."""

    owners: Ints  # (n_subclasses,): the class of each, in ascending order.
    shares: Floats  # (n_subclasses,): each one's share of its class.
    means: Floats  # (n_subclasses, n_features)
    covariance: Floats  # (n_features, n_features), which they all share.

    def linear_form(self, shrinkage: float) -> LinearForm:
        """Return the functions that give ln share + ln density for each subclass."""
        form = shrunk_linear_form(self.covariance, self.means, shrinkage)
        return form._replace(constants=np.log(self.shares) + form.constants)


def summed_by_class(log_densities: Floats, owners: Ints, n_classes: int) -> Floats:
    """Return the classes' log densities, from their subclasses' along the first axis."""
    summed = np.full((n_classes, *log_densities.shape[1:]), -np.inf)
    for label in np.unique(owners).tolist():
        summed[label] = decisions.log_sum(log_densities[owners == label])
    return summed


class SubclassEM:
    """Fits mixtures to the standardized rows Z, of shape (n_samples, n_features).

    Throughout, a class's memberships have shape (n_subclasses, n_rows of the class). They are the
    chances that each row belongs to each subclass, times the row's weight.
    """

    def __init__(self, Z: Floats, codes: Ints, weights: Floats) -> None:
        self._labels = np.unique(codes)
        self._classes = [(Z[codes == label], weights[codes == label]) for label in self._labels]
        weighted = Z * np.sqrt(weights)[:, None]
        self._total_scatter = weighted.T @ weighted
        self._total_weight = float(weights.sum())

    def fit(
        self, n_subclasses: int, shrinkage: float, seed: int, n_starts: int, most_steps: int
    ) -> Subclasses:
        """Return the mixture that EM reaches from each class's best k-means start."""
        rng = np.random.default_rng(seed)
        memberships = []
        for Z, weights in self._classes:
            starts = [_k_means(Z, weights, n_subclasses, rng) for _ in range(n_starts)]
            best_start, _ = min(starts, key=lambda start: start[1])
            memberships.append(best_start)
        mixture = self._maximization(memberships)
        if n_subclasses == 1:
            return mixture
        previous_likelihood = -np.inf
        for _ in range(most_steps):
            checkpoint()
            memberships, likelihood = self._expectation(mixture, memberships, shrinkage)
            mixture = self._maximization(memberships)
            if abs(likelihood - previous_likelihood) < _TOLERANCE * self._total_weight:
                break
            previous_likelihood = likelihood
        return mixture

    def _expectation(
        self, mixture: Subclasses, previous: list[Floats], shrinkage: float
    ) -> tuple[list[Floats], float]:
        """Return the new memberships, and the log likelihood up to a constant."""
        slopes, constants, log_det = mixture.linear_form(shrinkage)
        # The linear form leaves out the rows' squared lengths. Their sum is a constant, plus what
        # the means explain of them.
        sizes = np.concatenate([memberships.sum(axis=1) for memberships in previous])
        likelihood = -0.5 * self._total_weight * log_det
        likelihood -= 0.5 * sizes[sizes > _EMPTY_WEIGHT] @ (slopes * mixture.means).sum(axis=1)
        memberships = []
        for label, (Z, weights) in zip(self._labels, self._classes, strict=True):
            subclasses = mixture.owners == label
            scores = slopes[subclasses] @ Z.T + constants[subclasses, None]
            log_densities = decisions.log_sum(scores)
            memberships.append(np.exp(scores - log_densities) * weights)
            likelihood += weights @ log_densities
        return memberships, float(likelihood)

    def _maximization(self, by_class: list[Floats]) -> Subclasses:
        """Return the mixture of greatest likelihood for each class's memberships."""
        sizes = np.concatenate([memberships.sum(axis=1) for memberships in by_class])
        pairs = zip(by_class, self._classes, strict=True)
        sums = np.vstack([memberships @ Z for memberships, (Z, _) in pairs])
        owners = np.repeat(self._labels, [len(memberships) for memberships in by_class])
        kept = sizes > _EMPTY_WEIGHT
        sizes = sizes[kept]
        sums = sums[kept]
        owners = owners[kept]
        means = sums / sizes[:, None]
        dof = max(self._total_weight - len(sizes), 1)
        return Subclasses(
            owners=owners,
            shares=sizes / np.bincount(owners, sizes)[owners],
            means=means,
            covariance=(self._total_scatter - sums.T @ means) / dof,
        )


def _k_means(
    Z: Floats, weights: Floats, most_clusters: int, rng: np.random.Generator
) -> tuple[Floats, float]:
    """Return one class's memberships, and their loss. The centres are drawn as in k-means++."""
    affordable = min(weights.sum() // _LEAST_ROWS_PER_SUBCLASS, len(Z))
    n_clusters = int(np.clip(affordable, 1, most_clusters))
    if n_clusters == 1:
        return weights[None], 0.0
    squared_lengths = np.einsum("ij,ij->i", Z, Z)
    distances = np.empty((n_clusters, len(Z)))
    nearest = np.full(len(Z), np.inf)
    cumulative_chances = weights.cumsum()
    for cluster, draw in enumerate(rng.random(n_clusters)):
        row = np.searchsorted(cumulative_chances, draw * cumulative_chances[-1])
        distances[cluster] = squared_lengths + squared_lengths[row] - 2 * (Z @ Z[row])
        nearest = np.minimum(nearest, distances[cluster])
        # The square root keeps a lone outlier from being drawn so often.
        cumulative_chances = (weights * np.sqrt(np.abs(nearest))).cumsum()
    for _ in range(_K_MEANS_STEPS):
        memberships = (np.arange(len(distances))[:, None] == distances.argmin(axis=0)) * weights
        sizes = memberships.sum(axis=1)
        centres = (memberships @ Z)[sizes > 0] / sizes[sizes > 0, None]
        # The rows' own squared lengths are left out, since they change no comparison.
        distances = np.square(centres).sum(axis=1)[:, None] - 2 * centres @ Z.T
    return memberships, float(weights @ distances.min(axis=0))
