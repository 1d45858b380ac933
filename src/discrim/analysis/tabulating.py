"""The last step of an analysis: gather its result tables, in the order in which they are listed.

The tables themselves are computed in `tables`, `model_tables`, `components` and `selection`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from discrim.analysis import selection
from discrim.analysis.components import component_tables
from discrim.analysis.fitting import Fit
from discrim.analysis.model_tables import model_tables
from discrim.analysis.tables import clinical, functions, significance
from discrim.analysis.tables.boundaries import boundary_table
from discrim.analysis.tables.cohorts import cohort_table
from discrim.analysis.tables.descriptive import group_statistics
from discrim.analysis.tables.grid import Grid, Tables, frame, make_tables
from discrim.analysis.tables.performance import case_table, column_table, metric_tables, roc_table
from discrim.analysis.tables.worked import WorkedStep, worked_steps
from discrim.analysis.validating import Performance
from discrim.base import progress
from discrim.base.messages import DiscrimError, Message
from discrim.core.arrays import Floats
from discrim.core.canonical import Axes
from discrim.data.dataset import Dataset
from discrim.methods.pls.method import PLSState
from discrim.request.options import Request


@dataclass(frozen=True, kw_only=True)
class Tabulation:
    """An analysis's tables, and the figures that come from making them."""

    tables: Tables
    skipped: dict[str, Message]  # For each table that the data cannot support, the reason.
    worked: list[WorkedStep]  # The calculation step by step, if it was asked for.
    normality_p_value: float | None  # Of Mardia's two tests together.
    optimistic_accuracy: float | None  # Of leave-one-out with the selected variables held fixed.


def tabulate(
    request: Request,
    dataset: Dataset,
    fit: Fit,
    performance: Performance,
    positive: str | None,
    further_tests: Mapping[str, Dataset],
) -> Tabulation:
    """Return an analysis's tables. `positive` is the class that the clinical ones are about."""
    progress.begin("tables")
    classical, skipped = _classical_tables(fit, performance.classifier.axes, request.seed, positive)
    tables = case_table(dataset) | column_table(dataset, request)
    tables |= _variable_tables(fit) | classical

    of_components, skipped_of_components = component_tables(fit, performance.classifier.axes)
    tables |= of_components
    skipped |= skipped_of_components

    optimistic = selection.optimistic_leave_one_out(fit, request.seed)
    if optimistic is not None:
        classes = dataset.rows.schema.classes
        counts = {"count": optimistic.confusion}
        tables["optimistic_confusion"] = Grid("actual", classes, "predicted", classes, counts)

    tables |= model_tables(fit, dataset)
    tables |= _performance_tables(fit, performance, positive)
    tables |= performance.calibrated.tables
    skipped |= performance.calibrated.skipped
    tables |= boundary_table(fit.model, fit.stages[0].rows, positive, performance.curves)
    has_test_rows = request.validation == "given"
    if has_test_rows or request.positive:
        scale = fit.observations.group_assigner.scale
        tables |= cohort_table(dataset, further_tests, fit.model, has_test_rows, scale)

    worked: list[WorkedStep] = []
    if request.steps:
        try:
            worked = worked_steps(fit.prepared.moments, fit.model.rule, _example_row(dataset, fit))
        except DiscrimError as error:
            skipped["steps"] = error.message
    return Tabulation(
        tables=tables,
        skipped=skipped,
        worked=worked,
        normality_p_value=significance.normality_p_value(classical),
        optimistic_accuracy=None if optimistic is None else optimistic.accuracy,
    )


def _variable_tables(fit: Fit) -> Tables:
    """Return the tables that describe the variables, and what the steps did with them."""
    tables = group_statistics(fit.before_selection, fit.model.rule)
    for step in fit.model.steps:
        for key, records in step.tables().items():
            tables[key] = frame(records)
    return tables | selection.stepwise_tables(fit)


def _classical_tables(
    fit: Fit, axes: Axes | None, seed: int, positive: str | None
) -> tuple[Tables, dict[str, Message]]:
    """Return the significance tests and the functions, and the reason for each that is skipped."""
    model = fit.model
    if not fit.prepared.moments.width:  # No variable was selected.
        return {}, {}
    tests = significance.SignificanceTests(fit.prepared, seed)
    # The intervals of the log odds hold for independent rows and the classical estimates, with no
    # shrinkage, tuning or resampling. Those are the estimates that have a closed form.
    has_intervals = model.closed_form_after_steps is not None and fit.observations.independent

    makers: dict[str, Callable[[], Tables]] = {
        "manova": tests.manova,
        "box_m": tests.box_m,
        "normality": tests.normality,
        "pairwise": tests.pairwise,
        "eigenvalues": partial(_canonical_tables, fit, axes, tests),
        "wilks": tests.wilks,
        "classification_functions": partial(functions.classification_tables, model.rule),
        "log_odds": partial(
            clinical.log_odds_table, model, positive, tests if has_intervals else None
        ),
    }
    # Wilks' test is of the axes of all the variables, not of a kernel's or of PLS components'.
    if model.rule.has_feature_space or isinstance(model.rule.state, PLSState):
        del makers["wilks"]
    tables, skipped = make_tables(makers)
    if fit.selects:
        tables = significance.marked_descriptive(tables)
    return tables, skipped


def _canonical_tables(fit: Fit, axes: Axes | None, tests: significance.SignificanceTests) -> Tables:
    """Return the tables of the canonical axes, or raise the reason why there are none."""
    if axes is None:
        _ = tests.classical  # Fitting the classical rule raises that reason.
        return {}
    search = selection.stepwise_search(fit)
    candidates = None
    if search is not None:
        candidates = (search.candidates.moments, search.selected.columns)
    return functions.canonical_tables(fit.model.rule, axes, fit.prepared.moments, candidates)


def _performance_tables(fit: Fit, performance: Performance, positive: str | None) -> Tables:
    """Return the tables of metrics and ROC, the clinical tables, and the lists of notable rows."""
    model = fit.model
    classes = model.schema.classes
    metrics = performance.metrics
    has_given_priors = model.recipe.method.priors is not None
    cross_validated = not fit.holdout
    return (
        metric_tables(metrics, classes, has_given_priors, model.ranks)
        | roc_table(performance.curves, metrics, classes, performance.within_folds, fit.holdout)
        | clinical.clinical_tables(model, positive, performance.assessments, cross_validated)
        | clinical.cutoff_table(model)
        | dict(performance.scoring.listed)
    )


def _example_row(dataset: Dataset, fit: Fit) -> Floats:
    """Return the row for the worked example, on the rule's columns, shape (n_features,).

    It is the first complete row to classify, which is what an exercise asks about, or else a
    training row.
    """
    first_rows = dataset.cases.map(
        lambda cases: cases.X[cases.unlabelled & ~cases.lacks_predictor][:1]
    )
    for X in first_rows:
        prepared = fit.model.prepare(X)
        if len(X) and not np.isnan(prepared).any():  # A transform can make a gap.
            return np.asarray(prepared[0])
    return np.asarray(fit.sample.X[0])
