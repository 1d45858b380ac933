"""The tables that describe each variable: by class, pooled within classes, and by an F test."""

from __future__ import annotations

import numpy as np
import polars as pl

from discrim.analysis.tables.grid import Grid, Tables, frame
from discrim.core.arrays import Floats
from discrim.core.kernels.incomplete import Observed
from discrim.core.moments import Moments
from discrim.core.rank import flat_columns
from discrim.inference import means
from discrim.rules.rule import Rule
from discrim.steps.step import TrainingData
from discrim.validation.arithmetic import ratio

# The pooled matrices of more columns are not tabulated. With so many, each has 40,000 cells.
MAX_MATRIX_COLUMNS = 200


def group_statistics(data: TrainingData, rule: Rule) -> Tables:
    """Return the tables `group_statistics`, `pooled` and `univariate`.

    The last two need some class to have more than one row, and `pooled` is left out for a wide
    table. The `rule` supplies only the priors.
    """
    moments = data.moments
    tables: Tables = {"group_statistics": class_statistics(moments, rule.priors, moments.counts)}
    if moments.dof > 0:
        tables |= pooled_table(moments)
        tables["univariate"] = _univariate_tests(data)
    return tables


def class_statistics(moments: Moments, priors: Floats | None, counts: Floats) -> Grid:
    """Return each variable's mean and standard deviation, in each class and in all together.

    The `priors` and `counts` to show beside them have shape (n_classes,). A class's standard
    deviation is NaN if the moments hold only the pooled scatter.
    """
    schema = moments.schema
    shape = (moments.width, len(schema.classes))
    class_deviations: Floats = np.full(shape, np.nan)
    if moments.separate:
        class_squares = np.array([scatter.diagonal for scatter in moments.scatters]).T
        class_deviations = np.sqrt(ratio(class_squares, moments.counts - 1))
    total_squares = moments.within.diagonal + moments.counts @ np.square(moments.centred_means)
    total_deviations = np.sqrt(ratio(total_squares, moments.n - 1))
    layers = {
        "count": np.broadcast_to(counts, shape),
        "prior": np.broadcast_to(np.nan if priors is None else priors, shape),
        "mean": moments.means.T,
        "sd": class_deviations,
        "total_mean": np.broadcast_to(moments.centre[:, None], shape),
        "total_sd": np.broadcast_to(total_deviations[:, None], shape),
    }
    return Grid("variable", schema.columns, "class", schema.classes, layers)


def pooled_table(moments: Moments) -> Tables:
    """Return `pooled`, the within-class covariances and correlations, unless the table is wide."""
    if moments.width > MAX_MATRIX_COLUMNS or moments.within.wide:
        return {}
    constant = flat_columns(moments, moments.within, moments.n)
    layers = {
        "covariance": moments.within.dense() / moments.dof,
        "correlation": np.where(constant | constant[:, None], np.nan, moments.within.correlation()),
    }
    columns = moments.schema.columns
    return {"pooled": Grid("variable", columns, "other", columns, layers)}


def _univariate_tests(data: TrainingData) -> pl.DataFrame:
    """Return each variable's one-way F test, on its observed values if some were estimated."""
    if data.incomplete is None:
        tests = means.univariate(data.moments_for_tests)
    else:
        tests = means.univariate_observed(Observed.of(data.incomplete))
    return frame({"variable": data.moments.schema.columns, **tests.named("wilks")})
