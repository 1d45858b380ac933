"""Normal subclasses with one covariance, fitted by EM (Hastie and Tibshirani 1996)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from discrim.base.progress import checkpoint
from discrim.core import decisions
from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.rows import count_codes
from discrim.tuning.paths import LinearForm, shrunk_linear_form

# A class gets no more subclasses than leave each this many rows on average, to estimate its mean.
_LEAST_ROWS_PER_SUBCLASS = 3
# A subclass with less weight than this has lost all its rows, and is dropped.
_EMPTY_WEIGHT = 1e-6
# EM stops once the log likelihood of a row changes by less than this.
_TOLERANCE = 1e-5
# K-means only gives EM its start, so it need not converge.
_K_MEANS_STEPS = 4
# Classes whose sizes are within this factor are worked on together, padded to the largest.
_MOST_PADDING = 1.4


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
    """Return the classes' log densities, from their subclasses' along the first axis.

    `owners` holds each subclass's class, in ascending order.
    """
    summed = np.full((n_classes, *log_densities.shape[1:]), -np.inf)
    sizes = np.bincount(owners, minlength=n_classes)
    firsts = sizes.cumsum() - sizes
    for size in np.unique(sizes[sizes > 0]).tolist():  # The classes of each size, all at once.
        labels = np.flatnonzero(sizes == size)
        terms = log_densities[firsts[labels] + np.arange(size)[:, None]]
        summed[labels] = decisions.log_sum(terms) if size > 1 else terms[0]
    return summed


def affordable_subclasses(class_weights: Floats, class_rows: Floats | Ints) -> Ints:
    """Return the most subclasses that classes of these weights and numbers of rows may have."""
    affordable = np.minimum(class_weights // _LEAST_ROWS_PER_SUBCLASS, class_rows)
    return np.asarray(affordable.clip(1), np.intp)


class _Stack(NamedTuple):
    """The rows of some classes of like size, padded to one size with rows of no weight.

    A stack's memberships have shape (n_classes, n_subclasses, n_rows). They are the chances that
    each row belongs to each subclass of its class, times the row's weight.
    """

    classes: Ints  # (n_classes,): their indices among the classes that have rows.
    Z: Floats  # (n_classes, n_rows, n_features)
    weights: Floats  # (n_classes, n_rows)


def _stacks(Z: Floats, weights: Floats, codes: Ints, sizes: Ints) -> list[_Stack]:
    """Return the rows in stacks. `sizes` are the numbers of rows of the classes that have any."""
    by_class = np.argsort(codes, kind="stable")
    firsts = sizes.cumsum() - sizes
    bands = np.log(sizes.max() / sizes) // np.log(_MOST_PADDING)
    stacks = []
    for band in np.unique(bands):
        classes = np.flatnonzero(bands == band)
        places = np.arange(sizes[classes].max())
        is_real = places < sizes[classes, None]
        rows = by_class[firsts[classes, None] + np.where(is_real, places, 0)]
        stacks.append(_Stack(classes, Z[rows], np.where(is_real, weights[rows], 0.0)))
    return stacks


class SubclassEM:
    """Fits mixtures to the standardized rows Z, of shape (n_samples, n_features).

    Every class has places for the same number of subclasses. A place with no rows is not in use.
    """

    def __init__(self, Z: Floats, codes: Ints, weights: Floats) -> None:
        self._labels, sizes = np.unique(codes, return_counts=True)
        class_weights = count_codes(codes, codes.max() + 1, weights)[self._labels]
        self._affordable = affordable_subclasses(class_weights, sizes)
        self._stacks = _stacks(Z, weights, codes, sizes)
        weighted = Z * np.sqrt(weights)[:, None]
        self._total_scatter = weighted.T @ weighted
        self._total_weight = float(weights.sum())

    def fit(
        self, n_subclasses: int, shrinkage: float, seed: int, n_starts: int, most_steps: int
    ) -> Subclasses:
        """Return the mixture that EM reaches from each class's best k-means start."""
        counts = np.minimum(self._affordable, n_subclasses)
        if counts.max() == 1:
            mixture, _ = self._maximization([stack.weights[:, None] for stack in self._stacks])
            return mixture
        mixture, sizes = self._maximization(self._start(counts, seed, n_starts))
        previous_likelihood = -np.inf
        for _ in range(most_steps):
            checkpoint()
            memberships, likelihood = self._expectation(mixture, sizes, shrinkage)
            mixture, sizes = self._maximization(memberships)
            if abs(likelihood - previous_likelihood) < _TOLERANCE * self._total_weight:
                break
            previous_likelihood = likelihood
        return mixture

    def _start(self, counts: Ints, seed: int, n_starts: int) -> list[Floats]:
        """Return each stack's memberships, from each class's best clustering into its count."""
        in_use = np.arange(counts.max()) < counts[:, None]
        is_drawn = (in_use & (counts[:, None] > 1))[:, None].repeat(n_starts, axis=1)
        draws = np.zeros(is_drawn.shape)  # (n_classes, n_starts, n_subclasses)
        draws[is_drawn] = np.random.default_rng(seed).random(is_drawn.sum())
        by_stack = []
        for stack in self._stacks:
            starts = [
                _k_means(stack, in_use[stack.classes], draws[stack.classes, start])
                for start in range(n_starts)
            ]
            memberships, losses = map(np.array, zip(*starts, strict=True))
            by_stack.append(memberships[losses.argmin(axis=0), np.arange(len(stack.classes))])
        return by_stack

    def _expectation(
        self, mixture: Subclasses, sizes: Floats, shrinkage: float
    ) -> tuple[list[Floats], float]:
        """Return each stack's new memberships, and the log likelihood up to a constant."""
        form = mixture.linear_form(shrinkage)
        in_use = sizes > _EMPTY_WEIGHT
        # The linear form leaves out the rows' squared lengths. Their sum is a constant, plus what
        # the means explain of them.
        likelihood = -0.5 * self._total_weight * form.log_det
        likelihood -= 0.5 * sizes[in_use] @ (form.slopes * mixture.means).sum(axis=1)
        slopes = np.zeros((*sizes.shape, form.slopes.shape[1]))
        slopes[in_use] = form.slopes
        constants = np.full(sizes.shape, -np.inf)
        constants[in_use] = form.constants
        memberships = []
        for classes, Z, weights in self._stacks:
            scores = slopes[classes] @ Z.mT + constants[classes, :, None]
            log_densities = decisions.log_sum(scores.swapaxes(0, 1))
            log_densities[np.isinf(log_densities)] = 0.0  # Of a class that has next to no weight.
            memberships.append(np.exp(scores - log_densities[:, None]) * weights[:, None])
            likelihood += np.vdot(weights, log_densities)
        return memberships, float(likelihood)

    def _maximization(self, by_stack: list[Floats]) -> tuple[Subclasses, Floats]:
        """Return the mixture of greatest likelihood for these memberships, and their totals.

        The totals have shape (n_classes, n_subclasses).
        """
        all_sizes = np.empty((len(self._labels), by_stack[0].shape[1]))
        all_sums = np.empty((*all_sizes.shape, len(self._total_scatter)))
        for memberships, stack in zip(by_stack, self._stacks, strict=True):
            all_sizes[stack.classes] = memberships.sum(axis=2)
            all_sums[stack.classes] = memberships @ stack.Z
        in_use = all_sizes > _EMPTY_WEIGHT
        sizes = all_sizes[in_use]
        sums = all_sums[in_use]
        owners = np.repeat(self._labels, in_use.sum(axis=1))
        means = sums / sizes[:, None]
        dof = max(self._total_weight - len(sizes), 1)
        mixture = Subclasses(
            owners=owners,
            shares=sizes / np.bincount(owners, sizes)[owners],
            means=means,
            covariance=(self._total_scatter - sums.T @ means) / dof,
        )
        return mixture, all_sizes


def _k_means(stack: _Stack, in_use: Mask, draws: Floats) -> tuple[Floats, Floats]:
    """Return the stack's memberships, and each class's loss. Centres are drawn as in k-means++.

    `in_use` marks each class's clusters, and `draws` has a uniform number for each of them. Both
    have shape (n_classes, n_clusters).
    """
    _, Z, weights = stack
    classes = np.arange(len(Z))
    clusters = np.arange(in_use.shape[1])
    squared_lengths = np.vecdot(Z, Z)
    distances = np.empty((*in_use.shape, Z.shape[1]))
    nearest = np.full(weights.shape, np.inf)
    cumulative_chances = weights.cumsum(axis=1)
    for cluster in clusters:
        targets = draws[:, cluster] * cumulative_chances[:, -1]
        rows = (cumulative_chances < targets[:, None]).sum(axis=1)
        products = (Z @ Z[classes, rows, :, None])[:, :, 0]
        distances[:, cluster] = (
            squared_lengths + squared_lengths[classes, rows, None] - 2 * products
        )
        nearest = np.minimum(nearest, distances[:, cluster])
        # The square root keeps a lone outlier from being drawn so often.
        cumulative_chances = (weights * np.sqrt(np.abs(nearest))).cumsum(axis=1)
    distances[~in_use] = np.inf
    for _ in range(_K_MEANS_STEPS):
        memberships = (clusters[:, None] == distances.argmin(axis=1)[:, None]) * weights[:, None]
        sizes = memberships.sum(axis=2)
        centres = memberships @ Z / sizes.clip(1e-300)[:, :, None]
        # The rows' own squared lengths are left out, since they change no comparison.
        distances = np.vecdot(centres, centres)[:, :, None] - 2 * centres @ Z.mT
        distances[sizes == 0] = np.inf
    least = np.where(weights > 0, distances.min(axis=1), 0.0)
    return memberships, np.vecdot(weights, least)
