"""Validation inside the training rows, by which a fit chooses its own settings."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from discrim.base import progress, threads
from discrim.base.lazy import lazy
from discrim.core import decisions
from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.kernels.accumulate import ScatterForm, accumulate
from discrim.core.moments import Moments
from discrim.core.options import ValueKind, number_where
from discrim.core.rows import Batch, Rows, Schema, count_codes
from discrim.core.sampling import class_chances, class_sample

COUNT_OR_AUTO = ValueKind(
    "count_or_auto", "N|auto", number_where(lambda count: count >= 1, whole=True, words=("auto",))
)
FOLDS = 5
MOST_ROWS = 3000
_MOST_WRITTEN_CELLS = 10_000_000
# Of two settings, the simpler stands unless the other is ahead by this many standard errors.
_NEAR = 0.5
_LEAST_GAIN = 0.75  # And by the loss of so many rows.
_LEADS = (0.02, 0.1, 0.3, 1.0, 2.5, 6.0, 20.0)  # The best class's median lead, at each temperature.


@dataclass(frozen=True)
class CandidateScore:
    """Some options, and how their rule did on the held-out rows."""

    options: Mapping[str, Any]
    losses: Floats  # Each row's Brier score.
    loss: float
    accuracy: float
    rescore: Callable[[], CandidateScore] | None = (
        None  # If a shortcut understates it: a slower trial.
    )


def least_loss(tried: Sequence[CandidateScore]) -> CandidateScore:
    return min(tried, key=lambda each: round(each.loss, 7))


@dataclass(frozen=True)
class InnerCV:
    """A sample of the training rows, in class order, with whole weights written out as rows."""

    batch: Batch
    schema: Schema
    folds: Ints
    class_loss_weights: (
        Floats  # Each class's share of the loss: its prior, times the cost of missing it.
    )
    sampled: bool
    whole: InnerCV | None = (
        None  # If some rows are kept out of the training: they are still judged.
    )

    @staticmethod
    def of(rows: Rows, emphasis: Floats, most: int = MOST_ROWS) -> InnerCV:
        sample = class_sample(rows, most, 0) if rows.count > most else rows.concatenate()
        written = min(most, max(len(sample), _MOST_WRITTEN_CELLS // max(sample.X.shape[1], 1)))
        batch, thinned = _written_out(sample, rows, written)
        batch = replace(batch, X=batch.X.astype(np.float64, copy=False))
        batch = batch.take(own_order(batch))
        return InnerCV(batch, rows.schema, _dealt(batch), emphasis, thinned or rows.count > most)

    def with_columns(self, X: Floats, schema: Schema) -> InnerCV:
        """The same rows and folds, with other columns."""
        return replace(self, batch=replace(self.batch, X=X), schema=schema)

    def without(self, positions: Ints) -> InnerCV:
        weights = self.batch.frequencies * ~np.isin(self.batch.positions, positions)
        return replace(self, batch=replace(self.batch, weights=weights), whole=self)

    @property
    def width(self) -> int:
        return int(self.batch.X.shape[1])

    @lazy
    def counts(self) -> Floats:
        return count_codes(self.batch.codes, len(self.class_loss_weights), self.batch.frequencies)

    @lazy
    def shares(self) -> Floats:
        """Each row's share of the loss."""
        if self.whole:
            return self.whole.shares
        codes = self.batch.codes
        shares = self.batch.frequencies * self.class_loss_weights[codes] / self.counts[codes]
        return np.asarray(shares / (shares.sum() or 1.0))

    def moments(self, rows: Mask, separate: bool = False) -> Moments:
        form = ScatterForm(self.schema, separate, len(self.batch) <= self.width)
        return accumulate(self.batch, form, np.flatnonzero(rows))

    def over_folds(self, work: Callable[[Mask], Floats]) -> Floats:
        """`work(held)` for each fold, joined. Its last axis is the held rows."""
        held = [self.folds == fold for fold in np.unique(self.folds)]
        together = 50_000 < self.batch.X.size < 2_000_000
        parts = threads.parallel_map(work, progress.tracked(held, len(held)), together)
        joined = np.empty((*parts[0].shape[:-1], len(self.folds)))
        for rows, part in zip(held, parts, strict=True):
            joined[..., rows] = part
        return joined

    def score(
        self, options: Sequence[Mapping[str, Any]], densities: Floats
    ) -> list[CandidateScore]:
        """From log densities, settings × classes × rows. A setting that has NaN is left out."""
        codes = self.batch.codes
        scores = densities.clip(-1e30) + np.log(self.class_loss_weights.clip(1e-30))[:, None]
        scores -= scores.max(axis=1, keepdims=True)
        scores = scores.astype(np.float32)
        accuracies = (scores.argmax(axis=1) == codes) @ self.shares
        losses = _tempered_brier(scores, codes, self.shares)
        return [
            CandidateScore(each, lost, float(lost @ self.shares), float(accuracy))
            for each, lost, accuracy in zip(options, losses, accuracies, strict=True)
            if not np.isnan(lost.sum())
        ]

    def within_se(self, one: CandidateScore, best: CandidateScore, errors: float = _NEAR) -> bool:
        """Whether `one` is behind by no more than so many standard errors of the difference."""
        behind = one.loss - best.loss
        deviations = (one.losses - best.losses - behind) * self.shares
        if self.batch.groups is not None:
            deviations = np.bincount(self.units, deviations)
        least = _LEAST_GAIN * self.shares @ self.shares  # A row's share, where they differ too.
        return bool(behind <= errors * np.linalg.norm(deviations) + least)

    def simplest_within_se(
        self, tried: Sequence[CandidateScore], errors: float = _NEAR
    ) -> CandidateScore:
        """The first that is near the best."""
        best = least_loss(tried)
        return next(each for each in tried if self.within_se(each, best, errors))

    @lazy
    def units(self) -> Ints:
        """Numbers the sets of rows that must be held out together."""
        return _units(self.batch)


def _written_out(batch: Batch, rows: Rows, most: int) -> tuple[Batch, bool]:
    """Counts become rows, about `most` at most, unless a row must be held out whole."""
    if batch.weights is None:
        return batch, False
    batch = batch.take(batch.weights > 0)
    weights = batch.frequencies
    if rows.whole_rows or batch.groups is not None or (weights % 1).any():
        return batch, False
    chances = class_chances(count_codes(batch.codes, len(rows.sizes), weights), most)[batch.codes]
    copies = np.random.default_rng(0).binomial(weights.astype(np.int64), chances)
    written = batch.take(np.repeat(np.arange(len(batch)), copies))
    return replace(written, weights=None), bool((chances < 1).any())


def own_order(batch: Batch) -> Ints:
    """By class and distance from the centre, so that neither row order nor units move the folds."""
    X = batch.X
    if not np.isfinite(X.sum()):
        X = np.where(np.isfinite(X), X, np.ma.masked_invalid(X).mean(axis=0).filled(0.0))
    squares = X - batch.frequencies @ X / batch.frequencies.sum()
    np.square(squares, out=squares)
    variances = batch.frequencies @ squares
    lengths = squares @ np.divide(1, variances, np.zeros(len(variances)), where=variances > 0)
    return np.lexsort((lengths.astype(np.float32), batch.codes))


def _units(batch: Batch) -> Ints:
    if batch.groups is None or (batch.groups == batch.groups[0]).all():
        return np.arange(len(batch))
    _, firsts, groups = np.unique(batch.groups, return_index=True, return_inverse=True)
    return np.asarray(firsts.argsort().argsort()[groups])


def _dealt(batch: Batch) -> Ints:
    return np.asarray(_units(batch) % FOLDS)


def _tempered_brier(scores: Floats, codes: Ints, shares: Floats) -> Floats:
    """Brier scores at the best of a few temperatures, which change no decision.

    Otherwise a rule that classifies well but is too sure, as on wide data, would lose.
    """
    rows = np.arange(len(codes))

    def brier(factors: Floats) -> Floats:
        found = decisions.posterior((scores * factors[:, None, None]).clip(-60).swapaxes(0, 1))
        return np.asarray(1 - 2 * found[codes, :, rows].T + np.square(found).sum(axis=0))

    leads = -np.where(scores < 0, scores, np.float32(-1e30)).max(axis=1)
    usual = np.median(leads, axis=1).clip(1e-6, 1e12)
    losses = np.array([brier(lead / usual) for lead in _LEADS])
    return np.asarray(losses[(losses @ shares).argmin(axis=0), np.arange(len(scores))], np.float64)
