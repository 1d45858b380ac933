"""What the chart of canonical scores shows: points, spreads, and the rule's regions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from discrim.analysis.fitting import Fit
from discrim.analysis.summary import Summary
from discrim.analysis.tables.functions import reported_axes
from discrim.base.messages import DiscrimError
from discrim.core import decisions
from discrim.core.arrays import Floats, Ints
from discrim.core.canonical import Axes
from discrim.core.given import given_moments
from discrim.core.rows import Batch, Rows, Schema
from discrim.core.sampling import class_sample
from discrim.model.model import Model
from discrim.rules.rule import Rule
from discrim.steps.step import TrainingData
from discrim.validation.schemes import Plan
from discrim.validation.validatable import training_part

Locator = Callable[[Ints], pl.DataFrame]

_FLATTERING_GAP, _FEW_ROWS_A_COLUMN, _MANY_COLUMNS, _FOLDS = 0.1, 3, 10, 5


@dataclass(frozen=True)
class ScorePlot:
    """On the first two axes, or the only one."""

    rule: Rule
    axes: Axes
    sample: Batch  # On the rule's columns or, if there is a `refit`, on the model's.
    locate: Locator | None  # Where rows lie in the user's files, by position.
    refit: Model | None = None  # To be fitted without each point, if training scores flatter.

    @staticmethod
    def of(
        fit: Fit, axes: Axes, summary: Summary, seed: int, locate: Locator | None
    ) -> "ScorePlot":
        model, rows = fit.model, training_part(fit.validatable.rows, fit.validatable.holdout)
        gap = (summary.training_accuracy or 0) - (
            1 if summary.accuracy is None else summary.accuracy
        )
        columns = len(rows.schema.columns)
        # A small textbook table keeps its territorial map, whatever its gap.
        pliable = columns > _MANY_COLUMNS or model.rule.has_feature_space
        flatter = rows.count < _FEW_ROWS_A_COLUMN * columns or (gap > _FLATTERING_GAP and pliable)
        if not flatter or rows.sizes.min() < 3:
            return ScorePlot(model.rule, axes, fit.sample, locate)
        return ScorePlot(model.rule, axes, class_sample(rows, len(fit.sample), seed), locate, model)

    @cached_property
    def _held_out_scores(self) -> Floats | None:
        """Each fold's axes are turned so that its centroids fall on those of the whole fit."""
        if (model := self.refit) is None:
            return None
        rows = Rows.of(replace(self.sample, start=0, index=None), model.schema)
        sample, recipe = (
            rows.concatenate(),
            model.recipe_for_folds(rows.totals() / rows.totals().sum()),
        )
        if sample.groups is not None:
            sample = replace(sample, groups=np.unique(sample.groups, return_inverse=True)[1])
        scores = np.zeros((len(sample), self.axes.count))
        try:
            folds = (
                Plan("kfold", _FOLDS)
                .scheme(rows.with_batch(sample), False, sample.groups is not None)
                .assign(sample, 0)
            )
            for fold in range(_FOLDS):
                data = TrainingData(
                    rows.with_batch(sample.take(folds != fold)), recipe.method.per_class_covariance
                )
                fitted, stages = Model.fit_stages(recipe, data)
                if (axes := reported_axes(fitted, stages[-1].moments, stages[-1].rows)) is not None:
                    own = fitted.rule.project(
                        fitted.filled(fitted.prepare(sample.X[folds == fold])), axes
                    )
                    present = fitted.rule.moments.present
                    turn = np.linalg.lstsq(axes.centroids[present], self.axes.centroids[present])[0]
                    scores[folds == fold] = own @ turn
        except DiscrimError:
            return None
        return scores

    @property
    def held_out(self) -> bool:
        return self._held_out_scores is not None

    @cached_property
    def scores(self) -> Floats:
        if self._held_out_scores is not None:
            return self._held_out_scores[:, :2]
        X = self.refit.filled(self.refit.prepare(self.sample.X)) if self.refit else self.sample.X
        return self.rule.project(X, self.axes)[:, :2]

    @cached_property
    def centroids(self) -> Floats:
        if not self.held_out:
            return self.axes.centroids[:, :2]
        members = (self.sample.codes == at for at in range(len(self.axes.centroids)))
        return np.array([self.scores[rows].mean(axis=0) for rows in members])

    @cached_property
    def spreads(self) -> list[Floats | None]:
        """Each class's covariance in the plane, where it has one."""
        members = (self.sample.codes == at for at in range(len(self.centroids)))
        return [_spread(self.scores[rows], self.sample.frequencies[rows]) for rows in members]

    @cached_property
    def _plane_rule(self) -> Rule | None:
        covariances = [np.eye(2) if spread is None else spread for spread in self.spreads]
        schema = Schema(["1", "2"], self.rule.moments.schema.classes)
        return self.rule.in_plane(given_moments(schema, self.centroids, covariances, None))

    @property
    def has_regions(self) -> bool:
        return self.axes.count > 1 and not self.held_out and self._plane_rule is not None

    def leads(self, points: Floats) -> Floats:
        """Classes × points: each class's lead over the rest, which is positive in its region."""
        assert self._plane_rule is not None
        merits = decisions.merits(self._plane_rule.scores(points), self._plane_rule.costs)
        return decisions.margins(merits.clip(-1e6), False)


def _spread(points: Floats, weights: Floats) -> Floats | None:
    if len(points) < 3:
        return None
    covariance = np.cov(points.T, aweights=weights)
    return covariance if np.linalg.det(covariance) > 1e-12 * np.trace(covariance) ** 2 else None
