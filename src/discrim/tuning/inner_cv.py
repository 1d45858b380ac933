"""Cross-validation inside the training rows, by which a fit chooses its own settings."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from discrim.base.lazy import lazy
from discrim.core import decisions
from discrim.core.arrays import Floats, Ints, Mask, cached_rows, spans
from discrim.core.folds import Fold, over_folds
from discrim.core.held_out_scores import HeldOutScores
from discrim.core.kernels.accumulate import ScatterForm, accumulate
from discrim.core.moments import Moments
from discrim.core.rows import Batch, Rows, Schema, count_codes
from discrim.core.sampling import class_chances, class_sample

T = TypeVar("T")

# Five folds of up to 3,000 rows are enough to rank settings, and keep the cost of tuning from
# growing with the table.
N_FOLDS = 5
MOST_ROWS = 3000
# Counts are written out as rows only up to this many cells, which is 80 MB.
_MOST_EXPANDED_CELLS = 10_000_000
# Held-out densities, settings × classes × rows, are formed so many at a time, which is 40 MB.
MOST_DENSITIES = 5_000_000
# Folds run on threads only between these numbers of cells. With fewer the work is Python's own,
# and with more BLAS uses the cores by itself.
_LEAST_THREADED_CELLS = 50_000
_MOST_THREADED_CELLS = 2_000_000

# Of two settings, the simpler stands unless the other is ahead by this many standard errors, plus
# the loss of this many rows. It is a milder form of the one-standard-error rule. The second term
# keeps a single row from deciding where the losses hardly vary.
_STANDARD_ERRORS = 0.5
_LEAST_GAIN_IN_ROWS = 0.75
# A loss has clearly risen once it is this many standard errors above the least.
_CLEAR_RISE = 1.0
# Losses come from single-precision scores, so those that agree to this many decimals are tied.
LOSS_DECIMALS = 7
# The temperatures that are tried, each given as the best class's median lead in log odds. They
# span posteriors from nearly even to nearly certain.
_MEDIAN_LEADS = (0.02, 0.1, 0.3, 1.0, 2.5, 6.0, 20.0)


@dataclass(frozen=True)
class CandidateScore:
    """Some settings, and how their rule did on the held-out rows."""

    options: Mapping[str, Any]
    losses: Floats  # (n_samples,): each row's Brier score.
    loss: float  # Their mean, weighted by `InnerCV.shares`.
    accuracy: float
    log_densities: Floats  # (n_classes, n_samples), in single precision, up to a term of each row.
    # If a shortcut makes the candidate look worse than it is: what scores it with more care.
    rescore: Callable[[], CandidateScore] | None = None
    shortcut_penalty: float = 1.0  # The greatest factor by which the shortcut may raise the loss.

    @property
    def rounded_loss(self) -> float:
        """The loss for comparisons, so that rounding error decides no tie."""
        return round(self.loss, LOSS_DECIMALS)


def least_loss(candidates: Sequence[CandidateScore]) -> CandidateScore:
    """Return the candidate of least loss, and of several such the first."""
    return min(candidates, key=lambda candidate: candidate.rounded_loss)


@dataclass(frozen=True)
class InnerCV:
    """A sample of the training rows, divided into folds, on which settings are scored.

    The sample is in class order, with whole weights written out as rows. The folds depend on
    neither the rows' order nor the columns' units, and a group stays in one fold.

    Attributes
    ----------
    batch : Batch
        The sample. Its X is float64, of shape (n_samples, n_features).
    folds : array of shape (n_samples,)
        Each row's fold.
    class_loss_weights : array of shape (n_classes,)
        Each class's share of the loss: its prior, times the mean cost of missing it.
    sampled : bool
        True if the training rows are more than the sample.
    scored_as : InnerCV or None
        After `without`, the original, by which the rows that do not train are still scored.
    """

    batch: Batch
    schema: Schema
    folds: Ints
    class_loss_weights: Floats
    sampled: bool
    scored_as: InnerCV | None = None

    @staticmethod
    def of(rows: Rows, class_loss_weights: Floats, most_rows: int = MOST_ROWS) -> InnerCV:
        """Return the folds for about `most_rows` of the rows, with all those of small classes."""
        too_many = rows.count > most_rows
        sample = class_sample(rows, most_rows, 0) if too_many else rows.concatenate()
        rows_that_fit = _MOST_EXPANDED_CELLS // max(sample.X.shape[1], 1)
        most_expanded = min(most_rows, max(len(sample), rows_that_fit))
        batch, thinned = _with_counts_as_rows(sample, rows, most_expanded)
        batch = replace(batch, X=batch.X.astype(np.float64, copy=False))
        batch = batch.take(canonical_order(batch))
        return InnerCV(
            batch=batch,
            schema=rows.schema,
            folds=np.asarray(_units(batch) % N_FOLDS),
            class_loss_weights=class_loss_weights,
            sampled=thinned or too_many,
        )

    def with_columns(self, X: Floats, schema: Schema) -> InnerCV:
        """Return the same rows and folds, with other columns."""
        return replace(self, batch=replace(self.batch, X=X), schema=schema)

    def without(self, positions: Ints) -> InnerCV:
        """Return the folds, with the rows at these positions scored but never trained on."""
        weights = self.batch.frequencies * ~np.isin(self.batch.positions, positions)
        return replace(self, batch=replace(self.batch, weights=weights), scored_as=self)

    @property
    def width(self) -> int:
        """The number of columns."""
        return int(self.batch.X.shape[1])

    @property
    def n_classes(self) -> int:
        return len(self.class_loss_weights)

    @lazy
    def counts(self) -> Floats:
        """Each class's weight in the sample, shape (n_classes,)."""
        return count_codes(self.batch.codes, self.n_classes, self.batch.frequencies)

    @lazy
    def shares(self) -> Floats:
        """Each row's share of the loss, shape (n_samples,). They sum to 1."""
        if self.scored_as:
            return self.scored_as.shares
        codes = self.batch.codes
        shares = self.batch.frequencies * self.class_loss_weights[codes] / self.counts[codes]
        return np.asarray(shares / (shares.sum() or 1.0))

    @lazy
    def units(self) -> Ints:
        """Each row's group, numbered from 0, or its own index if there are no groups."""
        return _units(self.batch)

    def class_sums(self, values: Floats, weights: Floats) -> Floats:
        """Return each class's weighted sums, shape (n_classes, n_values), in double precision.

        `values` has the rows last, shape (n_values, n_samples).
        """
        labels, starts = self._class_starts
        sums = np.zeros((self.n_classes, len(values)))
        sums[labels] = np.add.reduceat(values * weights.astype(values.dtype), starts, axis=1).T
        return sums

    @lazy
    def _class_starts(self) -> tuple[Ints, Ints]:
        """The classes that have rows, and the index of the first row of each."""
        labels, starts = np.unique(self.batch.codes, return_index=True)
        return labels, starts

    def moments(self, rows: Mask, per_class: bool = False) -> Moments:
        """Return the moments of these rows of the sample."""
        wide = len(self.batch) <= self.width
        form = ScatterForm(self.schema, per_class, wide)
        return accumulate(self.batch, form, np.flatnonzero(rows))

    def over_folds(self, work: Callable[[Mask], Floats]) -> Floats:
        """Return the results of `work(held_out)` for all the folds, joined.

        `held_out` marks a fold's rows. `work` fits to the other rows, and returns an array whose
        last axis is the held-out rows. In the joined array, the last axis is all the rows.
        """

        def of_fold(fold: Fold) -> Floats:
            return work(fold.holds_out(self.batch))

        parallel = _LEAST_THREADED_CELLS < self.batch.X.size < _MOST_THREADED_CELLS
        numbers = np.unique(self.folds).tolist()
        results = over_folds(of_fold, lambda _: self.folds, numbers, parallel)
        places = np.argsort(self.folds, kind="stable").argsort()  # Once the rows are in fold order.
        joined = np.empty((*results[0].shape[:-1], len(self.folds)))
        for setting in np.ndindex(joined.shape[:-2]):
            by_fold = np.concatenate([result[setting] for result in results], axis=-1)
            joined[setting] = by_fold.take(places, axis=-1)
        return joined

    def in_turns(self, values: Sequence[T], settings_each: int = 1) -> list[Sequence[T]]:
        """Return the values in runs whose densities fit in memory together.

        Each value stands for so many settings, each with a density for every class and row.
        """
        densities_each = settings_each * self.n_classes * len(self.batch)
        at_a_time = max(MOST_DENSITIES // densities_each, 1)
        return [values[span] for span in spans(0, len(values), at_a_time)]

    def score(
        self, settings: Sequence[Mapping[str, Any]], log_densities: Floats
    ) -> list[CandidateScore]:
        """Return the score of each setting, from its held-out log densities.

        `log_densities` has shape (n_settings, n_classes, n_samples). A setting with NaN among
        them could not be fitted, and is left out.
        """
        at_a_time = cached_rows(log_densities[0].size)
        return [
            score
            for span in spans(0, len(settings), at_a_time)
            for score in self._score_together(settings[span], log_densities[span])
        ]

    def _score_together(
        self, settings: Sequence[Mapping[str, Any]], log_densities: Floats
    ) -> list[CandidateScore]:
        """Return `score` for settings whose densities are few enough to be worked on at once."""
        codes = self.batch.codes
        log_priors = np.log(self.class_loss_weights.clip(1e-30))[:, None]
        shifted = np.maximum(log_densities, -1e30)
        shifted += log_priors
        shifted -= shifted.max(axis=1, keepdims=True)
        scores = shifted.astype(np.float32, copy=False)
        predicted = np.array([decisions.first_best(of_setting, tie=0.0) for of_setting in scores])
        accuracies = (predicted == codes) @ self.shares
        losses_by_setting = _tempered_brier(scores, codes, self.shares, float(accuracies.max()))
        scores -= log_priors.astype(np.float32)
        return [
            CandidateScore(
                options=options,
                losses=losses,
                loss=float(losses @ self.shares),
                accuracy=float(accuracy),
                log_densities=of_setting,
            )
            for options, losses, accuracy, of_setting in zip(
                settings, losses_by_setting, accuracies, scores, strict=True
            )
            if not np.isnan(losses.sum())
        ]

    def search(
        self, n_settings: int, score_of: Callable[[int], CandidateScore], start: int
    ) -> list[CandidateScore]:
        """Return the scores of the settings that could be best, in the order of their positions.

        The settings lie along a path on which the loss falls and then rises, as it does with a
        penalty. It is followed from `start` in each direction, until the loss has clearly risen.
        """
        scores = {start: score_of(start)}
        for onward in (range(start - 1, -1, -1), range(start + 1, n_settings)):
            last = scores[start]
            for position in onward:
                if self.clearly_trails(last, least_loss(list(scores.values()))):
                    break
                last = scores[position] = score_of(position)
        return [scores[position] for position in sorted(scores)]

    def clearly_trails(self, candidate: CandidateScore, best: CandidateScore) -> bool:
        """Return True if the settings beyond `candidate`, on a path from `best`, can be ignored."""
        return not self.within_se(candidate, best, _CLEAR_RISE)

    def held_out(self, scores: Floats) -> HeldOutScores:
        """Return the sample's rows with these scores, of shape (n_classes, n_samples)."""
        batch = self.batch
        return HeldOutScores(scores.astype(np.float64), batch.codes, batch.frequencies, self.units)

    def within_se(
        self,
        candidate: CandidateScore,
        best: CandidateScore,
        standard_errors: float = _STANDARD_ERRORS,
    ) -> bool:
        """Return True if `candidate` trails by at most so many paired standard errors."""
        behind = candidate.loss - best.loss
        deviations: NDArray[Any] = (candidate.losses - best.losses - behind) * self.shares
        if self.batch.groups is not None:
            deviations = np.bincount(self.units, deviations)
        # Σ share² is 1/n for equal shares, and a typical row's share otherwise.
        least_gain = _LEAST_GAIN_IN_ROWS * self.shares @ self.shares
        return bool(behind <= standard_errors * np.linalg.norm(deviations) + least_gain)

    def simplest_within_se(
        self, candidates: Sequence[CandidateScore], standard_errors: float = _STANDARD_ERRORS
    ) -> CandidateScore:
        """Return the first candidate that is near the best. They must be listed simplest first."""
        best = least_loss(candidates)
        return next(
            candidate
            for candidate in candidates
            if self.within_se(candidate, best, standard_errors)
        )


def canonical_order(batch: Batch) -> Ints:
    """Return an order of the rows that depends on neither their given order nor their units.

    It is by class, and then by standardized distance from the centre.
    """
    return np.lexsort((distances_from_centre(batch), batch.codes))


def inner_folds(batch: Batch, distances: Floats) -> Ints:
    """Return the fold that `InnerCV.of` gives each of a few unweighted rows, in their own order.

    `distances` are from `distances_from_centre`, and can serve again when the classes change.
    """
    order = np.lexsort((distances, batch.codes))
    without_columns = replace(batch, X=batch.X[:, :0])
    folds = np.empty(len(batch), np.intp)
    folds[order] = _units(without_columns.take(order)) % N_FOLDS
    return folds


def distances_from_centre(batch: Batch) -> Floats:
    """Return each row's squared standardized distance from the centre, shape (n_samples,)."""
    X = batch.X
    if not np.isfinite(X.sum()):
        column_means = np.ma.masked_invalid(X).mean(axis=0).filled(0.0)
        X = np.where(np.isfinite(X), X, column_means)
    squares = X - batch.frequencies @ X / batch.frequencies.sum()
    np.square(squares, out=squares)
    variances = batch.frequencies @ squares
    precisions = np.divide(1, variances, np.zeros(len(variances)), where=variances > 0)
    # Single precision hides the rounding that a change of units brings.
    return np.asarray((squares @ precisions).astype(np.float32))


def _with_counts_as_rows(batch: Batch, rows: Rows, most_rows: int) -> tuple[Batch, bool]:
    """Return the batch with its counts written out, and whether they were thinned to `most_rows`.

    Weights stay as they are if they are fractional, or if a row must be held out whole.
    """
    if batch.weights is None:
        return batch, False
    batch = batch.take(batch.weights > 0)
    weights = batch.frequencies
    if rows.whole_rows or batch.groups is not None or (weights % 1).any():
        return batch, False
    class_totals = count_codes(batch.codes, len(rows.sizes), weights)
    chances = class_chances(class_totals, most_rows)[batch.codes]
    copies = np.random.default_rng(0).binomial(weights.astype(np.int64), chances)
    return batch.expanded(copies), bool((chances < 1).any())


def _units(batch: Batch) -> Ints:
    """Return each row's group, numbered in order of first appearance. One group counts as none."""
    if batch.groups is None or (batch.groups == batch.groups[0]).all():
        return np.arange(len(batch))
    _, first_rows, groups = np.unique(batch.groups, return_index=True, return_inverse=True)
    return np.asarray(first_rows.argsort().argsort()[groups])


def _tempered_brier(scores: Floats, codes: Ints, shares: Floats, accuracy: float) -> Floats:
    """Return each row's Brier score, at each setting's best temperature: (n_settings, n_samples).

    A temperature changes no decision. Without it, a rule that classifies well but is too sure,
    as on wide data, would lose. `scores` has shape (n_settings, n_classes, n_samples), and each
    row's best score is 0.

    The loss falls and then rises with the temperature. So the search starts from one that suits
    the `accuracy`, and widens only while some setting does best at an end of those tried.
    """
    true_cells = np.ravel_multi_index((codes, np.arange(len(codes))), scores.shape[1:])
    median_leads = np.median(_leads(scores), axis=1).clip(1e-6, 1e12)
    odds = np.empty_like(scores)

    def brier(lead: float) -> Floats:
        np.multiply(scores, (lead / median_leads)[:, None, None], out=odds)
        # The floor keeps the squared odds from being subnormal, which is very slow.
        np.exp(np.maximum(odds, -40, out=odds), out=odds)
        totals = odds.sum(axis=1)
        of_true_class = odds.reshape(len(odds), -1).take(true_cells, axis=1)
        squares = np.einsum("skr,skr->sr", odds, odds)
        return np.asarray(1 - 2 * of_true_class / totals + squares / np.square(totals))

    # A row that is right as often as the rule leads by about −ln(1 − accuracy), or a little more.
    likely = np.searchsorted(_MEDIAN_LEADS, -np.log(np.fmax(1 - accuracy, 1e-30)))
    first = last = min(int(likely), len(_MEDIAN_LEADS) - 1)
    losses = [brier(_MEDIAN_LEADS[first])]
    while True:
        best = (np.array(losses) @ shares).argmin(axis=0)
        if first > 0 and best.min() == 0:
            first -= 1
            losses.insert(0, brier(_MEDIAN_LEADS[first]))
        elif last < len(_MEDIAN_LEADS) - 1 and best.max() == last - first:
            last += 1
            losses.append(brier(_MEDIAN_LEADS[last]))
        else:
            return np.asarray(np.array(losses)[best, np.arange(len(scores))], np.float64)


def _leads(scores: Floats) -> Floats:
    """Return how far each row's best score of 0 leads the next: (n_settings, n_samples).

    Classes that tie for the best are passed over.
    """
    # Negative floats that are read as signed integers rise with their size, and zero is above all.
    nearest = scores.view(np.int32).min(axis=1).view(np.float32)
    return np.asarray(np.where(nearest < 0, -nearest, np.float32(1e30)))
