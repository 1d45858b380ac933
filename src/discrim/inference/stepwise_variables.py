"""SPSS's tables of the variables in, and not in, the analysis after each step of a search.

A fitted model keeps only the steps that were taken, so the search is replayed from them.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import fdtrc

from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.moments import Moments
from discrim.inference.stepwise import StepRecord, StepwiseSearch

# At most this many of the variables that are out are listed at each step, so that wide data does
# not give a table of steps × columns rows. The value is a judgement.
_MOST_CANDIDATES = 100

# A tolerance below this is taken for rounding error, and so would be the F that it gives.
_ZERO_TOLERANCE = 1e-10

_Columns = dict[str, Floats | Ints | Mask]


def variables_by_step(
    moments: Moments, chosen: Ints, history: Sequence[StepRecord]
) -> list[_Columns]:
    """Return the columns of a table for the start of a search (step 0), and for each step.

    `moments` are those of all the candidate variables. `chosen` and `history` are what
    `Stepwise.select` returned for them.

    Each table has a row for every variable that is in, in order of entry, and then for those that
    are out; if these are many, only the ones with the greatest F. "variable" is the index of the
    variable. "F" is to remove it or to enter it, and "wilks" is what Wilks' lambda would then be.
    "min_tolerance" is the least tolerance that any variable would have if this one entered.
    """
    index_of = {name: column for column, name in enumerate(moments.schema.columns)}
    moves = [index_of[step.variable] for step in history]
    # A backward search begins with variables in, and no step records their entry. They are the
    # ones that were chosen after an even number of moves, or left out after an odd number.
    in_at_start = np.bincount([*chosen.tolist(), *moves], minlength=moments.width) % 2

    search = StepwiseSearch(moments, _ZERO_TOLERANCE)
    for column in np.flatnonzero(in_at_start).tolist():
        search.toggle(column)
    tables = [_variables(search, 0)]
    for step_number, column in enumerate(moves, 1):
        search.toggle(column)
        tables.append(_variables(search, step_number))
    return tables


def _variables(search: StepwiseSearch, step_number: int) -> _Columns:
    """Return the table for the search as it stands."""
    moments = search.moments
    sweep = search.within
    testable = search.varying & (np.abs(sweep.diagonal) > _ZERO_TOLERANCE)
    all_ratios = np.full(moments.width, np.nan)
    all_ratios[testable] = search.wilks_ratios(np.flatnonzero(testable))

    inside = np.array(sweep.swept, np.intp)
    outside = np.setdiff1d(np.arange(moments.width), inside)
    strongest_first = np.argsort(-all_ratios[outside], kind="stable")
    outside = np.sort(outside[strongest_first[:_MOST_CANDIDATES]])
    listed = np.concatenate([inside, outside])
    included = np.arange(len(listed)) < len(inside)

    inside_tolerances = -1 / sweep.diagonal[inside]
    outside_tolerances = np.where(testable[outside], sweep.diagonal[outside], 0.0)
    inflations = sweep.largest_inflations(outside, outside_tolerances.clip(_ZERO_TOLERANCE))
    least_tolerances = np.minimum(outside_tolerances, 1 / inflations)

    ratios = all_ratios[listed]
    df1 = moments.n_present - 1
    # A variable that is in is tested against the others only, which leaves one degree more.
    df2 = moments.dof - len(inside) + included
    F = (ratios - 1).clip(0) * df2 / df1
    return {
        "step": np.full(len(listed), step_number),
        "variable": listed,
        "included": included,
        "tolerance": np.concatenate([inside_tolerances, outside_tolerances]),
        "min_tolerance": np.concatenate([np.full(len(inside), np.nan), least_tolerances]),
        "F": F,
        "df1": np.full(len(listed), df1),
        "df2": df2,
        "p_value": fdtrc(df1, df2, F),
        "wilks": np.where(included, search.wilks * ratios, search.wilks / ratios),
    }
