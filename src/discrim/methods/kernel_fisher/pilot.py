"""The pilot: a kernel rule on few landmarks, which shows at little cost how to fit the real one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from discrim.base import progress, threads
from discrim.core.arrays import Floats, Ints
from discrim.methods.kernel_fisher.kernels import KernelFunction
from discrim.methods.kernel_fisher.posteriors import best_ridge
from discrim.methods.kernel_fisher.ridge import (
    LeftOutValues,
    Regression,
    in_tuning_precision,
    nystroem_basis,
    nystroem_features,
)
from discrim.tuning.inner_cv import CandidateScore, InnerCV

# A faded column keeps this much of its scale, so that a later round can bring it back.
_LEAST_RELEVANCE = 0.02
# Relevance is learned from the rows that judge it, so each round overfits a little more. There
# is another only if the last brought the loss down to this share, and four at most.
_LOSS_RATIO_TO_GO_ON = 0.9
_MOST_RELEVANCE_ROUNDS = 4
# A row's chance of becoming a landmark goes by its loss plus this share of the mean loss, so that
# the insides of the classes get some landmarks too.
_EASY_ROW_SHARE = 0.5


def even_draw(codes: Ints, most: int, seed: int) -> Ints:
    """Return the indices of rows drawn from each class in turn, so that a rare class has some."""
    shuffled = np.random.default_rng(seed).permutation(len(codes))
    by_class = shuffled[np.argsort(codes[shuffled], kind="stable")]
    ranks_in_class = np.arange(len(codes)) - np.searchsorted(codes[by_class], codes[by_class])
    return np.asarray(by_class[np.argsort(ranks_in_class, kind="stable")[:most]])


@dataclass(frozen=True, kw_only=True)
class Pilot:
    """A fit with one kernel and one set of landmarks, at the best of some ridges."""

    cv: InnerCV  # Its columns are standardized.
    relevance: Floats  # (n_features,): the kernel takes the columns times this.
    kernel: KernelFunction
    landmarks: Ints  # Indices of the rows of `cv`.
    ridges: Floats  # Those that were tried.
    searched: bool  # Whether they were searched, and not all tried.
    position: int  # That of the best of them.
    score: CandidateScore  # At that ridge.
    used_share: float  # The effective degrees of freedom at that ridge, over the landmarks.
    kernel_values: Floats  # (n_samples, n_landmarks)
    basis: Floats  # From `nystroem_basis`.
    regression: Regression

    @staticmethod
    def best(
        cv: InnerCV,
        kernels: Sequence[KernelFunction],
        landmarks: Ints,
        ridges: Floats,
        relevance: Floats,
        start: int | None,
    ) -> Pilot:
        """Return the pilot of least loss, among kernels that differ only in an ascending γ.

        Given the position of a ridge from which to `start`, it searches, and passes over the
        ridges and kernels beyond one that clearly trails. Otherwise it tries them all.
        """
        batch = cv.batch
        weights = batch.frequencies
        X = batch.X * relevance
        arguments = kernels[0].arguments(X, X[landmarks])
        if kernels[0].bounded:
            arguments = in_tuning_precision(arguments)

        def of_kernel(kernel: KernelFunction) -> Pilot:
            kernel_values = kernel.of_arguments(arguments)
            basis = nystroem_basis(kernel_values[landmarks])
            features = nystroem_features(kernel_values, basis)
            regression = Regression.of(features, batch.codes, weights, cv.n_classes)
            values = LeftOutValues(regression, features, weights, cv, ridges)
            best = best_ridge(cv, values, start)
            return Pilot(
                cv=cv,
                relevance=relevance,
                kernel=kernel,
                landmarks=landmarks,
                ridges=ridges,
                searched=start is not None,
                position=best.position,
                score=best.score,
                used_share=values.degrees_of_freedom[best.position] / len(landmarks),
                kernel_values=kernel_values,
                basis=basis,
                regression=regression,
            )

        first = kernels if start is None else kernels[:2]
        pilots = threads.parallel_map(of_kernel, progress.tracked(first, len(first)))
        for kernel in kernels[len(first) :]:
            if not cv.clearly_trails(pilots[-1].score, pilots[-2].score):
                pilots.append(of_kernel(kernel))
        return min(pilots, key=lambda pilot: pilot.score.rounded_loss)

    def refitted(self, landmarks: Ints, relevance: Floats) -> Pilot:
        """Return the pilot with the same kernel, on other landmarks or otherwise scaled columns."""
        start = self.position if self.searched else None
        return Pilot.best(self.cv, [self.kernel], landmarks, self.ridges, relevance, start)

    def more_landmarks(self, count: int, seed: int) -> Ints:
        """Return its own landmarks, and then mostly rows that it classifies badly, `count` in all.

        The boundaries run near those rows.
        """
        losses = self.score.losses.clip(0) + _EASY_ROW_SHARE * self.score.loss + 1e-6
        # Sorting exponential draws over the weights is weighted sampling without replacement.
        keys = np.random.default_rng(seed).exponential(size=len(losses))
        keys /= losses * self.cv.batch.frequencies
        keys[self.landmarks] = -1.0
        return np.argsort(keys, kind="stable")[:count]

    def with_relevance(self) -> Pilot:
        """Return the pilot with each column scaled by how much the rule depends on it.

        That is done once, and again while it pays.
        """
        previous = self
        latest = self.refitted(self.landmarks, self._next_relevance())
        for _ in range(_MOST_RELEVANCE_ROUNDS - 1):
            if latest.score.loss >= _LOSS_RATIO_TO_GO_ON * previous.score.loss:
                break
            previous = latest
            latest = latest.refitted(self.landmarks, latest._next_relevance())
        if previous is not self and previous.score.loss < latest.score.loss:
            return previous
        return latest

    def _next_relevance(self) -> Floats:
        """Return the factors that weight each column's term in the distance by its importance.

        Its importance is the mean square gradient of each row's fitted value for its own class,
        scaled to a mean of 1 over the columns.
        """
        batch = self.cv.batch
        X = batch.X * self.relevance
        coefficients = self.basis @ self.regression.coefficients(self.ridges[self.position])
        terms = self.kernel_values * coefficients.T.take(batch.codes, axis=0)
        gradients = self.kernel.gradients(X, X[self.landmarks], terms)
        importance = self.cv.shares @ np.square(gradients * self.relevance)
        if not importance.any():
            return self.relevance
        importance /= importance[importance > 0].mean()
        # The Gaussian kernel squares each column's difference, and so its factor too.
        factors = np.sqrt(importance) if self.kernel.kind == "rbf" else importance
        return np.asarray(factors.clip(_LEAST_RELEVANCE))
