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

# A larger table lists only its misclassified and unlabelled rows.
MOST_CASEWISE_ROWS = 2000
_MOST_FUNCTIONS = 10


def lists_every_row(dataset: Dataset) -> bool:
    return dataset.row_counts.counts.total() <= MOST_CASEWISE_ROWS


@dataclass(frozen=True)
class _Measured:
    """Classes × rows, with NaN where a row has no result."""

    scores: Floats
    distances: Floats
    df: float

    @staticmethod
    def unknown(classes: int, rows: int, df: float = np.nan) -> _Measured:
        return _Measured(np.full((classes, rows), np.nan), np.full((classes, rows), np.nan), df)


@dataclass(frozen=True)
class Casewise:
    classifier: Classifier
    # Of the final rule, if its rows can be left out one by one. Otherwise the validation stands in.
    leave_one_out: LeaveOneOut | None
    every_row: bool

    def wanted(self, classified: Classified) -> Mask:
        notable = self.every_row | classified.misclassified | classified.cases.unlabelled
        return np.asarray((classified.predicted >= 0) & notable)

    def frame(self, classified: Classified, rows: Ints) -> pl.DataFrame:
        model, axes, X = self.classifier.model, self.classifier.axes, classified.X[rows]
        original = self._original(X, classified.scores[:, rows])
        columns = [self.classifier.labels("actual", classified.cases.codes[rows])]
        columns += self._best_two("", original)
        if axes is not None:
            scores = model.rule.project(model.filled(X), axes).T[:_MOST_FUNCTIONS]
            columns += [pl.Series(f"score_{at + 1}", each) for at, each in enumerate(scores)]
        columns += self._best_two("validated_", self._validated(classified, rows))
        return classified.cases.whereabouts(rows).hstack(columns)

    @cached_property
    def _plane(self) -> Axes | None:
        """The canonical axes, if they are all there and the rule has their pooled covariance."""
        rule, axes = self.classifier.model.rule, self.classifier.axes
        whole = axes is not None and axes.count == len(axes.eigenvalues)
        return axes if whole and rule.degree == 1 and rule.state.shrinkage == 0 else None

    def _original(self, X: Floats, scores: Floats) -> _Measured:
        """As in SPSS, the linear rule's distances are among the canonical scores."""
        model, distances = self.classifier.model, np.full(scores.shape, np.nan)
        whole, rule = ~np.isnan(X).any(axis=1), model.rule
        if (axes := self._plane) is not None:
            points = rule.project(X[whole], axes)
            distances[:, whole] = [np.square(points - each).sum(axis=1) for each in axes.centroids]
            return _Measured(scores, distances, axes.count)
        if rule.normal_laws is None and (rule.axes is None or rule.has_feature_space):
            return _Measured(scores, distances, np.nan)
        distances[:, whole] = rule.distances(X[whole]).T
        return _Measured(scores, distances, self._df(rule))

    @staticmethod
    def _df(rule: Rule) -> float:
        """That of a distance, if it is chi-square: in a covariance that is as it was estimated."""
        if rule.state.regularized or not (rule.class_metrics or rule.state.shrinkage == 0):
            return np.nan
        if rule.axes:
            return rule.axes.count
        return rule.normal_laws[0][0].rank if rule.normal_laws else np.nan

    def _validated(self, classified: Classified, rows: Ints) -> _Measured:
        cases, classes = classified.cases, len(classified.scores)
        places = cases.used.cumsum() - 1  # Among the rows that are used.
        if (updates := self.leave_one_out) is None:
            found = _Measured.unknown(classes, len(rows))
            for scored in reversed(classified.held_out):
                entries = np.full(len(cases), -1)
                entries[scored.positions - cases.start] = np.arange(len(scored))
                own = np.where(cases.used[rows], entries[places[rows]], -1)
                found.scores[:, own >= 0] = scored.scores[:, own[own >= 0]]
            return found
        found = _Measured.unknown(classes, len(rows), self._df(updates.rule))
        trained = (cases.used & ~classified.tested)[rows]
        trained &= ~np.isnan(classified.X[rows]).any(axis=1)
        chosen = rows[trained]
        if len(chosen):
            weights = classified.batch.frequencies[places[chosen]]
            batch = Batch(classified.X[chosen], cases.codes[chosen], weights)
            found.scores[:, trained], found.distances[:, trained] = updates.measured(batch)
        return found

    def _best_two(self, prefix: str, measured: _Measured) -> list[pl.Series]:
        rule, scores = self.classifier.model.rule, measured.scores
        known, each = ~np.isnan(scores).any(axis=0), np.arange(scores.shape[1])
        scores = np.where(known, scores, 0.0)
        best, merits = rule.decide(scores).astype(np.intp), decisions.merits(scores, rule.costs)
        rivals = np.where(np.arange(len(scores))[:, None] == best, -np.inf, merits.clip(-1e300))
        second = rivals.argmax(axis=0)
        posteriors = np.where(known & rule.probabilistic, decisions.posterior(scores), np.nan)
        nearest = measured.distances[best, each]
        columns = {
            "predicted": np.where(known, best, -1),
            "p_value": chdtrc(measured.df, nearest.clip(0)),
            "df": np.where(np.isnan(nearest), np.nan, measured.df),
            "posterior": posteriors[best, each],
            "d2": nearest,
            "second": np.where(known, second, -1),
            "second_posterior": posteriors[second, each],
            "second_d2": measured.distances[second, each],
        }
        return [
            self.classifier.labels(prefix + name, values)
            if name in ("predicted", "second")
            else pl.Series(prefix + name, values, nan_to_null=True)
            for name, values in columns.items()
        ]
