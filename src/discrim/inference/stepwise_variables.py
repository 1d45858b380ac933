"""The variables in and not in the analysis after each step of a stepwise search."""

from collections.abc import Sequence

import numpy as np
from scipy.special import fdtrc

from discrim.core.arrays import Floats, Ints
from discrim.core.moments import Moments
from discrim.inference.stepwise import StepRecord, StepwiseSearch

_MOST_CANDIDATES = 100
# A smaller tolerance is rounding, and so would be the F that it gives.
_NO_TOLERANCE = 1e-10


def variables_by_step(
    moments: Moments, chosen: Ints, history: Sequence[StepRecord]
) -> list[dict[str, Floats]]:
    """From step 0 on. Of many variables that are out, only those of greatest F are listed."""
    places = {name: at for at, name in enumerate(moments.schema.columns)}
    moves = [places[step.variable] for step in history]
    # A backward search begins with variables in: those that the moves do not account for.
    first = np.bincount([*chosen.tolist(), *moves], minlength=moments.width) % 2
    search = StepwiseSearch(moments, _NO_TOLERANCE)
    for column in np.flatnonzero(first).tolist():
        search.take(column, None)
    parts = [_variables(search, 0)]
    for number, column in enumerate(moves, 1):
        search.take(column, None)
        parts.append(_variables(search, number))
    return parts


def _variables(search: StepwiseSearch, number: int) -> dict[str, Floats]:
    moments, sweep = search.moments, search.within
    inside = np.array(sweep.swept, np.intp)
    usable = search.varying & (np.abs(sweep.diagonal) > _NO_TOLERANCE)
    ratios = np.full(moments.width, np.nan)
    ratios[usable] = search.ratios(np.flatnonzero(usable))
    outside = np.setdiff1d(np.arange(moments.width), inside)
    outside = np.sort(outside[np.argsort(-ratios[outside], kind="stable")[:_MOST_CANDIDATES]])
    columns = np.concatenate([inside, outside])
    included = np.arange(len(columns)) < len(inside)
    residuals = np.where(usable[outside], sweep.diagonal[outside], 0.0)
    least = np.minimum(residuals, 1 / search.inflations(outside, residuals.clip(_NO_TOLERANCE)))
    df1, df2, ratios = moments.n_present - 1, moments.dof - len(inside) + included, ratios[columns]
    F = (ratios - 1).clip(0) * df2 / df1
    return {
        "step": np.full(len(columns), number),
        "variable": columns,
        "included": included,
        "tolerance": np.concatenate([-1 / sweep.diagonal[inside], residuals]),
        "min_tolerance": np.concatenate([np.full(len(inside), np.nan), least]),
        "F": F,
        "df1": np.full(len(columns), df1),
        "df2": df2,
        "p_value": fdtrc(df1, df2, F),
        "wilks": np.where(included, search.wilks * ratios, search.wilks / ratios),
    }
