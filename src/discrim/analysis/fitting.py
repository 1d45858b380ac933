"""Fits the model that a request asks for, and says what the user should know of the fit."""

from __future__ import annotations

from dataclasses import dataclass, replace

from discrim.analysis import setup
from discrim.analysis.tables.functions import reported_axes
from discrim.dataset.dataset import Dataset
from discrim.evaluation.assessment import assess
from discrim.evaluation.schemes import TRAIN, Plan, Scheme
from discrim.evaluation.validation import ModelSubject
from discrim.messages import DiscrimError, Message, notice
from discrim.model.model import Model
from discrim.request import Request
from discrim.steps.step import Training

# Past this many cells, each class's own covariance is not kept merely for the report.
_MOST_CLASS_CELLS = 20_000_000
_NARROW_MARGIN = 4


@dataclass(frozen=True)
class Fit:
    subject: ModelSubject
    scheme: Scheme | None
    described: Training  # The training rows before any step chose among their columns,
    prepared: Training  # and after all the steps.

    @property
    def model(self) -> Model:
        return self.subject.model

    @property
    def holdout(self) -> bool:
        return self.subject.fitted_for is not None


def fit_model(request: Request, dataset: Dataset, plan: Plan) -> Fit:
    rows, coding, grouped = dataset.rows, dataset.coding, dataset.coding.groups is not None
    recipe, scheme, training = setup.recipe_of(request, dataset), None, dataset.rows
    if plan.kind in ("holdout", "given") and plan.repeats == 1:
        scheme = division = plan.scheme(rows, False, grouped)
        training = rows.where(lambda batch: division.assign(batch, 0) == TRAIN)
        if rows.batches.resident:
            training = rows.holding(training.gather())
    width = len(rows.schema.columns)
    affordable = len(rows.sizes) * width**2 <= _MOST_CLASS_CELLS or rows.count <= width
    data = Training(training, recipe.method.separate or affordable, exact=True)
    if not data.moments.present.all():
        label = rows.schema.classes[int(data.moments.counts.argmin())]
        raise DiscrimError("class_only_in_test", label=label)
    model, stages = Model.fit_stages(
        recipe,
        data,
        classes=coding.classes.values,
        encoding=coding.encoding,
        target=coding.wanted.target,
        rest=coding.classes.rest,
        min_posterior=request.min_posterior,
    )
    if model.rule.axes is None:
        model = replace(model, axes=reported_axes(model, stages[-1].moments, stages[-1].rows))
    subject = ModelSubject.of(model, data, rows, scheme)
    if scheme is None and request.validation != "none":
        scheme = plan.scheme(rows, subject.closed_form, grouped)
    unreduced = next((at for at, step in enumerate(recipe.steps) if step.reduces), -1)
    return Fit(subject, scheme, stages[unreduced], stages[-1])


def about_fit(fit: Fit, seed: int) -> list[Message]:
    model, rule, recipe, rows = fit.model, fit.model.rule, fit.model.recipe, fit.subject.rows
    notices, assumes_proportions = (
        list(rule.notices),
        rule.probabilistic and recipe.method.priors is None,
    )
    for step, fitted in zip(recipe.steps, model.steps, strict=True):
        notices += step.remarks(fitted, assumes_proportions)
    notices += recipe.method.remarks(rule)
    sizes = zip(rows.schema.classes, rows.sizes, strict=True)
    if single := [label for label, size in sizes if size == 1]:
        notices.append(notice("single_row_classes", classes=single))
    return notices + _narrow_margin(fit, seed)


def _narrow_margin(fit: Fit, seed: int) -> list[Message]:
    """With few rows for the columns, what shrinkage would score."""
    model, moments, scheme = fit.model, fit.subject.moments, fit.scheme
    narrow = moments.width >= 5 and moments.dof < _NARROW_MARGIN * moments.width
    shrunk = model.recipe.method.shrunk()
    if not (narrow and scheme and shrunk and model.rule.state.shrinkage == 0) or model.steps:
        return []
    if scheme.kind == "loo":
        scheme = Plan(seed=seed).scheme(fit.subject.rows, False, scheme.grouped)
    model = replace(model, recipe=replace(model.recipe, method=shrunk))
    try:
        found = assess(replace(fit.subject, model=model, fitted_for=None), scheme, seed)
    except DiscrimError:
        return []
    sizes = {"rows": f"{moments.n:g}", "columns": moments.width}
    return [notice("narrow_margin", accuracy=found.metrics.accuracy, **sizes)]
