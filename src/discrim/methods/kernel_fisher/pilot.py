"""A kernel rule on few landmarks, which shows at little cost how to fit the real one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from discrim.base import progress, threads
from discrim.core.arrays import Floats, Ints
from discrim.methods.kernel_fisher.posteriors import best_ridge
from discrim.methods.kernel_fisher.ridge import (
    Regression,
    for_choosing,
    left_out,
    nystroem_basis,
)
from discrim.methods.kernel_fisher.rule import KernelFunction
from discrim.tuning.inner_cv import CandidateScore, InnerCV

_LEAST_RELEVANCE = 0.02
_MOST_ROUNDS = 4
_ANOTHER_ROUND = 0.9  # If the last one brought the loss down to this share.
_EASY_ROW = 0.5  # Its chance of being a landmark, as a share of the mean loss.


def even_draw(codes: Ints, most: int, seed: int) -> Ints:
    """Rows drawn from each class in turn, so that a rare class has its share."""
    shuffled = np.random.default_rng(seed).permutation(len(codes))
    by_class = shuffled[np.argsort(codes[shuffled], kind="stable")]
    turns = np.arange(len(codes)) - np.searchsorted(codes[by_class], codes[by_class])
    return np.asarray(by_class[np.argsort(turns, kind="stable")[:most]])


@dataclass(frozen=True)
class Pilot:
    trial: InnerCV  # Its columns are standardized,
    relevance: Floats  # and then multiplied by this.
    kernel: KernelFunction
    landmarks: Ints
    ridges: Floats
    tried: CandidateScore  # At the best of the ridges.
    values: Floats  # Of the kernel: rows × landmarks.
    fit: Regression
    basis: Floats

    @staticmethod
    def best(
        trial: InnerCV,
        kernels: Sequence[KernelFunction],
        landmarks: Ints,
        ridges: Floats,
        relevance: Floats,
    ) -> Pilot:
        """Of some kernels that differ only in width."""
        batch, X = trial.batch, trial.batch.X * relevance
        arguments, weights = kernels[0].arguments(X, X[landmarks]), batch.frequencies
        if kernels[0].bounded:
            arguments = for_choosing(arguments)

        def of_kernel(kernel: KernelFunction) -> Pilot:
            values = kernel.of(arguments)
            features = values @ (basis := nystroem_basis(values[landmarks]))
            fit = Regression.of(features, batch.codes, weights, len(trial.counts))
            tried = best_ridge(trial, left_out(fit, features, weights, trial, ridges))
            return Pilot(trial, relevance, kernel, landmarks, ridges, tried, values, fit, basis)

        found = threads.parallel_map(of_kernel, progress.tracked(kernels, len(kernels)))
        return min(found, key=lambda each: round(each.tried.loss, 7))

    def on(self, landmarks: Ints, relevance: Floats) -> Pilot:
        return Pilot.best(self.trial, [self.kernel], landmarks, self.ridges, relevance)

    def more_landmarks(self, count: int, seed: int) -> Ints:
        """Its own, and then mostly rows that it classifies badly: the boundaries run by those."""
        losses = self.tried.losses.clip(0) + _EASY_ROW * self.tried.loss + 1e-6
        waits = np.random.default_rng(seed).exponential(size=len(losses))
        waits /= losses * self.trial.batch.frequencies
        waits[self.landmarks] = -1.0
        return np.argsort(waits, kind="stable")[:count]

    def by_relevance(self) -> Pilot:
        """With each column scaled by how much the rule depends on it; again while that pays."""
        before, after = self, self.on(self.landmarks, self._sensitivities())
        for _ in range(_MOST_ROUNDS - 1):
            if after.tried.loss >= _ANOTHER_ROUND * before.tried.loss:
                break
            before, after = after, after.on(self.landmarks, after._sensitivities())
        return before if before is not self and before.tried.loss < after.tried.loss else after

    def _sensitivities(self) -> Floats:
        """Weights each column's term in the distance by its mean square gradient, at a mean of 1.

        The gradient is that of each row's score for its own class.
        """
        batch, X = self.trial.batch, self.trial.batch.X * self.relevance
        coefficients = self.basis @ self.fit.solution(self.ridges[self.tried.options["at"]])
        terms = self.values * coefficients.T[batch.codes]
        gradients = self.kernel.gradients(X, X[self.landmarks], terms)
        found = self.trial.shares @ np.square(gradients * self.relevance)
        if not found.any():
            return self.relevance
        found /= found[found > 0].mean()
        factors = np.sqrt(found) if self.kernel.kind == "rbf" else found  # Which squares them.
        return np.asarray(factors.clip(_LEAST_RELEVANCE))
