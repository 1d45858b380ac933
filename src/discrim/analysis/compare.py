"""Every method on the same folds, and the simplest that does as well as the best."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from discrim.analysis import setup
from discrim.analysis.contenders import CONTENDERS
from discrim.analysis.results import Comparison
from discrim.analysis.summary import Summary
from discrim.analysis.tables.grid import frame
from discrim.analysis.tables.performance import case_table
from discrim.core.arrays import Ints
from discrim.core.rows import Rows
from discrim.dataset.dataset import Dataset, for_fitting
from discrim.dataset.row_counts import LISTED_ROWS
from discrim.evaluation.assessment import Assessment, tally_rows
from discrim.evaluation.tally import Tallier
from discrim.messages import DiscrimError, Message
from discrim.request import Request
from discrim.runtime import progress


def compare(data: Any, request: Request, names: Mapping[str, str] | None = None) -> Comparison:
    if request.validation == "none":
        raise DiscrimError("comparison_needs_validation", option="validate")
    progress.begin("read")
    dataset = for_fitting(data, request, Message("error.comparison"), names or {})
    rows, classes = dataset.rows.holding(dataset.rows.gather()), dataset.rows.schema.classes
    recipe = setup.recipe_of(request, dataset)
    asked = recipe.method
    scheme = setup.plan_of(request).scheme(rows, False, dataset.coding.groups is not None)
    tallier = Tallier.sampling(rows.sizes, scheme.repeats, request.seed)

    progress.begin("compare")
    records, predicted, failures, tested = [], {}, {}, np.empty(0, np.intp)
    for name in progress.tracked(CONTENDERS, len(CONTENDERS)):
        try:
            validator, probabilistic = CONTENDERS[name].validated(
                rows, scheme, recipe, request.seed
            )
        except DiscrimError as error:
            failures[name] = error.message
            records.append({"method": name})
            continue
        tallies = tally_rows(validator, rows, scheme.repeats, tallier)
        assessment = Assessment(
            tallies, tallier, probabilistic, scheme.grouped, asked.priors, asked.costs
        )
        records.append(_record(name, assessment))
        scored = validator.scored(rows.gather(), 0)
        predicted[name], tested = scored.predicted, scored.positions
    if not predicted:
        raise DiscrimError("nothing_to_compare", cause=failures["linear"])

    comparison = _recommended(frame(records))
    chosen = comparison.filter("recommended").row(0, named=True)
    totals = dataset.row_counts.totals
    disagreements, count = _disagreements(dataset, rows, predicted, tested)
    summary = Summary(
        chosen["method"],
        float(totals.sum()),
        len(classes),
        len(rows.schema.columns),
        scheme.kind,
        scheme.folds,
        scheme.repeats,
        scheme.grouped,
        accuracy=chosen["accuracy"],
        accuracy_low=chosen["accuracy_low"],
        accuracy_high=chosen["accuracy_high"],
        baseline=float(totals.max() / totals.sum()),
        largest_class=classes[int(totals.argmax())],
        disagreements=count,
    )
    results = case_table(dataset) | {"comparison": comparison, "disagreements": disagreements}
    return Comparison(
        **setup.about(request, dataset),
        method=CONTENDERS[chosen["method"]].title,
        summary=summary,
        results=results,
        notices=dataset.notices,
        skipped=failures,
    )


def _record(name: str, assessment: Assessment) -> dict[str, Any]:
    metrics, areas = (
        assessment.metrics,
        [curve.area for curve in assessment.roc if not np.isnan(curve.area.auc)],
    )
    record = {
        "method": name,
        "accuracy_low": metrics.accuracy_interval[0],
        "accuracy_high": metrics.accuracy_interval[1],
    }
    for key, error in metrics.errors.items():
        record |= {key: metrics[key], f"{key}_se": error}
    # The mean of the classes' errors bounds the error of their mean, however they are correlated.
    spreads = [(area.auc, np.sqrt(area.variance)) for area in areas] or [(np.nan, np.nan)]
    return record | dict(zip(("auc", "auc_se"), np.mean(spreads, axis=0).tolist(), strict=True))


def _recommended(comparison: pl.DataFrame) -> pl.DataFrame:
    """By expected cost, which without priors or costs is the error rate."""
    costs, errors = (
        comparison["expected_cost"].to_numpy(),
        comparison["expected_cost_se"].fill_null(0).to_numpy(),
    )
    best = int(np.nanargmin(costs.round(12)))
    simplest = int((costs <= costs[best] + errors[best] + 1e-12).argmax())
    places = np.arange(len(costs))
    return comparison.with_columns(best=places == best, recommended=places == simplest)


def _disagreements(
    dataset: Dataset, rows: Rows, predicted: Mapping[str, Ints], tested: Ints
) -> tuple[pl.DataFrame, int]:
    votes, classes = np.array(list(predicted.values())), pl.Series(rows.schema.classes)
    differing = np.flatnonzero((votes != votes[0]).any(axis=0))
    actual = rows.gather().codes[tested]
    # Rows that most methods get wrong come first.
    shown = differing[
        np.argsort(-(votes[:, differing] != actual[differing]).sum(axis=0), kind="stable")
    ][:LISTED_ROWS]
    places = pl.concat(
        dataset.cases.map(lambda cases: cases.whereabouts(np.flatnonzero(cases.used)))
    )
    columns = {"actual": actual[shown]} | {name: codes[shown] for name, codes in predicted.items()}
    return places[tested[shown]].with_columns(
        classes.gather(codes).alias(name) for name, codes in columns.items()
    ), len(differing)
