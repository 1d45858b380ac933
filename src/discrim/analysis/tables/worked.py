"""The calculation step by step, in the user's numbers, for checking by hand.

`worked_steps` starts from rows, and is in terms of the scatter matrices W and B. `worked_exercise`
starts from given parameters, and is in terms of the covariance Σ. Each step's title and formula
are in the report's catalog, under `step_` and the step's name.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from discrim.analysis.tables.functions import function_numbers
from discrim.analysis.tables.grid import Grid, frame
from discrim.base.messages import DiscrimError
from discrim.core.arrays import Floats
from discrim.core.canonical import canonical_axes
from discrim.core.decisions import log
from discrim.core.moments import Moments
from discrim.core.whitening import Metric
from discrim.rules.linear import nearest_mean
from discrim.rules.rule import Rule
from discrim.rules.two_classes import log_cost_ratio
from discrim.validation.arithmetic import ratio

# Limits on what a person would check by hand: the columns or the classes, and the rows classified.
_MAX_WORKED_SIZE = 15
_MAX_WORKED_SAMPLES = 5

# Textbooks differ in how they scale the within-class scatter, so steps are given for each way.
_SCALINGS = ("W", "W/n", "W/(n − k)")


@dataclass(frozen=True)
class WorkedStep:
    """One matrix in the worked calculation."""

    step: str  # The step's name. Several matrices may share it.
    grid: Grid  # It has one layer, "value".
    label: str | None = None  # The class, scaling or sample that the matrix belongs to.


def worked_table(steps: Sequence[WorkedStep]) -> pl.DataFrame:
    """Return all the steps as one frame, with the columns step, class, row, column and value."""

    def cells_of(worked: WorkedStep) -> pl.DataFrame:
        heading = frame(
            {"step": [worked.step], "class": pl.Series([worked.label], dtype=pl.String)}
        )
        cells = worked.grid.frame().select(
            row=pl.nth(0).cast(pl.String), column=pl.nth(1).cast(pl.String), value=pl.nth(2)
        )
        return heading.join(cells, how="cross")

    return pl.concat(cells_of(worked) for worked in steps)


# From rows


def worked_steps(moments: Moments, rule: Rule, example: Floats) -> list[WorkedStep]:
    """Return the steps from the class means to the class that `rule` gives one row.

    `example` is that row, shape (n_features,). The steps before it are those of the classical
    linear analysis, whatever the rule. `DiscrimError` is raised if they would be too large.
    """
    _check_size(moments)
    classes = moments.schema.classes
    pooled_metric = nearest_mean(moments).metric
    inverse_scatter = _inverse(moments, pooled_metric) / moments.dof

    means = Grid("class", classes, "variable", moments.schema.columns, {"value": moments.means})
    steps = [WorkedStep("means", means)]
    for label, scatter in zip(classes, moments.scatters, strict=True):
        steps.append(WorkedStep("class_scatter", _square(moments, scatter.dense()), label))
    for scaling, divisor in _divisors(moments).items():
        steps.append(
            WorkedStep("within", _square(moments, moments.within.dense() / divisor), scaling)
        )
    for scaling, divisor in _divisors(moments).items():
        steps.append(WorkedStep("inverse", _square(moments, inverse_scatter * divisor), scaling))

    if moments.n_present == 2:
        steps += _direction_and_thresholds(moments, inverse_scatter, rule.priors)
    else:
        steps += _eigenproblem(moments, inverse_scatter, pooled_metric)

    steps += _class_inverses(moments, rule)
    steps.append(WorkedStep("example", _vectors(moments, {"x": example})))
    steps.append(_verdict(rule, example))
    return steps


def _divisors(moments: Moments) -> dict[str, float]:
    """Return what W is divided by, under each of the `_SCALINGS`."""
    return dict(zip(_SCALINGS, (1.0, moments.n, moments.dof), strict=True))


def _direction_and_thresholds(
    moments: Moments, inverse_scatter: Floats, priors: Floats | None
) -> list[WorkedStep]:
    """Return Fisher's w = W⁻¹(m₁ − m₂) and four thresholds on it, under each scaling of W."""
    counts = moments.counts
    direction = inverse_scatter @ (moments.centred_means[0] - moments.centred_means[1])
    projected_means = moments.means @ direction
    squares = np.array([direction @ scatter.apply(direction) for scatter in moments.scatters])
    deviations = np.sqrt(ratio(squares, counts - 1))
    log_priors = log(counts / moments.n if priors is None else priors)
    midpoint = projected_means.mean()
    points = {
        "first_mean": projected_means[0],
        "second_mean": projected_means[1],
        "midpoint": midpoint,
        "size-weighted": counts @ projected_means / moments.n,
        "spread-weighted": ratio(deviations[::-1] @ projected_means, deviations.sum()),
        "prior-adjusted": midpoint - (log_priors[0] - log_priors[1]) / moments.dof,
    }

    # Dividing W by a number multiplies w, and every point on it, by that number.
    divisors = list(_divisors(moments).values())
    scaled_directions = {"value": np.outer(direction, divisors)}
    scaled_points = {"value": np.outer(list(points.values()), divisors)}
    directions = Grid("variable", moments.schema.columns, "scaling", _SCALINGS, scaled_directions)
    thresholds = Grid("quantity", list(points), "scaling", _SCALINGS, scaled_points)
    class_above = moments.schema.classes[0]
    return [WorkedStep("direction", directions), WorkedStep("thresholds", thresholds, class_above)]


def _eigenproblem(
    moments: Moments, inverse_scatter: Floats, pooled_metric: Metric
) -> list[WorkedStep]:
    """Return B, W⁻¹B, its eigenvalues, and its eigenvectors of unit length under each scaling."""
    between = moments.between.dense()
    axes = canonical_axes(moments, pooled_metric, moments.counts)
    functions = function_numbers(axes)
    eigenvalues = {"value": axes.eigenvalues[None]}
    steps = [
        WorkedStep("between", _square(moments, between)),
        WorkedStep("product", _square(moments, inverse_scatter @ between)),
        WorkedStep(
            "eigenvalues", Grid("quantity", ["eigenvalue"], "function", functions, eigenvalues)
        ),
    ]
    for scaling, divisor in _divisors(moments).items():
        eigenvectors = {"value": axes.coefficients * np.sqrt(divisor / moments.dof)}
        grid = Grid("variable", moments.schema.columns, "function", functions, eigenvectors)
        steps.append(WorkedStep("eigenvectors", grid, scaling))
    return steps


# From given parameters


def worked_exercise(
    moments: Moments, rule: Rule, samples: Sequence[tuple[str, Floats]], has_covariance: bool
) -> list[WorkedStep]:
    """Return the steps from given means and covariances to the classes of the first samples.

    A sample is a name, and a row of shape (n_features,). Without `has_covariance`, only means were
    given, and there is nothing to invert. `DiscrimError` is raised if the steps would be too large.
    """
    _check_size(moments)
    two_classes = moments.n_present == 2
    steps = _given_inverses(moments, rule) if has_covariance else []

    polynomial = rule.polynomial() if two_classes and rule.degree == 1 else None
    if polynomial is not None:  # W(x) = a'(x − μ), for μ midway between the means.
        first_mean, second_mean = moments.means
        vectors = {
            "gap": first_mean - second_mean,
            "middle": (first_mean + second_mean) / 2,
            "a": polynomial.slopes[0] - polynomial.slopes[1],
        }
        steps.append(WorkedStep("textbook_direction", _vectors(moments, vectors)))

    for name, row in samples[:_MAX_WORKED_SAMPLES]:
        steps.append(WorkedStep("sample", _vectors(moments, {"x": row}), name))
        if two_classes and rule.degree:
            steps.append(_textbook_function(rule, name, row))
        steps.append(_verdict(rule, row))
    return steps


def _given_inverses(moments: Moments, rule: Rule) -> list[WorkedStep]:
    """Return each class's Σ⁻¹ and determinant, or the common Σ⁻¹ and, for axes, B and Σ⁻¹B."""
    if rule.class_metrics:
        log_dets = np.array([metric.log_det for metric in rule.class_metrics])
        values = {"value": np.array([np.exp(log_dets), log_dets])}
        grid = Grid("quantity", ["det", "log_det"], "class", moments.schema.classes, values)
        return [*_class_inverses(moments, rule), WorkedStep("determinants", grid)]
    inverse = _inverse(moments, nearest_mean(moments, rule.state.shrinkage or 0.0).metric)
    steps = [WorkedStep("given_inverse", _square(moments, inverse))]
    if rule.axes:
        between = moments.between.dense() / moments.dof
        steps.append(WorkedStep("given_between", _square(moments, between)))
        steps.append(WorkedStep("given_product", _square(moments, inverse @ between)))
    return steps


def _textbook_function(rule: Rule, name: str, row: Floats) -> WorkedStep:
    """Return a sample's W(x), beside the cut-off ln[q₂C(1|2) / (q₁C(2|1))] for the first class."""
    log_prior_odds = 0.0 if rule.priors is None else float(np.diff(log(rule.priors))[0])
    cutoff = log_prior_odds - log_cost_ratio(rule.costs)
    values = np.array([rule.block_textbook_function(row[None]), [cutoff]])
    grid = Grid("quantity", ["w", "cutoff"], "sample", [name], {"value": values})
    return WorkedStep("textbook_function", grid, name)


# Shared by both


def _check_size(moments: Moments) -> None:
    if max(moments.width, moments.n_present) > _MAX_WORKED_SIZE or not moments.width:
        raise DiscrimError("too_large_to_work", most=_MAX_WORKED_SIZE)


def _square(moments: Moments, matrix: Floats) -> Grid:
    """Return a matrix of shape (n_features, n_features) as a grid."""
    columns = moments.schema.columns
    return Grid("variable", columns, "other", columns, {"value": matrix})


def _vectors(moments: Moments, vectors: dict[str, Floats]) -> Grid:
    """Return named vectors of shape (n_features,) as the rows of a grid."""
    values = np.array(list(vectors.values()))
    return Grid("quantity", list(vectors), "variable", moments.schema.columns, {"value": values})


def _inverse(moments: Moments, metric: Metric) -> Floats:
    """Return the inverse of the covariance that the metric stands for."""
    return metric.directions(metric.whiten(np.eye(moments.width)))


def _class_inverses(moments: Moments, rule: Rule) -> list[WorkedStep]:
    """Return the inverse of each class's covariance, if the rule gives each its own."""
    return [
        WorkedStep("class_inverse", _square(moments, _inverse(moments, metric)), label)
        for label, metric in zip(moments.schema.classes, rule.class_metrics or (), strict=False)
    ]


def _verdict(rule: Rule, row: Floats) -> WorkedStep:
    """Return what the rule measures of one row for each class, labelled with the class it gives."""
    X = row[None]
    classes = rule.moments.schema.classes
    generalized_distances = rule.generalized_distances(X)
    measures = {}
    if generalized_distances is not None or not rule.probabilistic:
        measures["d2"] = rule.distances(X)[0]
    if rule.probabilistic:
        if generalized_distances is not None:
            measures["generalized"] = generalized_distances[0]
        measures["posterior"] = rule.posterior(X)[0]
    if rule.costs is not None:
        measures["expected_cost"] = measures["posterior"] @ rule.costs
    values = np.array(list(measures.values()))
    grid = Grid("quantity", list(measures), "class", classes, {"value": values})
    predicted = int(rule.decide(rule.scores(X))[0])
    return WorkedStep("verdict", grid, classes[predicted])
