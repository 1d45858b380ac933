"""Classifying a new table with a saved model."""

from dataclasses import replace
from typing import Any

from discrim.analysis import notices, setup
from discrim.analysis.classifier import Classifier
from discrim.analysis.predictions import Predictions
from discrim.analysis.results import Prediction
from discrim.analysis.scoring_pass import score_all, with_observations_tallied
from discrim.analysis.summary import Summary, with_figures
from discrim.analysis.tables.clinical import clinical_tables, cutoff_table
from discrim.analysis.tables.functions import reported_axes
from discrim.analysis.tables.performance import case_table, metric_tables, roc_table
from discrim.base import progress
from discrim.base.cluster import connected
from discrim.base.messages import DiscrimError, notice
from discrim.core.kernels.moments import moments_of
from discrim.core.moments import KNOWN
from discrim.core.rows import Rows
from discrim.data.dataset import Dataset, for_predicting
from discrim.inference.resemblance import too_alike
from discrim.model.model import Model
from discrim.request.options import Request
from discrim.validation.assessment import Assessment
from discrim.validation.observations import Observations
from discrim.validation.tally import Tallier
from discrim.validation.validatable import judged_costs, judged_priors


def predict(model: Model, data: Any, request: Request, name: str | None = None) -> Prediction:
    """If the table has the class column, its labelled rows also measure the model."""
    if request.min_posterior:
        if not model.rule.probabilistic:
            method = model.recipe.method.name
            raise DiscrimError("option_not_for_method", option="min_posterior", method=method)
        model = replace(model, min_posterior=request.min_posterior)
    with connected(request.scheduler) as cluster:
        progress.begin("read")
        return prediction_of(model, for_predicting(data, request, model, name, cluster), request)


def prediction_of(model: Model, dataset: Dataset, request: Request) -> Prediction:
    rule, method = model.rule, model.recipe.method
    classes, sizes = model.schema.classes, dataset.rows.sizes
    if model.cutoff and request.positive is None:
        request = replace(request, positive=classes[model.cutoff.positive])
    positive, about_positive = notices.positive_class(request, dataset)

    progress.begin("classify")
    observations = Observations.of(dataset.rows, False, not sizes.any())
    classifier = Classifier(
        model, reported_axes(model, rule.moments, None), holdout=True, marking=observations.marking
    )
    tallier = Tallier.sampling(observations.rows.sizes, 1, 0, model.min_posterior)
    tallier = tallier.of(observations.rows, observations.grouped)
    scoring = score_all(dataset, classifier, tallier)
    if observations.pairs is not None:
        scoring = with_observations_tallied(scoring, observations, model, [], True, tallier)
    results, metrics, curves = case_table(dataset) | cutoff_table(model), {}, {}
    if sizes.any():
        priors = judged_priors(model.recipe, len(classes))
        assessment = Assessment(
            scoring.tallies,
            tallier,
            rule.probabilistic,
            priors,
            judged_costs(model.recipe),
        )
        metrics, curves = {"held_out": assessment.metrics}, {"held_out": assessment.roc}
        results |= metric_tables(metrics, classes, method.priors is not None)
        results |= roc_table(curves, metrics, classes, False)
        results |= clinical_tables(model, positive, {"held_out": assessment}, False)
    placed, width = scoring.counts["placed"], rule.moments.width
    summary = Summary(method.name, placed, len(classes), width, "new", positive=positive)
    return Prediction(
        **setup.about(request, dataset),
        method=method.title,
        summary=with_figures(summary, metrics, scoring.counts, classes, model.recipe),
        results=results | dict(scoring.listed),
        notices=[
            *[notice("seen_rows")] * bool(sizes.any() and _seen_in_training(model, dataset.rows)),
            *dataset.notices,
            *notices.about_rows(scoring, metrics, model),
            *about_positive,
        ],
        metrics=metrics,
        predictions=Predictions.of(dataset, classifier),
        curves=curves,
        roc_rows=scoring.tallies[0].sampled_rows if tallier.sampled else None,
    )


def _seen_in_training(model: Model, rows: Rows) -> bool:
    trained = model.unresampled or model.rule.moments
    if trained.counts[0] == KNOWN or not trained.width:
        return False
    prepared = rows.transformed(lambda X: model.filled(model.prepare(X)), trained.schema)
    return too_alike(trained, moments_of(prepared, False))
