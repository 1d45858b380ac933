"""A whole analysis: read, fit, validate, classify, and gather the tables."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from discrim.analysis import notices, selection, setup
from discrim.analysis.casewise import Casewise, lists_every_row
from discrim.analysis.classifier import Classifier
from discrim.analysis.fitting import Fit, about_fit, fit_model, observations_of
from discrim.analysis.from_parameters import from_parameters
from discrim.analysis.model_tables import model_tables, whereabouts
from discrim.analysis.predictions import Predictions
from discrim.analysis.results import Analysis
from discrim.analysis.score_plot import ScorePlot
from discrim.analysis.scoring_pass import ScoringPass, score_all, with_observations_tallied
from discrim.analysis.summary import Summary, with_figures
from discrim.analysis.tables import clinical, functions, significance
from discrim.analysis.tables.descriptive import group_statistics
from discrim.analysis.tables.grid import Grid, Tables, frame, gathered
from discrim.analysis.tables.performance import case_table, metric_tables, roc_table
from discrim.analysis.tables.worked import Worked, worked_steps
from discrim.base import progress
from discrim.base.cluster import connected
from discrim.base.messages import DiscrimError, Message
from discrim.core.arrays import Floats
from discrim.data.dataset import Dataset, for_fitting
from discrim.request.options import Request
from discrim.validation.assessment import (
    Assessment,
    assess,
    curves_within_folds,
)
from discrim.validation.leave_one_out import LeaveOneOut
from discrim.validation.observations import Observations
from discrim.validation.permutation import check_permutations, permutation_p_value
from discrim.validation.schemes import Plan
from discrim.validation.scored import Validator
from discrim.validation.tally import Tallier


def analyze(data: Any, request: Request, names: Mapping[str, str] | None = None) -> Analysis:
    """`names` may give the "data", "test" and "parameters" files other names to go by."""
    if request.parameters is not None:
        return from_parameters(data, request, names or {})
    if data is None:
        raise DiscrimError("no_data")
    plan = setup.plan_of(request)
    with connected(request.scheduler) as cluster:
        progress.begin("read")
        dataset = for_fitting(data, request, setup.gathering(request), names or {}, cluster)
        return _analysis(request, dataset, plan)


def _analysis(request: Request, dataset: Dataset, plan: Plan) -> Analysis:
    classes, seed = dataset.rows.schema.classes, request.seed
    positive, about_positive = notices.positive_class(request, dataset)
    progress.begin("fit")
    observations = observations_of(request, dataset)
    fit, rows = fit_model(request, dataset, observations, plan, positive), observations.rows
    model, subject, scheme, sample = fit.model, fit.validatable, fit.scheme, fit.sample
    if request.permutations and scheme is not None:
        check_permutations(subject, scheme, request.permutations)

    progress.begin("validate")
    repeats = scheme.repeats if scheme else 1
    tallier = Tallier.sampling(rows.sizes, repeats, seed, request.min_posterior)
    tallier = tallier.of(rows, observations.grouped)
    classifier, scoring = _scored(fit, dataset, observations, tallier)
    assessments = {"training": Assessment.of(subject, scoring.tallies[:1], tallier)}
    if scheme is not None:
        assessments["held_out"] = Assessment.of(subject, scoring.tallies[1:], tallier)
    metrics = {name: each.metrics for name, each in assessments.items()}
    if scheme is not None and not metrics["held_out"].n:
        raise DiscrimError("no_test_rows")
    curves, averaged = {name: each.roc for name, each in assessments.items()}, None
    if scheme is not None and scheme.single_rows:
        averaged = curves_within_folds(
            partial(assess, subject, seed=seed), curves["held_out"], rows, seed
        )
        curves["held_out"] = averaged or curves["held_out"]
    if fit.holdout:
        tested = assessments["held_out"].roc_sample
        curves["held_out"] = tested.at_cutoffs_of(curves["held_out"], curves["training"])
    summary = with_figures(_summary(fit, positive), metrics, scoring.counts, classes, model.recipe)
    if request.permutations and scheme is not None:
        progress.begin("permute")
        scheme_for = partial(plan.scheme, closed_form=subject.closed_form, grouped=scheme.grouped)
        p_value = permutation_p_value(
            subject, scheme_for, metrics["held_out"], request.permutations, seed
        )
        summary = replace(summary, permutation_p_value=p_value)

    progress.begin("tables")
    tables, skipped = _model_tables(fit, classifier, seed, positive, observations.independent)
    if scheme is not None and (on_chosen := selection.leave_one_out_on_chosen(fit, seed)):
        summary = replace(summary, optimistic_accuracy=on_chosen.accuracy)
        counts = {"count": on_chosen.confusion}
        tables["optimistic_confusion"] = Grid("actual", classes, "predicted", classes, counts)
    worked: list[Worked] = []
    if request.steps:
        try:
            example = _example(dataset, fit, sample.X[0])
            worked = worked_steps(fit.prepared.moments, model.rule, example)
        except DiscrimError as error:
            skipped["steps"] = error.message
    # Naming the plot's points is not worth another pass over streamed rows.
    locate = (
        partial(whereabouts, dataset.cases, observations.first_rows)
        if dataset.cases.resident
        else None
    )
    return Analysis(
        **setup.about(request, dataset),
        method=model.recipe.method.title,
        summary=summary,
        results=case_table(dataset)
        | tables
        | model_tables(fit, dataset, observations)
        | metric_tables(metrics, classes, model.recipe.method.priors is not None)
        | roc_table(curves, metrics, classes, averaged is not None, fit.holdout)
        | clinical.clinical_tables(model, positive, assessments, not fit.holdout)
        | clinical.cutoff_table(model)
        | dict(scoring.listed),
        notices=[
            *notices.missed_classes(metrics, model),
            *about_fit(fit, summary.accuracy or 0.0, seed),
            *observations.notices,
            *notices.about_drift(request, observations),
            *dataset.notices,
            *notices.about_skew(sample, request),
            *notices.about_rows(scoring, metrics, model),
            *about_positive,
        ],
        skipped=skipped,
        metrics=metrics,
        predictions=Predictions.of(dataset, classifier),
        curves=curves,
        roc_rows=scoring.tallies[0].sampled_rows if tallier.sampled else None,
        holdout=fit.holdout,
        sample=sample,
        sampled=rows.count > significance.SAMPLED_ROWS,
        plot=ScorePlot.of(fit, classifier.axes, summary, seed, locate) if classifier.axes else None,
        normality_p_value=significance.normality_p_value(tables),
        criterion=next(filter(None, (step.criterion() for step in model.recipe.steps)), None),
        entered=selection.order_of_entry(fit),
        casewise_complete=lists_every_row(dataset),
        worked=worked,
    )


def _scored(
    fit: Fit, dataset: Dataset, observations: Observations, tallier: Tallier
) -> tuple[Classifier, ScoringPass]:
    model, scheme, updates = fit.model, fit.scheme, None
    if (
        (rule := fit.model.closed_form_after_steps)
        and observations.independent
        and (model.closed_form or fit.selects)
    ):
        updates = LeaveOneOut(rule, observations.rows.whole_rows)

    def use(validator: Validator | None) -> tuple[Classifier, ScoringPass]:
        axes, repeats = model.rule.axes or model.axes, scheme.repeats if scheme else 0
        by_row = observations.by_row(validator, scheme) if validator and scheme else None
        classifier = Classifier(model, axes, by_row, repeats, fit.holdout, observations.marking)
        progress.begin("classify")
        scoring = score_all(
            dataset, classifier, tallier, Casewise(classifier, updates, lists_every_row(dataset))
        )
        if observations.pairs is not None:
            batch = observations.rows.concatenate()
            held_out = [validator.scored(batch, at) for at in range(repeats)] if validator else []
            scoring = with_observations_tallied(
                scoring, observations, model, held_out, fit.holdout, tallier
            )
        return classifier, scoring

    return use(None) if scheme is None else fit.validatable.validate(scheme, use)


def _model_tables(
    fit: Fit, classifier: Classifier, seed: int, positive: str | None, independent: bool
) -> tuple[Tables, dict[str, Message]]:
    model, rule, axes = fit.model, fit.model.rule, classifier.axes
    moments, tests = fit.prepared.moments, significance.SignificanceTests(fit.prepared, seed)

    def canonical() -> Tables:
        if axes is None:
            _ = tests.classical  # Raises the reason.
        search = selection.searched(fit)
        candidates = search and (search[1].moments, search[0].columns)
        return {} if axes is None else functions.canonical_tables(rule, axes, moments, candidates)

    makers: dict[str, Callable[[], Tables]] = {
        "manova": tests.manova,
        "box_m": tests.box_m,
        "normality": tests.normality,
        "pairwise": tests.pairwise,
        "eigenvalues": canonical,
        "wilks": dict if rule.has_feature_space else tests.wilks,
        "classification_functions": partial(functions.classification_tables, rule),
        "log_odds": partial(
            clinical.log_odds_table,
            model,
            positive,
            tests if fit.model.closed_form_after_steps and independent else None,
        ),
    }
    tables, skipped = gathered(makers if moments.width else {})
    if fit.selects:
        tables = significance.marked_descriptive(tables)
    of_steps = {key: frame(each) for step in model.steps for key, each in step.tables().items()}
    return group_statistics(fit.described, rule) | of_steps | selection.stepwise_tables(
        fit
    ) | tables, skipped


def _summary(fit: Fit, positive: str | None) -> Summary:
    rule, scheme = fit.model.rule, fit.scheme
    summary = Summary(
        fit.model.recipe.requested.method.name,
        fit.prepared.moments.n,
        rule.n_classes,
        rule.moments.width,
        "none",
        positive=positive,
        shrinkage=rule.state.shrinkage,
        pooling=rule.state.pooling,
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
    for waiting in dataset.cases.map(lambda cases: cases.X[cases.unlabelled & ~cases.gaps][:1]):
        if len(waiting):
            return np.asarray(fit.model.prepare(waiting)[0])
    return otherwise
