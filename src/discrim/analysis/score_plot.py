"""What the chart of canonical scores shows: points, spreads, and the rule's regions.

Training scores can show classes far apart that held-out rows would not bear out. The points are
then held-out scores, from a small cross-validation of the plotted sample.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import polars as pl

from discrim.analysis.fitting import Fit
from discrim.analysis.summary import Summary
from discrim.analysis.tables.functions import reported_axes
from discrim.base.messages import DiscrimError
from discrim.core import decisions
from discrim.core.arrays import Floats, Ints
from discrim.core.canonical import Axes
from discrim.core.folds import Fold, over_folds
from discrim.core.given import given_moments
from discrim.core.rows import Batch, Rows, Schema
from discrim.core.sampling import class_sample
from discrim.model.model import Model
from discrim.model.recipe import Recipe
from discrim.rules.rule import Rule
from discrim.steps.step import TrainingData
from discrim.validation.schemes import Plan
from discrim.validation.validatable import training_part

# From rows' positions to a table of where they lie in the user's files.
Locator = Callable[[Ints], pl.DataFrame]

# Training scores are taken to flatter with under so many rows to a column, or when a flexible
# rule's training accuracy exceeds its held-out accuracy by more than so much. These limits are
# judgements: a held-out chart is more honest, but it has no regions.
_FEW_ROWS_PER_COLUMN = 3
_FLATTERING_EXCESS = 0.1
_MANY_COLUMNS = 10  # A rule is flexible if it has more than these, or a kernel.
# Held-out scores take few folds, to be quick, and need each class to keep two training rows.
_FOLDS = 5
_LEAST_CLASS_ROWS_TO_REFIT = 3

# A class has an ellipse if its points span the plane. That takes three, and a determinant that is
# more than rounding error beside the squared trace.
_LEAST_POINTS_FOR_SPREAD = 3
_FLAT_SPREAD = 1e-12
# Stands in for the −inf of an impossible class, so that every lead is finite and can be contoured.
_LOWEST_MERIT = -1e6


@dataclass(frozen=True, kw_only=True)
class ScorePlot:
    """A sample of training rows on the first two canonical axes, or on the only one.

    Everything is computed when it is first asked for, so a run with no chart pays nothing.

    Attributes
    ----------
    rule : Rule
        The fitted rule.
    axes : Axes
        Its canonical axes.
    sample : Batch
        The rows to plot. They are on the rule's columns or, if there is a `model_to_refit`, on the
        columns before its steps.
    locate : callable or None
        Gives where rows lie in the user's files, from their positions. None for streamed rows.
    model_to_refit : Model or None
        The model to fit without each point, if training scores would flatter.
    """

    rule: Rule
    axes: Axes
    sample: Batch
    locate: Locator | None
    model_to_refit: Model | None = None

    @staticmethod
    def of(
        fit: Fit, axes: Axes, summary: Summary, seed: int, locate: Locator | None
    ) -> "ScorePlot":
        """Return the plot of a fit: of held-out scores if training scores would flatter."""
        model = fit.model
        plot = ScorePlot(rule=model.rule, axes=axes, sample=fit.sample, locate=locate)
        rows = training_part(fit.validatable.rows, fit.validatable.holdout)
        can_refit = rows.sizes.min() >= _LEAST_CLASS_ROWS_TO_REFIT
        if can_refit and _training_scores_flatter(model, rows, summary):
            sample = class_sample(rows, len(fit.sample), seed)
            return replace(plot, sample=sample, model_to_refit=model)
        return plot

    @cached_property
    def _held_out_scores(self) -> Floats | None:
        """Shape (n_samples, n_axes), or None if they are not wanted or a fold cannot be fitted."""
        if self.model_to_refit is None:
            return None
        try:
            return _held_out_scores(self.model_to_refit, self.sample, self.axes)
        except DiscrimError:
            return None

    @property
    def held_out(self) -> bool:
        """Whether the points are held-out scores."""
        return self._held_out_scores is not None

    @cached_property
    def scores(self) -> Floats:
        """The points, shape (n_samples, 2), or (n_samples, 1) if there is one axis."""
        if self._held_out_scores is not None:
            return self._held_out_scores[:, :2]
        X = self.sample.X
        model = self.model_to_refit
        if model is not None:  # The refits failed, and the sample has yet to go through the steps.
            X = model.filled(model.prepare(X))
        return self.rule.project(X, self.axes)[:, :2]

    @cached_property
    def centroids(self) -> Floats:
        """The classes' means, shape (n_classes, 2), or (n_classes, 1) if there is one axis."""
        if not self.held_out:
            return self.axes.centroids[:, :2]
        codes = range(len(self.axes.centroids))
        return np.array([self.scores[self.sample.codes == code].mean(axis=0) for code in codes])

    @cached_property
    def class_covariances(self) -> list[Floats | None]:
        """Each class's covariance in the plane, shape (2, 2), or None where it is singular."""
        spreads = []
        for code in range(len(self.centroids)):
            members = self.sample.codes == code
            spreads.append(_spread(self.scores[members], self.sample.frequencies[members]))
        return spreads

    @cached_property
    def _plane_rule(self) -> Rule | None:
        """The same kind of rule on the two plotted scores alone, if the rule has such a form."""
        covariances = [np.eye(2) if spread is None else spread for spread in self.class_covariances]
        schema = Schema(["1", "2"], self.rule.moments.schema.classes)
        return self.rule.in_plane(given_moments(schema, self.centroids, covariances, None))

    @property
    def has_regions(self) -> bool:
        """Whether the chart can show each class's region, as in SPSS's territorial map."""
        return self.axes.count > 1 and not self.held_out and self._plane_rule is not None

    def leads(self, points: Floats) -> Floats:
        """Return each class's lead over its nearest rival, shape (n_classes, n_points).

        A lead is positive in the class's region. `points` has shape (n_points, 2).
        """
        assert self._plane_rule is not None
        merits = decisions.merits(self._plane_rule.scores(points), self._plane_rule.costs)
        return decisions.margins(merits.clip(_LOWEST_MERIT), False)


def _training_scores_flatter(model: Model, rows: Rows, summary: Summary) -> bool:
    """Return whether the training rows' scores would overstate how well the classes separate."""
    n_features = len(rows.schema.columns)
    if rows.count < _FEW_ROWS_PER_COLUMN * n_features:
        return True
    if summary.accuracy is None or summary.training_accuracy is None:
        return False
    # A small textbook table keeps its territorial map, whatever its accuracies.
    flexible = n_features > _MANY_COLUMNS or model.rule.has_feature_space
    return flexible and summary.training_accuracy - summary.accuracy > _FLATTERING_EXCESS


def _held_out_scores(model: Model, sample: Batch, axes: Axes) -> Floats:
    """Return each row's canonical scores from a fit without its fold, shape (n_samples, n_axes)."""
    # The sample becomes a table of its own, with its rows and its groups numbered from 0.
    batch = replace(sample, start=0, index=None)
    if batch.groups is not None:
        _, groups = np.unique(batch.groups, return_inverse=True)
        batch = replace(batch, groups=groups)
    rows = Rows.of(batch, model.schema)
    totals = rows.totals()
    recipe = replace(model.recipe_for_folds(totals / totals.sum()), calibrate=False)

    plan = Plan(kind="kfold", folds=_FOLDS)
    scheme = plan.scheme(rows, closed_form=False, grouped=batch.groups is not None)
    folds = scheme.assign(batch, 0)
    project = partial(_project_fold, recipe, rows, axes)
    scores = np.empty((len(batch), axes.count))
    for number, fold_scores in enumerate(over_folds(project, lambda _: folds, range(_FOLDS))):
        scores[folds == number] = fold_scores
    return scores


def _project_fold(recipe: Recipe, rows: Rows, axes: Axes, fold: Fold) -> Floats:
    """Return the scores of a fold's rows from a fit without them, shape (n_held_out, n_axes).

    A fold's axes may be flipped or turned, so they are mapped, by least squares, to put its
    centroids on those of the whole fit's `axes`. A fold with no axes leaves its rows at the origin.
    """
    data = TrainingData(fold.training_rows(rows), recipe.method.per_class_covariance)
    model, stages = Model.fit_stages(recipe, data)
    fold_axes = reported_axes(model, stages[-1].moments, stages[-1].rows)
    batch = rows.concatenate()
    X = batch.X[fold.holds_out(batch)]
    if fold_axes is None:
        return np.zeros((len(X), axes.count))
    scores = model.rule.project(model.filled(model.prepare(X)), fold_axes)
    present = model.rule.moments.present
    alignment = np.linalg.lstsq(fold_axes.centroids[present], axes.centroids[present])[0]
    return np.asarray(scores @ alignment)


def _spread(points: Floats, weights: Floats) -> Floats | None:
    """Return the weighted covariance of the points, shape (2, 2), or None if it is singular."""
    if len(points) < _LEAST_POINTS_FOR_SPREAD:
        return None
    covariance = np.cov(points.T, aweights=weights)
    if np.linalg.det(covariance) > _FLAT_SPREAD * np.trace(covariance) ** 2:
        return covariance
    return None
