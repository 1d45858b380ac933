"""A whole analysis: read the table, fit, validate and classify, and tabulate."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from discrim.analysis import notices, selection, setup
from discrim.analysis.casewise import lists_every_row
from discrim.analysis.classifier import Classifier
from discrim.analysis.components import sample_before_components
from discrim.analysis.fitting import Fit, fit_model, fit_notices
from discrim.analysis.from_parameters import from_parameters
from discrim.analysis.model_tables import locate_observations
from discrim.analysis.new_groups import for_new_groups
from discrim.analysis.predictions import Predictions
from discrim.analysis.questions import settle_doubts
from discrim.analysis.results import Analysis
from discrim.analysis.score_plot import Locator, ScorePlot
from discrim.analysis.study import study_of
from discrim.analysis.summary import Summary, with_figures
from discrim.analysis.tables.grid import Tables
from discrim.analysis.tables.pls import pls_tables
from discrim.analysis.tabulating import Tabulation, tabulate
from discrim.analysis.validating import Performance, permutation_test, validate_and_classify
from discrim.base import progress
from discrim.base.cluster import connected
from discrim.base.messages import DiscrimError, Message
from discrim.data.dataset import Dataset, for_fitting
from discrim.model.training_record import HeldOutAccuracy, TrainingRecord
from discrim.request.options import Request
from discrim.validation.permutation import PermutationTest
from discrim.validation.schemes import Plan


def analyze(data: Any, request: Request, names: Mapping[str, str] | None = None) -> Analysis:
    """Return the analysis of a table, or of given means and covariances, that `request` asks for.

    `names` may give the "data", "test" and "parameters" files other names to go by in the results.
    """
    if request.parameters is not None:
        return from_parameters(data, request, names or {})
    if data is None:
        raise DiscrimError("no_data")
    plan = setup.plan_of(request)  # Before reading, so that a bad option is refused at once.
    with connected(request.scheduler) as cluster:
        progress.begin("read")
        dataset = for_fitting(
            data, request, setup.option_needing_all_rows(request), names or {}, cluster
        )
        return _analysis(request, settle_doubts(dataset, request), plan)


def _analysis(request: Request, dataset: Dataset, plan: Plan) -> Analysis:
    """Return the analysis of a table that has been read."""
    positive, positive_notices = notices.positive_class(request, dataset)
    fit = fit_model(request, dataset, plan, positive)
    performance = validate_and_classify(request, dataset, fit)
    permuted = permutation_test(request, plan, fit, performance)
    p_value = permuted.p_value if permuted else None
    study = study_of(request, dataset, fit, performance, positive)
    tabulation = tabulate(request, dataset, fit, study.performance, positive, study.tests)
    summary = _summary(fit, performance, tabulation, positive, p_value)
    new_groups = for_new_groups(request, dataset, fit, performance.metrics.get("held_out"))
    summary = replace(summary, new_group_accuracy=new_groups.accuracy)
    return Analysis(
        **setup.outcome_fields(request, dataset, study.tests.values()),
        method=fit.model.recipe.method.title,
        summary=summary,
        results=tabulation.tables | _pls_tables(dataset, fit, permuted),
        skipped=tabulation.skipped,
        worked=tabulation.worked,
        normality_p_value=tabulation.normality_p_value,
        notices=[
            *new_groups.notices,
            *_notices(request, dataset, fit, performance, summary),
            *study.notices,
            *positive_notices,
        ],
        metrics=study.performance.metrics,
        curves=study.performance.curves,
        test_files=study.test_files(dataset),
        cross_validation=study.cross_validated_summary(summary),
        roc_rows=performance.assessments["training"].roc_rows,
        predictions=Predictions.of(dataset, _with_training_record(performance, summary)),
        plot=_score_plot(request, dataset, fit, performance, summary),
        holdout=fit.holdout,
        sample=fit.sample,
        sampled=fit.sampled,
        sample_before_pca=sample_before_components(fit, request.seed),
        criterion=selection.criterion(fit),
        entered=selection.order_of_entry(fit),
        casewise_complete=lists_every_row(dataset),
    )


def _summary(
    fit: Fit,
    performance: Performance,
    tabulation: Tabulation,
    positive: str | None,
    permutation_p_value: float | None,
) -> Summary:
    """Return the headline figures."""
    model = fit.model
    summary = Summary(
        method=model.recipe.requested.method.name,
        rows=fit.prepared.moments.n,
        classes=model.rule.n_classes,
        variables=model.rule.moments.width,
        validation="none",
        positive=positive,
        shrinkage=model.rule.state.shrinkage,
        pooling=model.rule.state.pooling,
        permutation_p_value=permutation_p_value,
        optimistic_accuracy=tabulation.optimistic_accuracy,
    )
    if fit.scheme is not None:
        summary = replace(
            summary,
            validation=fit.scheme.kind,
            folds=fit.scheme.folds,
            repeats=fit.scheme.repeats,
            grouped=fit.scheme.grouped,
        )
    counts = performance.scoring.counts
    return with_figures(summary, performance.metrics, counts, model.schema.classes, model.recipe)


def _with_training_record(performance: Performance, summary: Summary) -> Classifier:
    """Return the classifier, whose model now knows its training ranges and held-out accuracy."""
    accuracy = None
    if held_out := performance.metrics.get("held_out"):
        low, high = held_out.accuracy_interval
        accuracy = HeldOutAccuracy(
            value=held_out.accuracy,
            low=low,
            high=high,
            rows=held_out.n,
            validation=summary.validation,
            folds=summary.folds,
            grouped=summary.grouped,
        )
    ranges = performance.scoring.ranges
    assert ranges is not None
    classifier = performance.classifier
    model = replace(classifier.model, training=TrainingRecord(ranges, accuracy))
    return replace(classifier, model=model)


def _notices(
    request: Request, dataset: Dataset, fit: Fit, performance: Performance, summary: Summary
) -> list[Message]:
    """Return what the user should know of the results, the fit and the data."""
    return [
        *notices.missed_classes(performance.metrics, fit.model),
        *fit_notices(fit, summary.accuracy or 0.0, request.seed),
        *fit.observations.notices,
        *performance.calibrated.notices,
        *dataset.notices,
        *notices.about_skew(fit.sample, request),
        *notices.about_rows(performance.scoring, performance.metrics, fit.model),
    ]


def _score_plot(
    request: Request, dataset: Dataset, fit: Fit, performance: Performance, summary: Summary
) -> ScorePlot | None:
    """Return what the chart of canonical scores shows, or None if there are no canonical axes."""
    axes = performance.classifier.axes
    if not axes:
        return None
    return ScorePlot.of(fit, axes, summary, request.seed, _locator(dataset, fit))


def _pls_tables(dataset: Dataset, fit: Fit, permuted: PermutationTest | None) -> Tables:
    """Return the tables behind the charts of PLS components, if the model has any."""
    points = permuted.points if permuted else ()
    return pls_tables(fit.model, fit.sample, _locator(dataset, fit), points)


def _locator(dataset: Dataset, fit: Fit) -> Locator | None:
    """Return what names a chart's points. That is not worth another pass over streamed rows."""
    if not dataset.cases.resident:
        return None
    return partial(locate_observations, dataset.cases, fit.observations.first_rows)
