"""Fits the rule that a request asks for, and says what the user should know of the fit."""

from __future__ import annotations

from dataclasses import dataclass, replace

from discrim.analysis import setup
from discrim.analysis.dataset import Dataset
from discrim.analysis.request import Request
from discrim.core.arrays import Ints
from discrim.core.learner import Learner, PooledLearner
from discrim.core.measure import measure, sharpen
from discrim.core.moments import Moments
from discrim.core.rows import Rows
from discrim.core.rule import Rule, SelectedRule
from discrim.core.settings import make_learner
from discrim.estimators.model import Model
from discrim.evaluation.assessment import (
    assess,
)
from discrim.evaluation.leave_one_out import has_closed_form
from discrim.evaluation.schemes import TRAIN, Plan, Scheme
from discrim.messages import DiscrimError, Message, notice

# Past this many cells, each class's own covariance is not kept merely for the report.
_MOST_CLASS_CELLS = 20_000_000
_NARROW_MARGIN = 4


@dataclass(frozen=True)
class Fit:
    learner: Learner
    whole: Rule  # Takes all the predictors.
    model: Model  # Takes the selected ones.
    columns: Ints | None
    moments: Moments  # Of the training rows and all the predictors.
    training: Rows
    scheme: Scheme | None
    holdout: bool

    def selected(self) -> tuple[Moments, Rows]:
        if self.columns is None:
            return self.moments, self.training
        return self.moments.select(self.columns), self.training.select(self.columns)


def fit_rule(request: Request, dataset: Dataset, plan: Plan) -> Fit:
    rows, coding, grouped = dataset.rows, dataset.coding, dataset.coding.groups is not None
    options = setup.method_options(request, rows.schema.classes)
    learner = setup.wrapped(
        make_learner(request.method, options, rows.schema.classes), request, dataset
    )
    holdout = plan.kind in ("holdout", "given") and plan.repeats == 1
    scheme, training = None, rows
    if holdout:
        scheme = division = plan.scheme(rows, False, grouped)
        training = rows.where(lambda batch: division.assign(batch, 0) == TRAIN)
        if rows.batches.resident:
            training = rows.holding(training.gather())
    width = len(rows.schema.columns)
    affordable = len(rows.sizes) * width**2 <= _MOST_CLASS_CELLS or rows.count <= width
    moments = measure(training, learner.separate or affordable)
    if not moments.present.all():
        raise DiscrimError(
            "class_only_in_test", label=rows.schema.classes[int(moments.counts.argmin())]
        )
    moments = sharpen(moments, training)
    whole = learner.fit(training, moments)
    if not holdout and request.validation != "none":
        scheme = plan.scheme(rows, has_closed_form(learner, whole), grouped)

    rule, columns, features = whole, None, coding.features
    if isinstance(whole, SelectedRule):
        rule, columns, features = whole.inner, whole.columns, [features[at] for at in whole.columns]
    used = {feature.column for feature in features}
    levels = {
        name: list(dict.fromkeys(found.values()))
        for name, found in coding.levels.items()
        if name in used
    }
    model = Model(
        request.method,
        options,
        coding.classes.values,
        rule,
        features,
        levels,
        coding.wanted.target,
        request.min_posterior,
        coding.classes.rest,
    )
    return Fit(learner, whole, model, columns, moments, training, scheme, holdout)


def about_fit(request: Request, fit: Fit, dataset: Dataset) -> list[Message]:
    rule, moments = fit.model.rule, fit.moments
    notices = list(rule.notices)
    if fit.columns is not None and not len(fit.columns):
        notices.append(notice("nothing_selected"))
    if request.balance and rule.probabilistic and fit.model.learner.priors is None:
        notices.append(notice("balanced"))
    if (
        request.method == "quadratic"
        and "auto" in (request.pooling, request.shrinkage)
        and "pooling" in rule.state
    ):
        notices.append(notice("tuned", **rule.state))
    if single := [
        label
        for label, size in zip(moments.schema.classes, dataset.rows.sizes, strict=True)
        if size == 1
    ]:
        notices.append(notice("single_row_classes", classes=single))
    narrow = moments.width >= 5 and moments.dof < _NARROW_MARGIN * moments.width
    if (
        narrow
        and fit.scheme
        and isinstance(fit.learner, PooledLearner)
        and rule.state.get("shrinkage") == 0
    ):
        shrunk, rows = replace(fit.learner, shrinkage="auto"), dataset.rows
        scheme = (
            Plan(seed=request.seed).scheme(rows, False, fit.scheme.grouped)
            if fit.scheme.kind == "loo"
            else fit.scheme
        )
        try:
            accuracy = assess(shrunk, rows, fit.whole, scheme, request.seed).metrics.accuracy
        except DiscrimError:
            return notices
        notices.append(
            notice("narrow_margin", rows=f"{moments.n:g}", columns=moments.width, accuracy=accuracy)
        )
    return notices
