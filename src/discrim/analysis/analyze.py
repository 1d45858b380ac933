"""A whole analysis: read, fit, validate, classify, and gather the tables."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from discrim.analysis import remarks, setup
from discrim.analysis.classifier import Classifier
from discrim.analysis.dataset import Dataset, for_fitting
from discrim.analysis.findings import Findings, examine
from discrim.analysis.fitting import Fit, about_fit, fit_rule
from discrim.analysis.performance import case_table, metric_tables, roc_table
from discrim.analysis.request import Request
from discrim.analysis.results import Analysis, Summary, frame
from discrim.analysis.statistics import Statistician, group_statistics, projection_of
from discrim.analysis.worked import worked_steps
from discrim.core import progress
from discrim.core.arrays import Floats
from discrim.core.rule import SelectedRule
from discrim.core.sampling import class_chances, drawn
from discrim.evaluation.assessment import (
    Assessment,
    areas_within_folds,
    assess,
    permutation_p_value,
)
from discrim.evaluation.leave_one_out import has_closed_form
from discrim.evaluation.tally import Tallier
from discrim.evaluation.validation import FoldRules, Validator, validate
from discrim.messages import DiscrimError

SAMPLED_ROWS = 2000


def analyze(data: Any, request: Request, names: Mapping[str, str] | None = None) -> Analysis:
    """`names` may give the "data" and "test" files other names to go by in messages."""
    plan = setup.plan_of(request)
    progress.begin("read")
    dataset = for_fitting(data, request, setup.gathering(request), names or {})
    classes, rows = dataset.rows.schema.classes, dataset.rows
    positive, notices = remarks.positive_class(request, dataset)
    progress.begin("fit")
    fit = fit_rule(request, dataset, plan)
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
    assess_by = partial(assess, fit.learner, rows, fit.whole, seed=request.seed)
    within_folds = areas_within_folds(assess_by, rows, request.seed) if single_rows else None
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
        *about_fit(request, fit, dataset),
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


def _validated(
    fit: Fit, dataset: Dataset, classifier: Classifier, tallier: Tallier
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


def _summary(request: Request, fit: Fit, positive: str | None) -> Summary:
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


def _example(dataset: Dataset, fit: Fit, otherwise: Floats) -> Floats:
    """The first row to classify, which is what an exercise asks about."""
    for waiting in dataset.cases.map(
        lambda cases: cases.X[cases.unlabelled & ~cases.incomplete][:1]
    ):
        if len(waiting):
            return np.asarray(waiting[0] if fit.columns is None else waiting[0, fit.columns])
    return otherwise
