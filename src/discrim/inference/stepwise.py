"""Stepwise selection of variables by Wilks' lambda, and the test of tolerance that guards it.

`Stepwise` holds the user's limits and decides each step. `StepwiseSearch` holds the variables that
are in so far, and gives the statistics for moving one in or out. Both rest on `Sweep`, which
updates the within-class and total scatter one variable at a time, so that no step inverts a matrix.

A variable's *tolerance* is 1 − R² from its regression, within classes, on the other variables that
are in. Its reciprocal is the variance inflation factor.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from discrim.base.messages import DiscrimError, sample_count
from discrim.base.progress import checkpoint
from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.moments import Moments
from discrim.core.options import COLUMNS, LIMIT, NUMBER, choice, option
from discrim.core.rank import flat_columns, varying_columns

# The defaults of SPSS's DISCRIMINANT command. The two F limits are the 5% and 10% points of F on
# 1 and infinitely many degrees of freedom.
SPSS_TOLERANCE = 0.001
_F_ENTER = 3.84
_F_REMOVE = 2.71
_P_ENTER = 0.05
_P_REMOVE = 0.1

# A variable may enter only if its F test has at least this many degrees of freedom for error, so
# that one is still left afterwards.
_LEAST_ERROR_DOF = 2

# Wilks' lambda is lower each time the search returns to a number of variables, so the search ends
# by itself. This generous bound only stops a cycle caused by rounding.
_MOST_STEPS_PER_COLUMN = 4

_GROUP: dict[str, Any] = {"group": "stepwise"}


@dataclass(frozen=True)
class StepRecord:
    """One step of a search. The field names are table columns, and keys in the model file."""

    action: str  # "enter", "remove" or "force".
    variable: str
    tolerance: float  # Of the variable, against the others that are in.
    F: float  # To enter or to remove.
    df1: float
    df2: float
    p_value: float
    wilks: float  # Of the variables that are in after this step.


@dataclass(frozen=True, kw_only=True)
class Stepwise:
    """The options of stepwise selection, and the search that they direct.

    The limits to enter and to stay are on the p-value if either `p_enter` or `p_remove` is given,
    and on F otherwise. No variable enters if that would leave any tolerance below `tolerance`. The
    variables named in `force` enter first and are never removed.
    """

    direction: str = option(choice("both", "forward", "backward"), "both", **_GROUP)
    f_enter: float = option(NUMBER, _F_ENTER, **_GROUP)
    f_remove: float = option(NUMBER, _F_REMOVE, **_GROUP)
    p_enter: float | None = option(LIMIT, excludes=("f_enter", "f_remove"), **_GROUP)
    p_remove: float | None = option(LIMIT, excludes=("f_enter", "f_remove"), **_GROUP)
    tolerance: float = option(LIMIT, SPSS_TOLERANCE, **_GROUP)
    force: Sequence[str] = option(COLUMNS, (), **_GROUP)

    def __post_init__(self) -> None:
        # If entering were easier than staying, a variable could go in and out for ever.
        to_enter, to_stay = self.limits
        if self.direction == "both" and to_enter < to_stay:
            raise DiscrimError("bad_stepwise_limits", option="p_enter" if self.by_p else "f_enter")

    @property
    def by_p(self) -> bool:
        """Whether the limits are on the p-value rather than on F."""
        return self.p_enter is not None or self.p_remove is not None

    @property
    def limits(self) -> tuple[float, float]:
        """The strengths that a variable must reach to enter, and to stay.

        A strength is an F or a negated p-value, so that greater is always stronger. If only one p
        limit is given, the other takes its default, moved if need be so that the two agree.
        """
        if not self.by_p:
            return self.f_enter, self.f_remove
        p_enter = self.p_enter or min(self.p_remove or _P_ENTER, _P_ENTER)
        p_remove = self.p_remove or max(p_enter, _P_REMOVE)
        return -p_enter, -p_remove

    def select(self, moments: Moments) -> tuple[Ints, list[StepRecord]]:
        """Return the indices of the chosen columns, in rising order, and the steps taken."""
        search = StepwiseSearch(moments, self.tolerance)
        forced = [_forced_column(moments, name) for name in dict.fromkeys(self.force)]
        for column in forced:
            if not search.admissible()[column]:
                raise DiscrimError("cannot_force", column=moments.schema.columns[column])
            search.take_step(column, "force")
        if self.direction == "backward":
            search.enter_all()
        for _ in range(_MOST_STEPS_PER_COLUMN * moments.width):
            checkpoint()
            if not (self._remove_weakest(search, forced) or self._enter_strongest(search)):
                break
        return np.array(sorted(search.within.swept), dtype=np.intp), search.steps

    def _remove_weakest(self, search: StepwiseSearch, forced: list[int]) -> bool:
        """Remove the weakest variable if it is below the limit to stay; return whether it was."""
        removable = [column for column in search.within.swept if column not in forced]
        if self.direction == "forward" or not removable:
            return False
        weakest = removable[int(search.wilks_ratios(np.array(removable)).argmin())]
        _, to_stay = self.limits
        if self._strength(search.try_step(weakest, "remove")) < to_stay:
            search.take_step(weakest, "remove")
            return True
        return False

    def _enter_strongest(self, search: StepwiseSearch) -> bool:
        """Enter the strongest variable if it reaches the limit to enter; return whether it did."""
        if self.direction == "backward":
            return False
        candidates = np.flatnonzero(search.admissible())
        if not len(candidates):
            return False
        strongest = int(candidates[search.wilks_ratios(candidates).argmax()])
        to_enter, _ = self.limits
        if self._strength(search.try_step(strongest, "enter")) >= to_enter:
            search.take_step(strongest, "enter")
            return True
        return False

    def _strength(self, step: StepRecord) -> float:
        """Return what `limits` are compared with."""
        return -step.p_value if self.by_p else step.F


def _forced_column(moments: Moments, name: str) -> int:
    """Return the index of a column, given the name that it had before any step renamed it."""
    names = moments.schema.former_columns or moments.schema.columns
    if name not in names:
        raise DiscrimError("not_a_predictor", option="force", column=name)
    return names.index(name)


class StepwiseSearch:
    """The state of a search: which variables are in, and what moving each in or out would do.

    Attributes
    ----------
    within, total : Sweep
        W and T = W + B, both on the within-class correlation scale, swept on the variables that
        are in. `within.swept` lists those variables in their order of entry.
    varying : ndarray of shape (n_features,)
        False for a constant column, which can never enter.
    wilks : float
        Wilks' lambda, |W| / |T|, for the variables that are in.
    steps : list of StepRecord
        The steps taken so far.
    """

    def __init__(self, moments: Moments, tolerance: float) -> None:
        self.moments = moments
        self.tolerance = tolerance
        varying, _ = varying_columns(moments)
        self.varying = np.isin(np.arange(moments.width), varying)
        self.within = _within_sweep(moments)
        self.total = _total_sweep(moments)
        self.wilks = 1.0
        self.steps: list[StepRecord] = []

    def admissible(self, columns: slice = slice(None)) -> Mask:
        """Return whether each of `columns` (by default, all) is out and may enter."""
        varying = self.varying[columns]
        if self.moments.dof - len(self.within.swept) < _LEAST_ERROR_DOF:
            return np.zeros_like(varying)
        return varying & self.within.keeps_tolerance(columns, self.tolerance)

    def wilks_ratios(self, columns: Ints) -> Floats:
        """Return Wilks' lambda without each of `columns`, over Wilks' lambda with it.

        That is 1 / partial lambda: the column's total residual over its within-class residual.
        """
        ratios = self.total.diagonal[columns] / self.within.diagonal[columns]
        # A swept column's diagonal holds −1 / residual, so the power of −1 turns its ratio over.
        return np.asarray(ratios ** np.sign(self.within.diagonal[columns]))

    def try_step(self, column: int, action: str) -> StepRecord:
        """Return the record that moving a column in or out would give, without moving it."""
        from scipy.special import (
            fdtrc,
        )  # Imported here, since `--help` reads this module's options.

        ratio = float(self.wilks_ratios(np.array(column)))
        diagonal = float(self.within.diagonal[column])
        df1 = self.moments.n_present - 1
        df2 = self.moments.dof - len(self.within.swept)
        if column in self.within.swept:
            df2 += 1  # The column is tested against the others only.
            tolerance = -1 / diagonal
            wilks = self.wilks * ratio
        else:
            tolerance = diagonal
            wilks = self.wilks / ratio
        F = max(ratio - 1, 0.0) * df2 / max(df1, 1)
        return StepRecord(
            action=action,
            variable=self.moments.schema.columns[column],
            tolerance=tolerance,
            F=F,
            df1=df1,
            df2=df2,
            p_value=float(fdtrc(df1, df2, F)),
            wilks=wilks,
        )

    def take_step(self, column: int, action: str) -> None:
        """Move a column in or out, and record that in `steps`."""
        self.steps.append(self.try_step(column, action))
        self.toggle(column)

    def toggle(self, column: int) -> None:
        """Move a column in if it is out, or out if it is in, without recording a step."""
        ratio = float(self.wilks_ratios(np.array(column)))
        if column in self.within.swept:
            self.wilks *= ratio
        else:
            self.wilks /= ratio
        self.within.toggle(column)
        self.total.toggle(column)

    def enter_all(self) -> None:
        """Put in every admissible column, in order, as the start of a backward search."""
        moments = self.moments
        if moments.dof <= self.varying.sum():
            raise DiscrimError(
                "too_wide_for_backward", samples=sample_count(moments.n), columns=moments.width
            )
        for column in range(moments.width):
            if self.admissible(slice(column, column + 1)).item():
                self.toggle(column)


def columns_below_tolerance(moments: Moments, tolerance: float) -> list[int]:
    """Return the columns that fail the test of tolerance when all are entered in order.

    SPSS applies this test even when no variables are being selected. A column fails if it would
    have, or would leave an earlier column with, less than `tolerance`. Columns that do not vary
    within the classes are passed over and not listed, since the rule reports those itself.
    """
    sweep = _within_sweep(moments)
    varying = ~flat_columns(moments, moments.within, moments.n)
    failed = []
    for column in np.flatnonzero(varying).tolist():
        if sweep.keeps_tolerance(slice(column, column + 1), tolerance).item():
            sweep.toggle(column)
        else:
            failed.append(column)
    return failed


class Sweep:
    """A symmetric matrix A under the sweep operator.

    Once the columns in a set I have been swept, the matrix holds:

    - among the columns of I, the negated inverse of A[I, I];
    - between I and another column, the coefficients of that column's regression on I;
    - among the other columns, their residual sums of squares and products.

    Only the diagonal and the swept rows are stored, so wide data never needs the whole matrix.

    Parameters
    ----------
    original_row : callable
        Returns the row of A with a given index, of shape (n_features,).
    diagonal : ndarray of shape (n_features,)
        The diagonal of A.

    Attributes
    ----------
    swept : list of int
        The columns in I, in the order in which they were swept.
    swept_rows : ndarray of shape (len(swept), n_features)
        Their rows of the swept matrix.
    diagonal : ndarray of shape (n_features,)
        The diagonal of the swept matrix. It is a column's residual on I or, for a column in I,
        −1 over its residual on the rest of I. If A is a correlation matrix, those residuals are
        the tolerances.
    """

    def __init__(self, original_row: Callable[[int], Floats], diagonal: Floats) -> None:
        self._original_row = original_row
        self.diagonal = diagonal.copy()
        self.swept: list[int] = []
        self.swept_rows = np.empty((0, len(diagonal)))

    def toggle(self, column: int) -> None:
        """Sweep a column, or undo its sweep if it is swept already."""
        entering = column not in self.swept
        row = self._unswept_row(column) if entering else self._pop_swept_row(column)
        pivot = self.diagonal[column]
        self.swept_rows -= np.outer(row[self.swept], row / pivot)
        self.diagonal -= row * row / pivot
        # The pivot is negative when a sweep is undone, and that is all that tells the two apart.
        row = row / abs(pivot)
        row[column] = -1 / pivot
        self.diagonal[column] = -1 / pivot
        self.swept_rows[:, column] = row[self.swept]
        if entering:
            self.swept_rows = np.vstack([self.swept_rows, row])
            self.swept.append(column)

    def _unswept_row(self, column: int) -> Floats:
        """Return the row that the swept matrix has for a column that is not swept."""
        original = self._original_row(column)
        row: Floats = original - original[self.swept] @ self.swept_rows
        row[self.swept] = self.swept_rows[:, column]
        return row

    def _pop_swept_row(self, column: int) -> Floats:
        """Remove a swept column's row from those that are stored, and return it."""
        position = self.swept.index(column)
        row: Floats = self.swept_rows[position]
        self.swept_rows = np.delete(self.swept_rows, position, axis=0)
        del self.swept[position]
        return row

    def keeps_tolerance(self, columns: slice, least: float) -> Mask:
        """Return whether sweeping each of `columns` would leave every tolerance at `least` or more.

        That means its own tolerance, and those of the columns swept before it. A column that is
        swept already gets False. A must be a correlation matrix.
        """
        tolerances = self.diagonal[columns]
        passing = tolerances >= least
        inflations = self.largest_inflations(columns, np.where(passing, tolerances, 1.0))
        return np.asarray(passing & (inflations <= 1 / least))

    def largest_inflations(self, columns: Ints | slice, tolerances: Floats) -> Floats:
        """Return 1 / the least tolerance among the swept columns, were each of `columns` to join.

        `tolerances` are those of `columns` themselves, which the caller keeps above zero.
        """
        increases = np.square(self.swept_rows[:, columns]) / tolerances
        inflations = increases - self.diagonal[self.swept, None]
        return np.asarray(inflations.max(axis=0, initial=1.0))


def _within_sweep(moments: Moments) -> Sweep:
    """Return W as a correlation matrix, with nothing swept."""
    within = moments.within
    scale = within.scale

    def row(column: int) -> Floats:
        return np.asarray(within.row(column) / scale / scale[column])

    return Sweep(row, within.diagonal / scale**2)


def _total_sweep(moments: Moments) -> Sweep:
    """Return T = W + B on the scale of `_within_sweep`, with nothing swept."""
    within = moments.within
    between = moments.between
    scale = within.scale

    def row(column: int) -> Floats:
        return np.asarray((within.row(column) + between.row(column)) / scale / scale[column])

    return Sweep(row, (within.diagonal + between.diagonal) / scale**2)
