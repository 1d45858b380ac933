"""The calculation step by step, in the user's numbers, for checking by hand."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from discrim.analysis.tables.grid import Grid, frame
from discrim.base.messages import DiscrimError
from discrim.core.arrays import Floats
from discrim.core.canonical import canonical_axes
from discrim.core.decisions import log
from discrim.core.moments import Moments
from discrim.core.whitening import Metric
from discrim.rules.linear import nearest_mean
from discrim.rules.rule import Rule
from discrim.validation.intervals import ratio

MOST_WORKED = 15
SCALINGS = ("W", "W/n", "W/(n − k)")


@dataclass(frozen=True)
class Worked:
    """One matrix in the worked calculation."""

    step: str
    grid: Grid
    label: str | None = None


def worked_table(steps: Sequence[Worked]) -> pl.DataFrame:
    return pl.concat(
        frame({"step": [each.step], "class": pl.Series([each.label], dtype=pl.String)}).join(
            each.grid.frame().select(
                row=pl.nth(0).cast(pl.String),
                column=pl.nth(1).cast(pl.String),
                value=pl.nth(2),
            ),
            how="cross",
        )
        for each in steps
    )


def check_size(moments: Moments) -> None:
    if max(moments.width, moments.n_present) > MOST_WORKED or not moments.width:
        raise DiscrimError("too_large_to_work", most=MOST_WORKED)


def square_step(moments: Moments, step: str, values: Floats, label: str | None = None) -> Worked:
    columns = moments.schema.columns
    return Worked(step, Grid("variable", columns, "other", columns, {"value": values}), label)


def inverse_of(moments: Moments, metric: Metric) -> Floats:
    return metric.directions(metric.whiten(np.eye(moments.width)))


def worked_steps(moments: Moments, rule: Rule, example: Floats) -> list[Worked]:
    """`example` is one row, which the last steps classify."""
    check_size(moments)
    columns, classes = moments.schema.columns, moments.schema.classes
    square = partial(square_step, moments)
    linear = nearest_mean(moments)
    divisors = np.array([1.0, moments.n, moments.dof])
    inverse = inverse_of(moments, linear.metric) / moments.dof
    steps = [Worked("means", Grid("class", classes, "variable", columns, {"value": moments.means}))]
    steps += [
        square("class_scatter", each.dense(), label)
        for label, each in zip(classes, moments.scatters, strict=True)
    ]
    steps += [
        square("within", moments.within.dense() / divisor, name)
        for name, divisor in zip(SCALINGS, divisors, strict=True)
    ]
    steps += [
        square("inverse", inverse * divisor, name)
        for name, divisor in zip(SCALINGS, divisors, strict=True)
    ]
    if moments.n_present == 2:
        steps += _two_classes(moments, inverse, divisors, rule)
    else:
        between = moments.between.dense()
        axes = canonical_axes(moments, linear.metric, moments.counts)
        functions = list(range(1, axes.count + 1))
        steps += [square("between", between), square("product", inverse @ between)]
        steps.append(
            Worked(
                "eigenvalues",
                Grid(
                    "quantity",
                    ["eigenvalue"],
                    "function",
                    functions,
                    {"value": axes.eigenvalues[None]},
                ),
            )
        )
        for name, divisor in zip(SCALINGS, divisors, strict=True):
            vectors = axes.coefficients * np.sqrt(divisor / moments.dof)
            steps.append(
                Worked(
                    "eigenvectors",
                    Grid("variable", columns, "function", functions, {"value": vectors}),
                    name,
                )
            )
    row = example[None]
    steps += class_inverses(moments, rule)
    steps.append(Worked("example", Grid("quantity", ["x"], "variable", columns, {"value": row})))
    return [*steps, verdict_on(rule, row)]


def class_inverses(moments: Moments, rule: Rule) -> list[Worked]:
    return [
        square_step(moments, "class_inverse", inverse_of(moments, metric), label)
        for label, metric in zip(moments.schema.classes, rule.class_metrics or (), strict=False)
    ]


def verdict_on(rule: Rule, row: Floats) -> Worked:
    classes, quantities = rule.moments.schema.classes, {}
    if (generalized := rule.generalized_distances(row)) is not None:
        quantities["d2"] = rule.distances(row)[0]
        if rule.probabilistic:
            quantities["generalized"] = generalized[0]
    if rule.probabilistic:
        quantities["posterior"] = rule.posterior(row)[0]
    if rule.costs is not None:
        quantities["expected_cost"] = quantities["posterior"] @ rule.costs
    values = np.array(list(quantities.values()) or rule.distances(row))
    grid = Grid("quantity", list(quantities) or ["d2"], "class", classes, {"value": values})
    return Worked("verdict", grid, classes[int(rule.decide(rule.scores(row))[0])])


def _two_classes(moments: Moments, inverse: Floats, divisors: Floats, rule: Rule) -> list[Worked]:
    """w = W⁻¹(m₁ − m₂) and its four thresholds, under each scaling of W."""
    direction = inverse @ (moments.centred_means[0] - moments.centred_means[1])
    projected, counts = moments.means @ direction, moments.counts
    spreads = np.sqrt(
        ratio(
            np.array([direction @ each.apply(direction) for each in moments.scatters]), counts - 1
        )
    )
    log_priors = log(counts / moments.n if rule.priors is None else rule.priors)
    quantities = {
        "first_mean": projected[0],
        "second_mean": projected[1],
        "midpoint": projected.mean(),
        "size-weighted": counts @ projected / moments.n,
        "spread-weighted": ratio(spreads[::-1] @ projected, spreads.sum()),
        "prior-adjusted": projected.mean() - (log_priors[0] - log_priors[1]) / moments.dof,
    }
    thresholds = np.outer(list(quantities.values()), divisors)
    return [
        Worked(
            "direction",
            Grid(
                "variable",
                moments.schema.columns,
                "scaling",
                SCALINGS,
                {"value": np.outer(direction, divisors)},
            ),
        ),
        Worked(
            "thresholds",
            Grid("quantity", list(quantities), "scaling", SCALINGS, {"value": thresholds}),
            moments.schema.classes[0],
        ),
    ]
