"""Every method on the same folds, and the simplest that does as well as the best."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from discrim.analysis import setup
from discrim.analysis.attendance import LISTED_ROWS
from discrim.analysis.dataset import Dataset, for_fitting
from discrim.analysis.performance import case_table
from discrim.analysis.request import Request
from discrim.analysis.results import Analysis, Summary, frame
from discrim.core import progress
from discrim.core.arrays import Ints
from discrim.core.decisions import first_best, log, merits
from discrim.core.learner import Learner
from discrim.core.methods import METHOD_OPTIONS
from discrim.core.rows import Rows
from discrim.core.settings import make_learner
from discrim.evaluation.assessment import Assessment, tally_rows
from discrim.evaluation.foreign import refit
from discrim.evaluation.schemes import Scheme
from discrim.evaluation.tally import Tallier
from discrim.evaluation.validation import StoredScores, Validator, stored_scores
from discrim.messages import DiscrimError, Message

# From the simplest to explain and defend, to the least so.
CONTENDERS: dict[str, tuple[str, dict[str, Any]] | None] = {
    "linear": ("linear", {}),
    "distance": ("distance", {}),
    "fisher": ("fisher", {"components": 0.7}),
    "logistic": None,
    "quadratic": ("quadratic", {}),
    "regularized": ("quadratic", {"pooling": "auto", "shrinkage": "auto"}),
    "tree": None,
    "density": ("density", {}),
    "kernel-fisher": ("kernel-fisher", {}),
}
# A comparison should take minutes at most, and the density rule's time grows as rows × rows.
_MOST_DENSITY_ROWS = 50_000


def compare(data: Any, request: Request, names: Mapping[str, str] | None = None) -> Analysis:
    if request.validation == "none":
        raise DiscrimError("comparison_needs_validation", option="validate")
    progress.begin("read")
    dataset = for_fitting(data, request, Message("error.comparison"), names or {})
    rows, classes = dataset.rows.holding(dataset.rows.gather()), dataset.rows.schema.classes
    options = setup.method_options(request, classes)
    stakes = make_learner("linear", options, classes)
    scheme = setup.plan_of(request).scheme(rows, False, dataset.coding.groups is not None)
    tallier = Tallier.sampling(rows.sizes, scheme.repeats, request.seed)

    progress.begin("compare")
    records, predicted, failures, tested = [], {}, {}, np.empty(0, np.intp)
    for name in progress.tracked(CONTENDERS, len(CONTENDERS)):
        try:
            validator, probabilistic = _validator(name, rows, scheme, options, stakes, request.seed)
        except DiscrimError as error:
            failures[name] = error.message
            records.append({"method": name})
            continue
        tallies = tally_rows(validator, rows, scheme.repeats, tallier)
        records.append(
            _record(
                name,
                Assessment(
                    tallies, tallier, probabilistic, scheme.grouped, stakes.priors, stakes.costs
                ),
            )
        )
        scored = validator.scored(rows.gather(), 0)
        predicted[name], tested = scored.predicted, scored.positions
    if not predicted:
        raise DiscrimError("nothing_to_compare", cause=failures["linear"])

    comparison = _recommended(frame(records))
    chosen = comparison.filter("recommended").row(0, named=True)
    totals = dataset.attendance.totals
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
    return Analysis(
        "compare", request, dataset, summary, results, dataset.notices, skipped=failures
    )


def _validator(
    name: str, rows: Rows, scheme: Scheme, options: dict[str, Any], stakes: Learner, seed: int
) -> tuple[Validator, bool]:
    if (contender := CONTENDERS[name]) is None:
        return _peer(name, rows, scheme, stakes, seed), True
    if name == "density" and rows.count > _MOST_DENSITY_ROWS:
        raise DiscrimError("too_many_for_density", rows=rows.count, most=_MOST_DENSITY_ROWS)
    method, own = contender
    shared = options if "costs" in METHOD_OPTIONS[method] else {}
    learner = make_learner(method, own | shared, rows.schema.classes)
    whole = learner.fit(rows)
    return stored_scores(learner, rows, whole, scheme), whole.probabilistic


def _peer(name: str, rows: Rows, scheme: Scheme, stakes: Learner, seed: int) -> Validator:
    """scikit-learn's logistic regression or tree, deciding by the same priors and costs."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.tree import DecisionTreeClassifier

    leaf = int(np.clip(np.sqrt(rows.count) / 3, 1, 100))
    model = (
        DecisionTreeClassifier(min_samples_leaf=leaf, random_state=seed)
        if name == "tree"
        else make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    )
    batch, totals = rows.gather(), rows.totals()
    # The tree works in single precision, in which a far origin would erase a column.
    X = batch.X - batch.X[0]
    X /= np.abs(X).max(axis=0).clip(1e-300)
    try:
        stored = refit(model, X, batch, np.arange(len(totals)), scheme)
    except ValueError as error:
        raise DiscrimError("peer_failed", reason=str(error)) from error
    tilt = np.zeros(len(totals)) if stakes.priors is None else log(stakes.priors / totals)
    rescored = [
        replace(each, scores=each.scores.clip(-700) + tilt[:, None]) for each in stored.repeats
    ]
    return StoredScores(
        [
            replace(each, predicted=first_best(merits(each.scores, stakes.costs)))
            for each in rescored
        ]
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
