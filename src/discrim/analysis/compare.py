"""Every method validated on the same folds, and the rule that the automatic choice recommends."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from discrim.analysis import setup
from discrim.analysis.contenders import CHOOSER, COMPARED_METHODS, standing_for
from discrim.analysis.fitting import observations_of
from discrim.analysis.model_tables import candidate_table, locate_observations
from discrim.analysis.questions import settle_doubts
from discrim.analysis.results import Comparison
from discrim.analysis.summary import Summary, with_figures
from discrim.analysis.tables.grid import frame
from discrim.analysis.tables.performance import case_table, column_table
from discrim.base import progress
from discrim.base.messages import DiscrimError, Message
from discrim.core.rows import Rows
from discrim.data.dataset import Dataset, for_fitting
from discrim.data.row_counts import LISTED_ROWS
from discrim.model.model import Model
from discrim.model.recipe import Recipe
from discrim.request.options import Request
from discrim.validation.assessment import Assessment, assess
from discrim.validation.metrics import Metrics
from discrim.validation.observations import Observations
from discrim.validation.schemes import Scheme
from discrim.validation.scored import Scored
from discrim.validation.validatable import ValidatableModel, judged_priors

# Expected costs that agree to so many decimals are tied, and the simpler method is then the best.
_COST_DECIMALS = 12
# A standard error no greater than this is zero but for rounding.
_ZERO_ERROR = 1e-9
# A 95% interval is about so many standard errors wide.
_ERRORS_PER_INTERVAL = 4


@dataclass(frozen=True, kw_only=True)
class _Validated:
    """One method's results."""

    model: Model  # Fitted to all the rows, or to a single holdout's training part.
    metrics: Metrics
    figures: dict[str, float]  # Its row of the comparison table.
    first_repeat: Scored  # The held-out rows in the first repeat.


def compare(data: Any, request: Request, names: Mapping[str, str] | None = None) -> Comparison:
    """Read a table, and return the held-out figures of every method on the same folds.

    The headline is that of `--method auto`, which repeats its choice in every fold. The best row of
    the table would flatter, since it is picked on the figures that it then quotes.

    `names` may give the "data" and "test" files other names to go by in the results.
    """
    if request.validation == "none":
        raise DiscrimError("comparison_needs_validation", option="validate")
    progress.begin("read")
    dataset = for_fitting(data, request, Message("error.comparison"), names or {})
    dataset = settle_doubts(dataset, request)
    observations = observations_of(request, dataset)
    asked = setup.recipe_of(request, dataset)
    rows = observations.rows.with_batch(observations.rows.concatenate())
    scheme = setup.plan_of(request).scheme(rows, closed_form=False, grouped=observations.grouped)

    validated, failures = _validate_all(request, asked, rows, scheme)
    if CHOOSER in failures:
        raise DiscrimError("nothing_to_compare", cause=failures[CHOOSER])
    chosen = validated[CHOOSER]
    if not chosen.metrics.n:
        raise DiscrimError("no_test_rows")

    method = chosen.model.recipe.method
    classes = dataset.rows.schema.classes
    disagreements, n_disagreements = _disagreements(dataset, observations, validated)
    tables = {
        "comparison": _comparison_table(validated, method.name),
        "disagreements": disagreements,
        **column_table(dataset, request),
    }
    summary = Summary(
        method=method.name,
        rows=float(dataset.row_counts.totals.sum()),
        classes=len(classes),
        variables=len(rows.schema.columns),
        validation=scheme.kind,
        folds=scheme.folds,
        repeats=scheme.repeats,
        grouped=scheme.grouped,
        disagreements=n_disagreements,
    )
    return Comparison(
        **setup.outcome_fields(request, dataset),
        method=method.title,
        summary=with_figures(summary, {"held_out": chosen.metrics}, Counter(), classes, asked),
        results=case_table(dataset) | tables | candidate_table(chosen.model),
        notices=[*chosen.model.recipe.notices(), *observations.notices, *dataset.notices],
        skipped=failures,
    )


def _validate_all(
    request: Request, asked: Recipe, rows: Rows, scheme: Scheme
) -> tuple[dict[str, _Validated], dict[str, Message]]:
    """Return the results of each method that can be fitted, and the reason for each that cannot.

    `asked` has the steps, priors and costs that all the methods share.
    """
    progress.begin("compare")
    # All are judged alike, even a method that cannot itself use the priors or the costs.
    priors = judged_priors(asked, len(rows.sizes))
    costs = asked.method.costs
    validated = {}
    failures = {}
    for name, contender in progress.tracked(COMPARED_METHODS.items(), len(COMPARED_METHODS)):
        try:
            recipe = contender.recipe(asked, request, rows)
            validatable = ValidatableModel.fit(recipe, rows, scheme.as_holdout)
            scores = validatable.stored_scores(scheme)
        except DiscrimError as error:
            failures[name] = error.message
            continue
        judged_alike = replace(validatable, priors=priors, costs=costs)
        assessment = assess(judged_alike, scheme, request.seed, validator=scores)
        validated[name] = _Validated(
            model=validatable.model,
            metrics=assessment.metrics,
            figures=_figures(assessment),
            first_repeat=scores.repeats[0],
        )
    return validated, failures


def _figures(assessment: Assessment) -> dict[str, float]:
    """Return a method's figures and their standard errors, by the comparison table's columns."""
    metrics = assessment.metrics
    low, high = metrics.accuracy_interval
    figures = {"accuracy_low": low, "accuracy_high": high}
    for name, error in metrics.errors.items():
        figures[name] = metrics[name]
        figures[f"{name}_se"] = _standard_error(error, low, high)
    figures["auc"], figures["auc_se"] = _mean_auc(assessment)
    return figures


def _mean_auc(assessment: Assessment) -> tuple[float, float]:
    """Return the mean AUC over the classes that have one, and a bound on its standard error."""
    areas = [curve.quoted for curve in assessment.roc if not np.isnan(curve.area.auc)]
    if not areas:
        return np.nan, np.nan
    by_class = [
        (area.auc, _standard_error(np.sqrt(area.variance), area.low, area.high)) for area in areas
    ]
    # The mean of the classes' errors bounds the error of their mean, however they are correlated.
    auc, error = np.mean(by_class, axis=0).tolist()
    return auc, error


def _standard_error(estimated: float, low: float, high: float) -> float:
    """Return the estimated standard error or, if that is zero, the one that an interval implies.

    A perfect score varies by nothing in the sample, but it is not certain.
    """
    if estimated > _ZERO_ERROR:
        return estimated
    return (high - low) / _ERRORS_PER_INTERVAL


def _comparison_table(validated: Mapping[str, _Validated], chosen_method: str) -> pl.DataFrame:
    """Return a row for every method, with no figures for one that could not be fitted."""
    records: list[dict[str, Any]] = []
    for name in COMPARED_METHODS:
        figures = validated[name].figures if name in validated else {}
        records.append({"method": name, **figures})
    table = frame(records)
    best_row = table["expected_cost"].round(_COST_DECIMALS).arg_min()
    return table.with_columns(
        best=pl.int_range(table.height) == best_row,
        recommended=pl.col("method") == standing_for(chosen_method, list(validated)),
    )


def _disagreements(
    dataset: Dataset, observations: Observations, validated: Mapping[str, _Validated]
) -> tuple[pl.DataFrame, int]:
    """Return the list of rows on which the methods disagree, and their number before it was cut.

    Rows that most methods get wrong come first.
    """
    # Every method held out the same observations. Shape (n_methods, n_held_out).
    predicted = np.array([result.first_repeat.predicted for result in validated.values()])
    actual = validated[CHOOSER].first_repeat.codes
    positions = validated[CHOOSER].first_repeat.positions
    first_rows = observations.first_rows
    if first_rows is not None:
        positions = first_rows[positions]

    disputed = np.flatnonzero((predicted != predicted[0]).any(axis=0))
    # A count that was written out as several observations is listed once.
    _, first_of_each_row = np.unique(positions[disputed], return_index=True)
    disputed = disputed[first_of_each_row]
    n_wrong = (predicted[:, disputed] != actual[disputed]).sum(axis=0)
    shown = disputed[np.argsort(-n_wrong, kind="stable")][:LISTED_ROWS]

    columns = {"actual": actual[shown]} | dict(zip(validated, predicted[:, shown], strict=True))
    labels = pl.Series(dataset.rows.schema.classes)
    table = locate_observations(dataset.cases, None, positions[shown]).with_columns(
        labels.gather(codes).alias(name) for name, codes in columns.items()
    )
    return table, len(disputed)
