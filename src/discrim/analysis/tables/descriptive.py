"""The tables that describe each variable."""

from __future__ import annotations

import numpy as np

from discrim.analysis.tables.grid import Grid, Tables, frame
from discrim.core.kernels.incomplete import Observed
from discrim.core.rank import flat_columns
from discrim.inference import means
from discrim.rules.rule import Rule
from discrim.steps.step import TrainingData
from discrim.validation.intervals import ratio

MOST_MATRIX_COLUMNS = 200


def group_statistics(data: TrainingData, rule: Rule) -> Tables:
    moments = data.moments
    schema, shape = moments.schema, moments.means.T.shape
    deviations = np.full(shape, np.nan)
    if moments.separate:
        deviations = np.sqrt(
            ratio(np.array([each.diagonal for each in moments.scatters]).T, moments.counts - 1)
        )
    priors = np.full(len(moments.counts), np.nan) if rule.priors is None else rule.priors
    layers = {
        "count": np.broadcast_to(moments.counts, shape),
        "prior": np.broadcast_to(priors, shape),
    }
    squares = moments.within.diagonal + moments.counts @ np.square(moments.centred_means)
    totals = {"total_mean": moments.centre, "total_sd": np.sqrt(ratio(squares, moments.n - 1))}
    totals = {name: np.broadcast_to(each[:, None], shape) for name, each in totals.items()}
    tables: Tables = {
        "group_statistics": Grid(
            "variable",
            schema.columns,
            "class",
            schema.classes,
            layers | {"mean": moments.means.T, "sd": deviations} | totals,
        )
    }
    if moments.dof > 0:
        if moments.width <= MOST_MATRIX_COLUMNS and not moments.within.wide:
            flat = flat_columns(moments, moments.within, moments.n)
            correlation = np.where(flat | flat[:, None], np.nan, moments.within.correlation())
            pooled = {
                "covariance": moments.within.dense() / moments.dof,
                "correlation": correlation,
            }
            tables["pooled"] = Grid("variable", schema.columns, "other", schema.columns, pooled)
        if data.incomplete is None:
            tests = means.univariate(data.moments_for_tests)
        else:
            tests = means.univariate_observed(Observed.of(data.incomplete))
        tables["univariate"] = frame({"variable": schema.columns, **tests.named("wilks")})
    return tables
