"""Classifying a new table with a saved model."""

from dataclasses import replace
from typing import Any

from discrim.analysis import notices, setup
from discrim.analysis.classifier import Classifier
from discrim.analysis.predictions import Predictions
from discrim.analysis.results import Prediction
from discrim.analysis.scoring_pass import score_all
from discrim.analysis.summary import Summary, with_figures
from discrim.analysis.tables.functions import reported_axes
from discrim.analysis.tables.performance import case_table, metric_tables, roc_table
from discrim.dataset.dataset import Dataset, for_predicting
from discrim.evaluation.assessment import Assessment
from discrim.evaluation.tally import Tallier
from discrim.messages import DiscrimError
from discrim.model.model import Model
from discrim.request import Request
from discrim.runtime import progress
from discrim.runtime.cluster import connected


def predict(model: Model, data: Any, request: Request, name: str | None = None) -> Prediction:
    """If the table has the class column, its labelled rows also measure the model."""
    if request.min_posterior:
        if not model.rule.probabilistic:
            method = model.recipe.method.name
            raise DiscrimError("option_not_for_method", option="min_posterior", method=method)
        model = replace(model, min_posterior=request.min_posterior)
    with connected(request.scheduler) as cluster:
        progress.begin("read")
        return _prediction(model, for_predicting(data, request, model, name, cluster), request)


def _prediction(model: Model, dataset: Dataset, request: Request) -> Prediction:
    rule, method = model.rule, model.recipe.method
    classes, sizes = model.schema.classes, dataset.rows.sizes
    positive, about_positive = notices.positive_class(request, dataset)

    progress.begin("classify")
    classifier = Classifier(model, reported_axes(model, rule.moments, None), holdout=True)
    tallier = Tallier.sampling(sizes, 1, 0, model.min_posterior)
    scoring = score_all(dataset, classifier, tallier)
    results, metrics, curves = case_table(dataset), {}, {}
    if sizes.any():
        assessment = Assessment(
            scoring.tallies, tallier, rule.probabilistic, False, method.priors, rule.costs
        )
        metrics, curves = {"held_out": assessment.metrics}, {"held_out": assessment.roc}
        results |= metric_tables(metrics, classes) | roc_table(curves, metrics, classes, None)
    placed, width = scoring.counts["placed"], rule.moments.width
    summary = Summary(method.name, placed, len(classes), width, "new", positive=positive)
    return Prediction(
        **setup.about(request, dataset),
        method=method.title,
        summary=with_figures(summary, metrics, scoring.counts, classes),
        results=results | dict(scoring.listed),
        notices=[
            *dataset.notices,
            *notices.about_rows(scoring, metrics, model.min_posterior),
            *about_positive,
        ],
        metrics=metrics,
        predictions=Predictions.of(dataset, classifier),
        curves=curves,
        roc_rows=len(scoring.tallies[0].sample) if tallier.sampled else None,
    )
