"""SPSS's casewise statistics: each row's best and second class, and the same without the row."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy.special import chdtrc

from discrim.analysis.classifier import Classified, Classifier
from discrim.core import decisions
from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.canonical import Axes
from discrim.core.rows import Batch
from discrim.data.dataset import Dataset
from discrim.rules.rule import Rule
from discrim.validation.leave_one_out import LeaveOneOut

# Limits that keep the table readable. Of a larger table, it lists only the misclassified and the
# unlabelled rows, up to so many. It gives the scores on the first canonical functions only.
MOST_CASEWISE_ROWS = 2000
_MAX_FUNCTIONS = 10


def lists_every_row(dataset: Dataset) -> bool:
    """Return whether the data are few enough for the casewise table to have every row."""
    return dataset.row_counts.counts.total() <= MOST_CASEWISE_ROWS


@dataclass(frozen=True)
class _Measurements:
    """How far some rows are from each class, with NaN where a row has no result."""

    scores: Floats  # (n_classes, n_samples)
    distances: Floats  # (n_classes, n_samples), squared.
    df: float  # A distance's degrees of freedom, or NaN if it is not chi-square.


@dataclass(frozen=True)
class Casewise:
    """Makes the rows of the table `casewise`, for one piece of the data at a time.

    Attributes
    ----------
    classifier : Classifier
    leave_one_out : LeaveOneOut or None
        That of the final rule, if its rows can be left out one by one in closed form. Otherwise
        the validation's held-out scores stand in, with no distances.
    every_row : bool
        Whether to list every row, or only those that are misclassified or unlabelled.
    """

    classifier: Classifier
    leave_one_out: LeaveOneOut | None
    every_row: bool

    def wanted(self, classified: Classified) -> Mask:
        """Return which rows belong in the table, shape (n_samples,)."""
        has_class = classified.predicted >= 0
        if self.every_row:
            return has_class
        return has_class & (classified.misclassified | classified.cases.unlabelled)

    def frame(self, classified: Classified, rows: Ints) -> pl.DataFrame:
        """Return the table for the rows with these indices.

        A row has its number and actual class, its best two classes, its canonical scores, and then
        its best two classes when it is held out, under names that begin with `validated_`.
        """
        model = self.classifier.model
        X = classified.X[rows]
        columns = [self.classifier.labels("actual", classified.cases.codes[rows])]
        columns += self._best_two("", self._by_fitted_rule(X, classified.scores[:, rows]))
        if self.classifier.axes is not None:
            canonical_scores = model.rule.project(model.filled(X), self.classifier.axes).T
            for number, scores in enumerate(canonical_scores[:_MAX_FUNCTIONS], 1):
                columns.append(pl.Series(f"score_{number}", scores))
        if self.leave_one_out is None:
            held_out = _by_validation(classified, rows)
        else:
            held_out = _by_leave_one_out(classified, rows, self.leave_one_out)
        columns += self._best_two("validated_", held_out)
        return classified.cases.whereabouts(rows).hstack(columns)

    @cached_property
    def _axes_for_distances(self) -> Axes | None:
        """The canonical axes, if they are all kept and the rule has their pooled covariance.

        As in SPSS, the linear rule's distances are measured among the scores on these.
        """
        rule = self.classifier.model.rule
        axes = self.classifier.axes
        all_kept = axes is not None and axes.count == len(axes.eigenvalues)
        return axes if all_kept and rule.degree == 1 and rule.state.shrinkage == 0 else None

    def _by_fitted_rule(self, X: Floats, scores: Floats) -> _Measurements:
        """Return the rows' `scores`, with distances for the complete rows if the rule has any."""
        rule = self.classifier.model.rule
        distances = np.full(scores.shape, np.nan)
        complete = ~np.isnan(X).any(axis=1)
        axes = self._axes_for_distances
        if axes is not None:
            points = rule.project(X[complete], axes)
            for label, centroid in enumerate(axes.centroids):
                distances[label, complete] = np.square(points - centroid).sum(axis=1)
            return _Measurements(scores, distances, axes.count)
        has_linear_axes = rule.axes is not None and not rule.has_feature_space
        if rule.normal_laws is None and not has_linear_axes:
            return _Measurements(scores, distances, np.nan)
        distances[:, complete] = rule.distances(X[complete]).T
        return _Measurements(scores, distances, _degrees_of_freedom(rule))

    def _best_two(self, prefix: str, measurements: _Measurements) -> list[pl.Series]:
        """Return the columns on each row's best and second class, with `prefix` on their names.

        `p_value` is SPSS's P(D>d | G=g): the chance that a member of the best class is as far out.
        """
        rule = self.classifier.model.rule
        known = ~np.isnan(measurements.scores).any(axis=0)
        scores = np.where(known, measurements.scores, 0.0)
        rows = np.arange(scores.shape[1])

        best = rule.decide(scores).astype(np.intp)
        # Clipping leaves even an impossible class ahead of the one that is struck out.
        merits = decisions.merits(scores, rule.costs).clip(-1e300)
        merits[best, rows] = -np.inf
        second = merits.argmax(axis=0)
        posteriors = np.where(known & rule.probabilistic, decisions.posterior(scores), np.nan)
        best_distances = measurements.distances[best, rows]

        def labels(name: str, codes: Ints) -> pl.Series:
            return self.classifier.labels(prefix + name, np.where(known, codes, -1))

        def numbers(name: str, values: Floats) -> pl.Series:
            return pl.Series(prefix + name, values, nan_to_null=True)

        return [
            labels("predicted", best),
            numbers("p_value", chdtrc(measurements.df, best_distances.clip(0))),
            numbers("df", np.where(np.isnan(best_distances), np.nan, measurements.df)),
            numbers("posterior", posteriors[best, rows]),
            numbers("d2", best_distances),
            labels("second", second),
            numbers("second_posterior", posteriors[second, rows]),
            numbers("second_d2", measurements.distances[second, rows]),
        ]


def _by_validation(classified: Classified, rows: Ints) -> _Measurements:
    """Return each row's scores in the first repeat that held it out, with no distances."""
    scores = np.full((len(classified.scores), len(rows)), np.nan)
    for scored in reversed(classified.held_out):
        entry_of_row = np.full(len(classified.cases), -1)
        entry_of_row[classified.rows_of(scored)] = np.arange(len(scored))
        entries = entry_of_row[rows]
        held_out = entries >= 0
        scores[:, held_out] = scored.scores[:, entries[held_out]]
    return _Measurements(scores, np.full(scores.shape, np.nan), np.nan)


def _by_leave_one_out(
    classified: Classified, rows: Ints, leave_one_out: LeaveOneOut
) -> _Measurements:
    """Return the scores and distances of each complete training row, without it in the fit."""
    cases = classified.cases
    scores = np.full((len(classified.scores), len(rows)), np.nan)
    distances = np.full(scores.shape, np.nan)
    trained_on = (cases.used & ~classified.tested)[rows]
    can_leave_out = trained_on & ~np.isnan(classified.X[rows]).any(axis=1)
    left_out = rows[can_leave_out]
    if len(left_out):
        index_among_used = cases.used.cumsum() - 1
        weights = classified.batch.frequencies[index_among_used[left_out]]
        batch = Batch(classified.X[left_out], cases.codes[left_out], weights)
        scores[:, can_leave_out], distances[:, can_leave_out] = leave_one_out.scores_and_distances(
            batch
        )
    return _Measurements(scores, distances, _degrees_of_freedom(leave_one_out.rule))


def _degrees_of_freedom(rule: Rule) -> float:
    """Return the degrees of freedom of the rule's squared distances, or NaN if it has none.

    A distance is taken as chi-square only in a covariance that is used just as it was estimated.
    """
    has_estimated_covariance = rule.class_metrics or rule.state.shrinkage == 0
    if rule.state.regularized or not has_estimated_covariance:
        return np.nan
    if rule.axes:
        return rule.axes.count
    if rule.normal_laws is None:
        return np.nan
    metrics, _ = rule.normal_laws
    return metrics[0].rank
