"""Every method on the same folds, and the rule that the automatic choice recommends."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from discrim.analysis import setup
from discrim.analysis.contenders import CHOOSER, COMPARED_METHODS, standing_for
from discrim.analysis.fitting import observations_of
from discrim.analysis.model_tables import candidate_table, whereabouts
from discrim.analysis.results import Comparison
from discrim.analysis.summary import Summary, with_figures
from discrim.analysis.tables.grid import frame
from discrim.analysis.tables.performance import case_table
from discrim.base import progress
from discrim.base.messages import DiscrimError, Message
from discrim.data.dataset import Dataset, for_fitting
from discrim.data.row_counts import LISTED_ROWS
from discrim.request.options import Request
from discrim.validation.assessment import Assessment, tally_rows
from discrim.validation.observations import Observations
from discrim.validation.scored import Scored
from discrim.validation.tally import Tallier
from discrim.validation.validatable import ValidatableModel, judged_priors


def compare(data: Any, request: Request, names: Mapping[str, str] | None = None) -> Comparison:
    """The headline is that of `--method auto`, which repeats its choice in every fold."""
    if request.validation == "none":
        raise DiscrimError("comparison_needs_validation", option="validate")
    progress.begin("read")
    dataset = for_fitting(data, request, Message("error.comparison"), names or {})
    observations, asked = observations_of(request, dataset), setup.recipe_of(request, dataset)
    rows, classes = (
        observations.rows.with_batch(observations.rows.concatenate()),
        dataset.rows.schema.classes,
    )
    scheme = setup.plan_of(request).scheme(rows, False, observations.grouped)
    tallier = Tallier.sampling(rows.sizes, scheme.repeats, request.seed).of(rows, scheme.grouped)
    priors, costs = judged_priors(asked, len(classes)), asked.method.costs

    progress.begin("compare")
    records, scored, failures = [], {}, {}
    for name, contender in progress.tracked(COMPARED_METHODS.items(), len(COMPARED_METHODS)):
        try:
            subject = ValidatableModel.fit(
                contender.recipe(asked, request, rows), rows, scheme.as_holdout
            )
            validator = subject.stored(scheme)
        except DiscrimError as error:
            failures[name] = error.message
            records.append({"method": name})
            continue
        tallies = tally_rows(validator, rows, scheme.repeats, tallier)
        assessment = Assessment(tallies, tallier, subject.probabilistic, priors, costs)
        records.append(_record(name, assessment))
        scored[name] = validator.scored(rows.concatenate(), 0)
        if name == CHOOSER:
            model, held_out = subject.model, assessment.metrics
    if CHOOSER in failures:
        raise DiscrimError("nothing_to_compare", cause=failures[CHOOSER])
    if not held_out.n:
        raise DiscrimError("no_test_rows")

    method, table = model.recipe.method, frame(records)
    comparison = table.with_columns(
        best=pl.int_range(table.height) == table["expected_cost"].round(12).arg_min(),
        recommended=pl.col("method") == standing_for(method.name, list(scored)),
    )
    disagreements, count = _disagreements(dataset, observations, scored)
    summary = Summary(
        method.name,
        float(dataset.row_counts.totals.sum()),
        len(classes),
        len(rows.schema.columns),
        scheme.kind,
        scheme.folds,
        scheme.repeats,
        scheme.grouped,
        disagreements=count,
    )
    results = {"comparison": comparison, "disagreements": disagreements} | candidate_table(model)
    return Comparison(
        **setup.about(request, dataset),
        method=method.title,
        summary=with_figures(summary, {"held_out": held_out}, Counter(), classes, asked),
        results=case_table(dataset) | results,
        notices=[*model.recipe.notices(), *observations.notices, *dataset.notices],
        skipped=failures,
    )


def _record(name: str, assessment: Assessment) -> dict[str, Any]:
    metrics, areas = (
        assessment.metrics,
        [curve.quoted for curve in assessment.roc if not np.isnan(curve.area.auc)],
    )
    low, high = metrics.accuracy_interval
    record = {"method": name, "accuracy_low": low, "accuracy_high": high}
    for key, error in metrics.errors.items():
        record |= {key: metrics[key], f"{key}_se": _error(error, low, high)}
    # The mean of the classes' errors bounds the error of their mean, however they are correlated.
    spreads = [(area.auc, _error(np.sqrt(area.variance), area.low, area.high)) for area in areas]
    auc = np.mean(spreads or [(np.nan, np.nan)], axis=0).tolist()
    return record | dict(zip(("auc", "auc_se"), auc, strict=True))


def _error(sampled: float, low: float, high: float) -> float:
    """A perfect score varies by nothing in the sample, so its interval gives its standard error."""
    return sampled if sampled > 1e-9 else (high - low) / 4


def _disagreements(
    dataset: Dataset, observations: Observations, scored: Mapping[str, Scored]
) -> tuple[pl.DataFrame, int]:
    votes = np.array([each.predicted for each in scored.values()])
    actual, positions, firsts = (
        scored[CHOOSER].codes,
        scored[CHOOSER].positions,
        observations.first_rows,
    )
    positions = positions if firsts is None else firsts[positions]
    differing = np.flatnonzero((votes != votes[0]).any(axis=0))
    differing = differing[np.unique(positions[differing], return_index=True)[1]]
    # Rows that most methods get wrong come first.
    shown = differing[
        np.argsort(-(votes[:, differing] != actual[differing]).sum(axis=0), kind="stable")
    ][:LISTED_ROWS]
    columns = {"actual": actual[shown]} | dict(zip(scored, votes[:, shown], strict=True))
    classes = pl.Series(dataset.rows.schema.classes)
    return whereabouts(dataset.cases, None, positions[shown]).with_columns(
        classes.gather(codes).alias(name) for name, codes in columns.items()
    ), len(differing)
