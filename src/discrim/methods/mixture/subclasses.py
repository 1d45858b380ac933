"""Normal subclasses with one covariance, fitted by EM (Hastie and Tibshirani 1996)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from discrim.base.progress import checkpoint
from discrim.core import decisions
from discrim.core.arrays import Floats, Ints

_LEAST_ROWS = 3  # For each subclass.
_LEAST_AMOUNT = 1e-9
_TOLERANCE = 1e-5  # On the log likelihood of a row.


@dataclass(frozen=True)
class Subclasses:
    owners: Ints  # The class of each, in order.
    shares: Floats  # Of its class.
    means: Floats
    covariance: Floats

    def linear_form(self, amount: float) -> tuple[Floats, Floats, float]:
        """Slopes, constants and log-determinant, with the covariance shrunk toward the identity."""
        amount = max(amount, _LEAST_AMOUNT)
        shrunk = (1 - amount) * self.covariance + amount * np.eye(len(self.covariance))
        slopes = np.linalg.solve(shrunk, self.means.T).T
        constants = np.log(self.shares) - 0.5 * (slopes * self.means).sum(axis=1)
        return slopes, constants, float(np.linalg.slogdet(shrunk)[1])


def by_class(scores: Floats, owners: Ints, classes: int) -> Floats:
    """Subclasses' log densities, on the first axis, summed into their classes'."""
    summed = np.full((classes, *scores.shape[1:]), -np.inf)
    for label in np.unique(owners).tolist():
        summed[label] = decisions.log_sum(scores[owners == label])
    return summed


class SubclassEM:
    """Some standardized rows, class by class, and their scatter."""

    def __init__(self, Z: Floats, codes: Ints, weights: Floats) -> None:
        self._labels, rooted = np.unique(codes), Z * np.sqrt(weights)[:, None]
        self._classes = [(Z[codes == at], weights[codes == at]) for at in self._labels]
        self._scatter, self._n = rooted.T @ rooted, float(weights.sum())

    def fitted(self, count: int, amount: float, seed: int, starts: int, steps: int) -> Subclasses:
        """From the best of so many k-means starts, by at most so many EM steps."""
        rng, before = np.random.default_rng(seed), -np.inf
        memberships = [
            min((_k_means(*each, count, rng) for _ in range(starts)), key=lambda run: run[1])[0]
            for each in self._classes
        ]
        found = self._maximized(memberships)
        for _ in range(steps if count > 1 else 0):
            checkpoint()
            slopes, constants, log_det = found.linear_form(amount)
            # The rows' squares add a constant, beyond what the means explain of them.
            explained = np.concatenate([each.sum(axis=1) for each in memberships if len(each)])
            likelihood = -0.5 * self._n * log_det
            likelihood -= 0.5 * explained[explained > 1e-6] @ (slopes * found.means).sum(axis=1)
            for at, (Z, weights) in enumerate(self._classes):
                own = found.owners == self._labels[at]
                scores = slopes[own] @ Z.T + constants[own, None]
                densities = decisions.log_sum(scores)
                memberships[at] = np.exp(scores - densities) * weights
                likelihood += weights @ densities
            found = self._maximized(memberships)
            if abs(likelihood - before) < _TOLERANCE * self._n:
                break
            before = likelihood
        return found

    def _maximized(self, memberships: list[Floats]) -> Subclasses:
        """Each class's memberships are subclasses × rows, times the rows' weights."""
        sizes = np.concatenate([each.sum(axis=1) for each in memberships])
        sums = np.vstack(
            [each @ Z for each, (Z, _) in zip(memberships, self._classes, strict=True)]
        )
        owners, kept = np.repeat(self._labels, list(map(len, memberships))), sizes > 1e-6
        sizes, sums, owners = sizes[kept], sums[kept], owners[kept]
        means, shares = sums / sizes[:, None], sizes / np.bincount(owners, sizes)[owners]
        covariance = (self._scatter - sums.T @ means) / max(self._n - len(sizes), 1)
        return Subclasses(owners, shares, means, covariance)


def _k_means(
    Z: Floats, weights: Floats, count: int, rng: np.random.Generator
) -> tuple[Floats, float]:
    """Memberships and their loss, from centres drawn as in k-means++."""
    count = int(np.clip(min(weights.sum() // _LEAST_ROWS, len(Z)), 1, count))
    if count == 1:
        return weights[None], 0.0
    squares, nearest = np.einsum("ij,ij->i", Z, Z), np.full(len(Z), np.inf)
    distances, chances = np.empty((count, len(Z))), weights.cumsum()
    for at, draw in enumerate(rng.random(count)):
        row = np.searchsorted(chances, draw * chances[-1])
        distances[at] = squares + squares[row] - 2 * (Z @ Z[row])
        # The square root keeps a lone outlier from being drawn so often.
        nearest = np.minimum(nearest, distances[at])
        chances = (weights * np.sqrt(np.abs(nearest))).cumsum()
    for _ in range(4):
        memberships = (np.arange(len(distances))[:, None] == distances.argmin(axis=0)) * weights
        sizes = memberships.sum(axis=1)
        centres = (memberships @ Z)[sizes > 0] / sizes[sizes > 0, None]
        distances = np.square(centres).sum(axis=1)[:, None] - 2 * centres @ Z.T
    return memberships, float(weights @ distances.min(axis=0))
