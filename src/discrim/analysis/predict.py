"""Classifying a new table with a saved model, and measuring the model on its labelled rows."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from discrim.analysis import notices, setup
from discrim.analysis.calibrating import as_saved
from discrim.analysis.classifier import Classifier
from discrim.analysis.predictions import Predictions
from discrim.analysis.results import Prediction
from discrim.analysis.scoring_pass import score_all
from discrim.analysis.summary import Summary, with_figures
from discrim.analysis.tables.clinical import clinical_tables, cutoff_table
from discrim.analysis.tables.functions import reported_axes
from discrim.analysis.tables.grid import Tables
from discrim.analysis.tables.performance import case_table, metric_tables, roc_table
from discrim.base import progress
from discrim.base.cluster import connected
from discrim.base.messages import DiscrimError, Message, notice
from discrim.core.kernels.moments import moments_of
from discrim.core.moments import KNOWN_EXACTLY
from discrim.core.rows import Rows
from discrim.data.dataset import Dataset, for_predicting
from discrim.inference.resemblance import too_alike
from discrim.model.model import Model
from discrim.model.typicality import rejecting
from discrim.request.options import Request
from discrim.validation.assessment import Assessment, Evaluator
from discrim.validation.observations import Observations
from discrim.validation.validatable import judged_costs, judged_priors


def predict(model: Model, data: Any, request: Request, name: str | None = None) -> Prediction:
    """Read a table, and return the classes that the model gives its rows.

    If the table has the class column, its labelled rows also measure the model. `name` may give the
    file another name to go by in the results.
    """
    if request.min_posterior:
        if not model.rule.probabilistic:
            method = model.recipe.method.name
            raise DiscrimError("option_not_for_method", option="min_posterior", method=method)
        model = replace(model, min_posterior=request.min_posterior)
    model = rejecting(model, request.reject)
    with connected(request.scheduler) as cluster:
        progress.begin("read")
        dataset = for_predicting(data, request, model, name, cluster)
        return prediction_of(model, dataset, request)


def prediction_of(model: Model, dataset: Dataset, request: Request) -> Prediction:
    """Return the model's prediction for a table that has been read."""
    classes = model.schema.classes
    if model.cutoff is not None and request.positive is None:
        request = replace(request, positive=classes[model.cutoff.positive])
    positive, positive_notices = notices.positive_class(request, dataset, model)

    progress.begin("classify")
    has_labels = bool(dataset.rows.sizes.any())
    observations = Observations.of(dataset.rows, grouped=False, independent=not has_labels)
    calibrated = as_saved(model, observations.rows, request)
    model = calibrated.answers.model
    axes = reported_axes(model, model.rule.moments, None)
    classifier = Classifier(model, axes, holdout=True, group_assigner=observations.group_assigner)
    evaluator = _evaluator(model, observations)
    scoring = score_all(dataset, classifier, evaluator, observations)

    # The model was fitted to other rows, so its own scores are held-out ones.
    assessment = evaluator.assessment(scoring.model_tallies)
    metrics = {"held_out": assessment.metrics} if has_labels else {}
    curves = {"held_out": assessment.roc} if has_labels else {}
    tables = case_table(dataset) | cutoff_table(model)
    seen_rows: list[Message] = []
    if has_labels:
        tables |= _performance_tables(model, {"held_out": assessment}, positive)
        if resemble_training_rows(model, dataset.rows):
            seen_rows.append(notice("seen_rows"))

    summary = Summary(
        method=model.recipe.method.name,
        rows=scoring.counts["placed"],
        classes=len(classes),
        variables=model.rule.moments.width,
        validation="new",
        positive=positive,
    )
    return Prediction(
        **setup.outcome_fields(request, dataset),
        method=model.recipe.method.title,
        summary=with_figures(summary, metrics, scoring.counts, classes, model.recipe),
        results=tables | dict(scoring.listed) | calibrated.tables,
        skipped=calibrated.skipped,
        notices=[
            *seen_rows,
            *dataset.notices,
            *calibrated.notices,
            *notices.about_rows(scoring, metrics, model),
            *positive_notices,
        ],
        metrics=metrics,
        predictions=Predictions.of(dataset, classifier),
        curves=curves,
        roc_rows=assessment.roc_rows,
    )


def _evaluator(model: Model, observations: Observations) -> Evaluator:
    """Return an evaluator that judges the model by the priors and costs that it was fitted for."""
    return Evaluator(
        observations.rows,
        probabilistic=model.rule.probabilistic,
        priors=judged_priors(model.recipe, len(model.schema.classes)),
        costs=judged_costs(model.recipe),
        grouped=observations.grouped,
        min_posterior=model.min_posterior,
    )


def _performance_tables(
    model: Model, assessments: Mapping[str, Assessment], positive: str | None
) -> Tables:
    """Return the tables of metrics and ROC, and the clinical tables, for the labelled rows."""
    classes = model.schema.classes
    metrics = {sample: assessment.metrics for sample, assessment in assessments.items()}
    curves = {sample: assessment.roc for sample, assessment in assessments.items()}
    has_given_priors = model.recipe.method.priors is not None
    return (
        metric_tables(metrics, classes, has_given_priors, model.ranks)
        | roc_table(curves, metrics, classes, within_folds=False)
        | clinical_tables(model, positive, assessments, cross_validated=False)
    )


def resemble_training_rows(model: Model, rows: Rows) -> bool:
    """Return whether the rows' moments are too like the training rows' for a fresh sample."""
    training = model.real_moments
    from_parameters = training.counts[0] == KNOWN_EXACTLY  # Given, with no class sizes.
    if from_parameters or not training.width:
        return False
    prepared = rows.transformed(lambda X: model.filled(model.prepare(X)), training.schema)
    return too_alike(training, moments_of(prepared, False))
