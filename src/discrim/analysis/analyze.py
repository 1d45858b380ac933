"""A whole analysis: read, fit, validate, classify, and gather the tables."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from discrim.analysis import remarks, setup
from discrim.analysis.classes import find_label
from discrim.analysis.classifier import Classifier
from discrim.analysis.dataset import Dataset, for_fitting
from discrim.analysis.findings import Findings, examine
from discrim.analysis.performance import case_table, metric_tables, roc_table
from discrim.analysis.request import Request
from discrim.analysis.results import Analysis, Summary, frame
from discrim.analysis.statistics import Statistician, group_statistics, projection_of
from discrim.analysis.worked import worked_steps
from discrim.core import progress
from discrim.core.arrays import Floats, Ints
from discrim.core.learner import Learner, PooledLearner
from discrim.core.measure import measure, sharpen
from discrim.core.moments import Moments
from discrim.core.rows import Rows
from discrim.core.rule import Rule, SelectedRule
from discrim.core.sampling import class_chances, drawn
from discrim.core.settings import make_learner
from discrim.estimators.model import Model
from discrim.evaluation.assessment import (
    Assessment,
    areas_within_folds,
    assess,
    permutation_p_value,
)
from discrim.evaluation.leave_one_out import has_closed_form
from discrim.evaluation.schemes import TRAIN, Plan, Scheme
from discrim.evaluation.tally import Tallier
from discrim.evaluation.validation import FoldRules, Validator, validate
from discrim.messages import DiscrimError, Message, notice

SAMPLED_ROWS = 2000
# Past this many cells, each class's own covariance is not kept merely for the report.
_MOST_CLASS_CELLS = 20_000_000
_NARROW_MARGIN = 4


@dataclass(frozen=True)
class _Fit:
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


def analyze(data: Any, request: Request, names: Mapping[str, str] | None = None) -> Analysis:
    """`names` may give the "data" and "test" files other names to go by in messages."""
    plan = setup.plan_of(request)
    progress.begin("read")
    dataset = for_fitting(data, request, setup.gathering(request), names or {})
    classes, rows = dataset.rows.schema.classes, dataset.rows
    positive, notices = positive_class(request, dataset)
    progress.begin("fit")
    fit = _fit(request, dataset, plan)
    moments, training = fit.selected()
    rule, scheme = fit.model.rule, fit.scheme

    progress.begin("validate")
    classifier = Classifier(
        fit.model, fit.columns, projection_of(fit.model, training, moments), holdout=fit.holdout
    )
    tallier = Tallier.sampling(
        rows.sizes, scheme.repeats if scheme else 1, request.seed, request.min_posterior
    )
    classifier, findings = _validated(fit, dataset, classifier, tallier)
    shared = (
        tallier,
        rule.probabilistic,
        dataset.coding.groups is not None,
        fit.model.learner.priors,
        rule.costs,
    )
    assessments = {"training": Assessment(findings.tallies[:1], *shared)}
    if scheme is not None:
        assessments["held_out"] = Assessment(findings.tallies[1:], *shared)
    metrics = {sample: each.metrics for sample, each in assessments.items()}
    if scheme is not None and not metrics["held_out"].n:
        raise DiscrimError("no_test_rows")
    single_rows = scheme is not None and scheme.kind == "loo" and not scheme.grouped
    within_folds = (
        areas_within_folds(fit.learner, rows, fit.whole, request.seed) if single_rows else None
    )
    summary = remarks.with_figures(_summary(request, fit, positive), metrics, findings, classes)
    if request.permutations and scheme is not None:
        progress.begin("permute")
        closed_form = has_closed_form(fit.learner, fit.whole)
        p_value = permutation_p_value(
            fit.learner,
            rows,
            lambda each: plan.scheme(each, closed_form, scheme.grouped),
            metrics["held_out"].accuracy,
            request.permutations,
            request.seed,
        )
        summary = replace(summary, permutation_p_value=p_value)

    progress.begin("tables")
    chances = class_chances(rows.sizes, SAMPLED_ROWS)
    sample = training.where(
        lambda batch: drawn(batch.positions, chances[batch.codes], request.seed)
    ).gather()
    statistics = Statistician(
        moments, training, training.holding(sample), rule, classifier.projection
    ).run()
    curves = {name: each.roc for name, each in assessments.items()}
    results = case_table(dataset) | group_statistics(fit.moments, rule)
    if isinstance(fit.whole, SelectedRule):
        steps = [{"step": at + 1, **vars(step)} for at, step in enumerate(fit.whole.state["steps"])]
        results |= {"stepwise": frame(steps)} if steps else {}
        statistics.mark_descriptive()
    results |= (
        statistics.tables
        | metric_tables(metrics, classes)
        | roc_table(curves, metrics, classes, within_folds)
    )
    worked = []
    if request.steps:
        try:
            worked = worked_steps(moments, rule, _example(dataset, fit, sample.X[0]))
        except DiscrimError as error:
            statistics.skipped["steps"] = error.message
    notices = [
        *remarks.urgent(metrics, classes, rule.probabilistic),
        *_about_fit(request, fit, dataset),
        *dataset.notices,
        *remarks.about_rows(findings, metrics, request.min_posterior),
        *notices,
    ]
    roc_rows = len(findings.tallies[0].sample) if tallier.sampled else None
    return Analysis(
        "analyze",
        request,
        dataset,
        summary,
        results | dict(findings.listed),
        notices,
        classifier,
        statistics.skipped,
        metrics,
        curves,
        roc_rows,
        sample,
        bool((chances < 1).any()),
        worked,
    )


def positive_class(request: Request, dataset: Dataset) -> tuple[str | None, list[Message]]:
    classes = dataset.rows.schema.classes
    if (given := request.positive or request.versus_rest) is not None:
        return find_label(given, classes, "positive"), []
    if len(classes) > 2 or not dataset.attendance.totals.any():
        return None, []
    first, second = dataset.attendance.totals
    label = classes[int(second <= first)]
    return label, [notice("positive_tied" if first == second else "positive_rarer", label=label)]


def _fit(request: Request, dataset: Dataset, plan: Plan) -> _Fit:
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
    return _Fit(learner, whole, model, columns, moments, training, scheme, holdout)


def _validated(
    fit: _Fit, dataset: Dataset, classifier: Classifier, tallier: Tallier
) -> tuple[Classifier, Findings]:
    scheme = fit.scheme

    def use(validator: Validator | None) -> tuple[Classifier, Findings]:
        validating = replace(
            classifier, validator=validator, repeats=scheme.repeats if scheme else 0
        )
        progress.begin("classify")
        return validating, examine(dataset, validating, tallier)

    if scheme is None or fit.holdout:
        return use(None if scheme is None else FoldRules(scheme, [[fit.whole]]))
    return validate(fit.learner, dataset.rows, fit.whole, scheme, use)[1]


def _summary(request: Request, fit: _Fit, positive: str | None) -> Summary:
    rule, scheme = fit.model.rule, fit.scheme
    summary = Summary(
        request.method,
        fit.moments.n,
        rule.n_classes,
        rule.moments.width,
        "none",
        positive=positive,
        shrinkage=rule.state.get("shrinkage"),
        pooling=rule.state.get("pooling"),
    )
    if scheme is None:
        return summary
    return replace(
        summary,
        validation=scheme.kind,
        folds=scheme.folds,
        repeats=scheme.repeats,
        grouped=scheme.grouped,
    )


def _example(dataset: Dataset, fit: _Fit, otherwise: Floats) -> Floats:
    """The first row to classify, which is what an exercise asks about."""
    for waiting in dataset.cases.map(
        lambda cases: cases.X[cases.unlabelled & ~cases.incomplete][:1]
    ):
        if len(waiting):
            return np.asarray(waiting[0] if fit.columns is None else waiting[0, fit.columns])
    return otherwise


def _about_fit(request: Request, fit: _Fit, dataset: Dataset) -> list[Message]:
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
