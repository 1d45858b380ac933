"""Classifying a new table with a saved model."""

from dataclasses import replace
from typing import Any

from discrim.analysis import remarks
from discrim.analysis.classifier import Classifier
from discrim.analysis.dataset import for_predicting
from discrim.analysis.findings import examine
from discrim.analysis.performance import case_table, metric_tables, roc_table
from discrim.analysis.request import Request
from discrim.analysis.results import Analysis, Summary
from discrim.analysis.statistics import projection_of
from discrim.core import progress
from discrim.estimators.model import Model
from discrim.evaluation.assessment import Assessment
from discrim.evaluation.tally import Tallier
from discrim.messages import DiscrimError


def predict(model: Model, data: Any, request: Request, name: str | None = None) -> Analysis:
    """If the table has the class column, its labelled rows also measure the model."""
    rule = model.rule
    if request.min_posterior:
        if not rule.probabilistic:
            raise DiscrimError("option_not_for_method", option="min_posterior", method=model.method)
        model = replace(model, min_posterior=request.min_posterior)
    progress.begin("read")
    dataset = for_predicting(data, request, model, name)
    classes, sizes = rule.moments.schema.classes, dataset.rows.sizes
    positive, notices = remarks.positive_class(request, dataset)

    progress.begin("classify")
    classifier = Classifier(model, projection=projection_of(model), holdout=True)
    tallier = Tallier.sampling(sizes, 1, 0, model.min_posterior)
    findings = examine(dataset, classifier, tallier)
    results, metrics, curves = case_table(dataset), {}, {}
    if sizes.any():
        assessment = Assessment(
            findings.tallies, tallier, rule.probabilistic, False, model.learner.priors, rule.costs
        )
        metrics, curves = {"held_out": assessment.metrics}, {"held_out": assessment.roc}
        results |= metric_tables(metrics, classes) | roc_table(curves, metrics, classes, None)
    summary = Summary(
        model.method,
        findings.counts["placed"],
        len(classes),
        rule.moments.width,
        "new",
        positive=positive,
    )
    return Analysis(
        "predict",
        request,
        dataset,
        remarks.with_figures(summary, metrics, findings, classes),
        results | dict(findings.listed),
        [*dataset.notices, *remarks.about_rows(findings, metrics, model.min_posterior), *notices],
        classifier,
        metrics=metrics,
        curves=curves,
        roc_rows=len(findings.tallies[0].sample) if tallier.sampled else None,
    )
