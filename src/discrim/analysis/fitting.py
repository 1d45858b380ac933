"""Fits the model that a request asks for, and says what the user should know of the fit."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from discrim.analysis import setup
from discrim.analysis.classifier import typicality_of
from discrim.analysis.tables.functions import reported_axes
from discrim.analysis.tables.significance import SAMPLED_ROWS
from discrim.base.messages import DiscrimError, Message, notice
from discrim.core.rows import Batch, Rows
from discrim.core.sampling import class_sample
from discrim.data.dataset import Dataset
from discrim.model.model import Model
from discrim.request.options import Request
from discrim.rules.typicality import TailCalibration, measured_columns
from discrim.steps.step import TrainingData
from discrim.validation.assessment import assess
from discrim.validation.observations import Observations
from discrim.validation.schemes import Plan, Scheme
from discrim.validation.validatable import ValidatableModel, training_part

_NARROW_MARGIN = 4
_STEADY_PREDICTIONS, _MOST_STEADIED_COLUMNS = 400, 100
_STEADIED_QUICK_FITS, _STEADIED_SLOW_FITS = (100, 20), (40, 5)  # The most rows, and repeats.


@dataclass(frozen=True)
class Fit:
    validatable: ValidatableModel
    scheme: Scheme | None
    stages: Sequence[TrainingData]  # The training rows before each step, and after the last.
    sample: Batch  # Of the last.

    @property
    def prepared(self) -> TrainingData:
        return self.stages[-1]

    @property
    def described(self) -> TrainingData:
        """Before any step chose among the columns."""
        steps = enumerate(self.model.recipe.steps)
        return self.stages[next((at for at, step in steps if step.reduces), -1)]

    @property
    def selects(self) -> bool:
        return any(step.reduces for step in self.model.recipe.steps)

    @property
    def model(self) -> Model:
        return self.validatable.model

    @property
    def holdout(self) -> bool:
        return self.validatable.holdout is not None


def observations_of(request: Request, dataset: Dataset) -> Observations:
    grouped, tested = dataset.coding.groups is not None, request.validation == "given"
    independent = request.independent_rows or request.validation == "none"
    return Observations.of(dataset.rows, grouped, independent, tested)


def fit_model(
    request: Request, dataset: Dataset, observations: Observations, plan: Plan, positive: str | None
) -> Fit:
    rows, coding, grouped = observations.rows, dataset.coding, observations.grouped
    recipe, scheme = setup.recipe_of(request, dataset, positive), None
    if plan.kind in ("holdout", "given"):
        scheme = plan.scheme(rows, False, grouped).as_holdout
    data = TrainingData(
        training_part(rows, scheme), recipe.method.per_class_covariance, for_report=True
    )
    if scheme and not (totals := data.rows.totals()).all():
        raise DiscrimError("class_only_in_test", label=rows.schema.classes[int(totals.argmin())])
    model, stages = Model.fit_stages(
        recipe,
        data,
        classes=coding.classes.values,
        encoding=coding.encoding,
        target=coding.wanted.target,
        rest=coding.classes.rest,
        min_posterior=request.min_posterior,
    )
    sample = class_sample(stages[-1].rows, SAMPLED_ROWS, request.seed)
    model = replace(model, tail_calibration=TailCalibration(columns := measured_columns(sample)))
    if typicality := typicality_of(model):
        model = replace(model, tail_calibration=typicality.calibrated(sample, columns))
    if model.rule.axes is None:
        model = replace(model, axes=reported_axes(model, stages[-1].moments, stages[-1].rows))
    subject = ValidatableModel.of(model, data, rows, scheme)
    if scheme is None and request.validation != "none":
        chosen = request.validation or request.repeats or request.permutations
        if not (chosen or grouped or subject.closed_form):
            plan = replace(plan, repeats=_steadying_repeats(model, rows))
        scheme = plan.scheme(rows, subject.closed_form, grouped)
    return Fit(subject, scheme, stages, sample)


def _steadying_repeats(model: Model, rows: Rows) -> int:
    """On few rows, the luck of one division into ten folds would move the headline.

    Leave-one-out has no such luck, but where variables are selected it varies twice as much
    between samples, and its interval often misses.
    """
    recipe, count = model.recipe, rows.count
    reads_rows = recipe.needs_all_rows or any(step.reads_rows for step in recipe.steps)
    tunes = recipe.method.tunes or recipe.method.robust or model.rule.state.regularized
    most_rows, most = _STEADIED_SLOW_FITS if reads_rows or tunes else _STEADIED_QUICK_FITS
    if not 10 < count <= most_rows or len(rows.schema.columns) > _MOST_STEADIED_COLUMNS:
        return 1
    return min(math.ceil(_STEADY_PREDICTIONS / count), most)


def about_fit(fit: Fit, accuracy: float, seed: int) -> list[Message]:
    model, rule, recipe, rows = fit.model, fit.model.rule, fit.model.recipe, fit.validatable.rows
    notices, assumes_proportions = (
        [*recipe.notices(), *rule.notices],
        rule.probabilistic and recipe.method.priors is None,
    )
    for step, fitted in zip(recipe.steps, model.steps, strict=True):
        notices += step.notices(fitted, assumes_proportions)
    notices += recipe.method.notices(rule)
    sizes = zip(rows.schema.classes, rows.sizes, strict=True)
    if single := [label for label, size in sizes if size == 1]:
        notices.append(notice("single_row_classes", classes=single))
    return notices + _narrow_margin(fit, accuracy, seed)


def _narrow_margin(fit: Fit, accuracy: float, seed: int) -> list[Message]:
    """With few rows for the columns, what shrinkage would score, if that is more."""
    model, moments, scheme = fit.model, fit.prepared.moments, fit.scheme
    narrow = moments.width >= 5 and moments.dof < _NARROW_MARGIN * moments.width
    shrunk = model.recipe.requested.method.shrunk()
    if not (narrow and scheme and shrunk and model.rule.state.shrinkage == 0) or model.steps:
        return []
    if scheme.kind == "loo":
        scheme = Plan(seed=seed).scheme(fit.validatable.rows, False, scheme.grouped)
    model = replace(model, recipe=replace(model.recipe, method=shrunk))
    try:
        found = assess(replace(fit.validatable, model=model, holdout=None), scheme, seed)
    except DiscrimError:
        return []
    if found.metrics.accuracy <= accuracy:
        return []
    sizes = {"rows": f"{moments.n:g}", "columns": moments.width}
    return [notice("narrow_margin", accuracy=found.metrics.accuracy, **sizes)]
