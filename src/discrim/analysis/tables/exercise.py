"""The worked steps for given parameters, in terms of Σ and not of scatter matrices."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from discrim.analysis.tables.grid import Grid
from discrim.analysis.tables.worked import (
    Worked,
    check_size,
    class_inverses,
    inverse_of,
    square_step,
    verdict_on,
)
from discrim.core.arrays import Floats
from discrim.core.decisions import log
from discrim.core.moments import Moments
from discrim.rules.linear import nearest_mean
from discrim.rules.rule import Rule
from discrim.rules.two_classes import log_cost_ratio

_MOST_SAMPLES = 5


def worked_exercise(
    moments: Moments, rule: Rule, samples: Sequence[tuple[str, Floats]], spread: bool
) -> list[Worked]:
    """`samples` are named rows to classify. `spread` says that a covariance was given."""
    check_size(moments)
    steps = _inverses(moments, rule) if spread else []
    if moments.n_present == 2 and rule.degree == 1 and (functions := rule.polynomial()):
        first, second = moments.means
        rows = [first - second, (first + second) / 2, functions.slopes[0] - functions.slopes[1]]
        steps.append(_by_variable("textbook_direction", ["gap", "middle", "a"], rows, moments))
    for name, row in samples[:_MOST_SAMPLES]:
        steps.append(replace(_by_variable("sample", ["x"], [row], moments), label=name))
        if moments.n_present == 2 and rule.degree:
            steps.append(_against_cutoff(rule, name, row))
        steps.append(verdict_on(rule, row[None]))
    return steps


def _by_variable(step: str, names: list[str], rows: list[Floats], moments: Moments) -> Worked:
    columns = moments.schema.columns
    return Worked(step, Grid("quantity", names, "variable", columns, {"value": np.array(rows)}))


def _inverses(moments: Moments, rule: Rule) -> list[Worked]:
    if metrics := rule.class_metrics:
        log_dets = np.array([metric.log_det for metric in metrics])
        values = {"value": np.array([np.exp(log_dets), log_dets])}
        grid = Grid("quantity", ["det", "log_det"], "class", moments.schema.classes, values)
        return [*class_inverses(moments, rule), Worked("determinants", grid)]
    inverse = inverse_of(moments, nearest_mean(moments, rule.state.shrinkage or 0.0).metric)
    steps = [square_step(moments, "given_inverse", inverse)]
    if rule.axes:
        between = moments.between.dense() / moments.dof
        steps.append(square_step(moments, "given_between", between))
        steps.append(square_step(moments, "given_product", inverse @ between))
    return steps


def _against_cutoff(rule: Rule, name: str, row: Floats) -> Worked:
    """W(x), beside ln(q₂ C(1|2) / q₁ C(2|1))."""
    log_odds = 0.0 if rule.priors is None else float(np.diff(log(rule.priors))[0])
    values = [rule.block_textbook_function(row[None]), [log_odds - log_cost_ratio(rule.costs)]]
    grid = Grid("quantity", ["w", "cutoff"], "sample", [name], {"value": np.array(values)})
    return Worked("textbook_function", grid, name)
