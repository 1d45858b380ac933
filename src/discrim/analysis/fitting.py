"""Fits the model that a request asks for, and says what the user should know of the fit."""

from __future__ import annotations

from dataclasses import dataclass, replace

from discrim.analysis import setup
from discrim.analysis.classifier import typicality_of
from discrim.analysis.tables.functions import reported_axes
from discrim.analysis.tables.significance import SAMPLED_ROWS
from discrim.core.rows import Batch
from discrim.core.sampling import class_sample
from discrim.dataset.dataset import Dataset
from discrim.evaluation.assessment import assess
from discrim.evaluation.observations import Observations
from discrim.evaluation.schemes import Plan, Scheme
from discrim.evaluation.validation import ModelSubject, training_part
from discrim.messages import DiscrimError, Message, notice
from discrim.model.model import Model
from discrim.request import Request
from discrim.rules.typicality import Ordinary, measured_columns
from discrim.steps.step import Training

_NARROW_MARGIN = 4


@dataclass(frozen=True)
class Fit:
    subject: ModelSubject
    scheme: Scheme | None
    described: Training  # The training rows before any step chose among their columns,
    prepared: Training  # and after all the steps.
    sample: Batch  # Of the latter.

    @property
    def model(self) -> Model:
        return self.subject.model

    @property
    def holdout(self) -> bool:
        return self.subject.holdout is not None


def observations_of(request: Request, dataset: Dataset) -> Observations:
    grouped, tested = dataset.coding.groups is not None, request.validation == "given"
    independent = request.independent_rows or request.validation == "none"
    return Observations.of(dataset.rows, grouped, independent, tested)


def fit_model(request: Request, dataset: Dataset, observations: Observations, plan: Plan) -> Fit:
    rows, coding, grouped = observations.rows, dataset.coding, observations.grouped
    recipe, scheme = setup.recipe_of(request, dataset), None
    if plan.kind in ("holdout", "given"):
        scheme = plan.scheme(rows, False, grouped).as_holdout
    data = Training(training_part(rows, scheme), recipe.method.separate, described=True)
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
    model = replace(model, ordinary=Ordinary(columns := measured_columns(sample)))
    if typicality := typicality_of(model):
        model = replace(model, ordinary=typicality.calibrated(sample, columns))
    if model.rule.axes is None:
        model = replace(model, axes=reported_axes(model, stages[-1].moments, stages[-1].rows))
    subject = ModelSubject.of(model, data, rows, scheme)
    if scheme is None and request.validation != "none":
        scheme = plan.scheme(rows, subject.closed_form, grouped)
    unreduced = next((at for at, step in enumerate(model.recipe.steps) if step.reduces), -1)
    return Fit(subject, scheme, stages[unreduced], stages[-1], sample)


def about_fit(fit: Fit, accuracy: float, seed: int) -> list[Message]:
    model, rule, recipe, rows = fit.model, fit.model.rule, fit.model.recipe, fit.subject.rows
    notices, assumes_proportions = (
        [*recipe.remarks(), *rule.notices],
        rule.probabilistic and recipe.method.priors is None,
    )
    for step, fitted in zip(recipe.steps, model.steps, strict=True):
        notices += step.remarks(fitted, assumes_proportions)
    notices += recipe.method.remarks(rule)
    sizes = zip(rows.schema.classes, rows.sizes, strict=True)
    if single := [label for label, size in sizes if size == 1]:
        notices.append(notice("single_row_classes", classes=single))
    return notices + _narrow_margin(fit, accuracy, seed)


def _narrow_margin(fit: Fit, accuracy: float, seed: int) -> list[Message]:
    """With few rows for the columns, what shrinkage would score, if that is more."""
    model, moments, scheme = fit.model, fit.prepared.moments, fit.scheme
    narrow = moments.width >= 5 and moments.dof < _NARROW_MARGIN * moments.width
    shrunk = model.recipe.asked.method.shrunk()
    if not (narrow and scheme and shrunk and model.rule.state.shrinkage == 0) or model.steps:
        return []
    if scheme.kind == "loo":
        scheme = Plan(seed=seed).scheme(fit.subject.rows, False, scheme.grouped)
    model = replace(model, recipe=replace(model.recipe, method=shrunk))
    try:
        found = assess(replace(fit.subject, model=model, holdout=None), scheme, seed)
    except DiscrimError:
        return []
    if found.metrics.accuracy <= accuracy:
        return []
    sizes = {"rows": f"{moments.n:g}", "columns": moments.width}
    return [notice("narrow_margin", accuracy=found.metrics.accuracy, **sizes)]
