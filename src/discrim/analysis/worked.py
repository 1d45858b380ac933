"""The calculation step by step, in the user's numbers, for checking by hand."""

import numpy as np

from discrim.analysis.results import Grid, Worked
from discrim.core.arrays import Floats
from discrim.core.canonical import canonical_axes
from discrim.core.decisions import log
from discrim.core.gaussian import Linear
from discrim.core.linear import LinearRule
from discrim.core.moments import Moments
from discrim.core.quadratic import QuadraticRule
from discrim.core.rule import Rule
from discrim.evaluation.intervals import ratio
from discrim.messages import DiscrimError

MOST_WORKED = 15
SCALINGS = ("W", "W/n", "W/(n − k)")


def worked_steps(moments: Moments, rule: Rule, example: Floats) -> list[Worked]:
    """`example` is one row, which the last steps classify."""
    if max(moments.width, moments.k) > MOST_WORKED or not moments.width:
        raise DiscrimError("too_large_to_work", most=MOST_WORKED)
    columns, classes = moments.schema.columns, moments.schema.classes

    def square(step: str, values: Floats, label: str | None = None) -> Worked:
        return Worked(step, Grid("variable", columns, "other", columns, {"value": values}), label)

    def inverse_of(metric_rule: LinearRule | QuadraticRule, at: int = 0) -> Floats:
        metric = (
            metric_rule.metric if isinstance(metric_rule, LinearRule) else metric_rule.metrics[at]
        )
        return metric.directions(metric.whiten(np.eye(moments.width)))

    linear = Linear(shrinkage=0.0).build(moments.pooled(), None)
    divisors = np.array([1.0, moments.n, moments.dof])
    inverse = inverse_of(linear) / moments.dof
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
    if moments.k == 2:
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
    if isinstance(rule, QuadraticRule) and rule.axes is None:
        steps += [
            square("class_inverse", inverse_of(rule, at), label) for at, label in enumerate(classes)
        ]

    row, quantities = example[None], {}
    if isinstance(rule, LinearRule | QuadraticRule):
        quantities["d2"] = rule.distances(row)[0]
        if rule.probabilistic:
            quantities["generalized"] = quantities["d2"] - 2 * rule.bias
    if rule.probabilistic:
        quantities["posterior"] = rule.posterior(row)[0]
    if rule.costs is not None:
        quantities["expected_cost"] = quantities["posterior"] @ rule.costs
    verdict = classes[int(rule.decide(rule.scores(row))[0])]
    steps.append(Worked("example", Grid("quantity", ["x"], "variable", columns, {"value": row})))
    values = np.array(list(quantities.values()) or rule.distances(row))
    return [
        *steps,
        Worked(
            "verdict",
            Grid("quantity", list(quantities) or ["d2"], "class", classes, {"value": values}),
            verdict,
        ),
    ]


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
