"""Stepwise selection by Wilks' lambda, on the sweep operator."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from discrim.base.messages import DiscrimError
from discrim.base.progress import checkpoint
from discrim.core.arrays import Floats, Ints
from discrim.core.moments import Moments
from discrim.core.options import COLUMNS, LIMIT, NUMBER, choice, option
from discrim.core.rank import varying_columns

_GROUP: dict[str, Any] = {"group": "stepwise"}


class _Sweep:
    """A symmetric matrix under the sweep operator.

    Only its diagonal and its swept rows are stored, so wide data never needs the whole matrix.
    """

    def __init__(self, row: Callable[[int], Floats], diagonal: Floats) -> None:
        self._row = row
        self.diagonal = diagonal.copy()
        self.swept: list[int] = []
        self.panel = np.empty((0, len(diagonal)))

    def toggle(self, column: int) -> None:
        entering = column not in self.swept
        if entering:
            original = self._row(column)
            row = original - original[self.swept] @ self.panel
            row[self.swept] = self.panel[:, column]
        else:
            at = self.swept.index(column)
            row = self.panel[at]
            self.panel = np.delete(self.panel, at, axis=0)
            del self.swept[at]
        pivot = self.diagonal[column]
        self.panel -= np.outer(row[self.swept], row / pivot)
        self.diagonal -= row * row / pivot
        row = row / abs(pivot)
        row[column] = self.diagonal[column] = -1 / pivot
        self.panel[:, column] = row[self.swept]
        if entering:
            self.panel = np.vstack([self.panel, row])
            self.swept.append(column)


@dataclass(frozen=True)
class StepRecord:
    action: str  # "enter", "remove" or "force"
    variable: str
    tolerance: float
    F: float
    df1: float
    df2: float
    p_value: float
    wilks: float  # Of the variables that are in after this step.


@dataclass(frozen=True, kw_only=True)
class Stepwise:
    """The limits are on p if either p limit is given, and on F otherwise."""

    direction: str = option(choice("both", "forward", "backward"), "both", **_GROUP)
    f_enter: float = option(NUMBER, 3.84, **_GROUP)
    f_remove: float = option(NUMBER, 2.71, **_GROUP)
    p_enter: float | None = option(LIMIT, excludes=("f_enter", "f_remove"), **_GROUP)
    p_remove: float | None = option(LIMIT, excludes=("f_enter", "f_remove"), **_GROUP)
    tolerance: float = option(LIMIT, 0.001, **_GROUP)
    force: Sequence[str] = option(COLUMNS, (), **_GROUP)

    def __post_init__(self) -> None:
        enter, remove = self.limits
        if self.direction == "both" and enter < remove:
            raise DiscrimError("bad_stepwise_limits")

    @property
    def by_p(self) -> bool:
        return self.p_enter is not None or self.p_remove is not None

    @property
    def limits(self) -> tuple[float, float]:
        """What a variable must reach to enter and to stay: an F, or a negated p."""
        if not self.by_p:
            return self.f_enter, self.f_remove
        enter = self.p_enter or min(self.p_remove or 1.0, 0.05)
        return -enter, -(self.p_remove or max(enter, 0.1))

    def select(self, moments: Moments) -> tuple[Ints, list[StepRecord]]:
        """The chosen columns, in their original order, and the steps that led to them."""
        search = StepwiseSearch(moments, self.tolerance)
        forced = [self._column(moments, name) for name in dict.fromkeys(self.force)]
        for column in forced:
            if not search.admissible()[column]:
                raise DiscrimError("cannot_force", column=moments.schema.columns[column])
            search.take(column, "force")
        if self.direction == "backward":
            if moments.dof <= search.varying.sum():
                raise DiscrimError(
                    "too_wide_for_backward", rows=f"{moments.n:g}", columns=moments.width
                )
            for column in range(moments.width):
                if search.admissible(column)[0]:
                    search.take(column, None)
        # Lambda falls at each return to a size, so the search ends; the bound is for rounding.
        for _ in range(4 * moments.width):
            checkpoint()
            if not self._step(search, forced):
                break
        return np.array(sorted(search.within.swept), dtype=np.intp), search.steps

    def _step(self, search: StepwiseSearch, forced: list[int]) -> bool:
        enter, remove = self.limits
        removable = [column for column in search.within.swept if column not in forced]
        if removable and self.direction != "forward":
            weakest = removable[int(search.ratios(np.array(removable)).argmin())]
            if self._strength(search.trial(weakest, "remove")) < remove:
                search.take(weakest, "remove")
                return True
        candidates = np.flatnonzero(search.admissible())
        if len(candidates) and self.direction != "backward":
            strongest = int(candidates[search.ratios(candidates).argmax()])
            if self._strength(search.trial(strongest, "enter")) >= enter:
                search.take(strongest, "enter")
                return True
        return False

    def _strength(self, step: StepRecord) -> float:
        return -step.p_value if self.by_p else step.F

    @staticmethod
    def _column(moments: Moments, name: str) -> int:
        names = moments.schema.former or moments.schema.columns
        if name not in names:
            raise DiscrimError("not_a_predictor", option="force", column=name)
        return names.index(name)


class StepwiseSearch:
    """W and T = W + B, on the within-class correlation scale, swept together."""

    def __init__(self, moments: Moments, tolerance: float) -> None:
        within, between, scale = moments.within, moments.between, moments.within.scale
        self.moments, self.tolerance = moments, tolerance
        self.varying = np.isin(np.arange(moments.width), varying_columns(moments)[0])
        self.within = _Sweep(
            lambda at: within.row(at) / scale / scale[at], within.diagonal / scale**2
        )
        self.total = _Sweep(
            lambda at: (within.row(at) + between.row(at)) / scale / scale[at],
            (within.diagonal + between.diagonal) / scale**2,
        )
        self.wilks = 1.0
        self.steps: list[StepRecord] = []

    def admissible(self, column: int | None = None) -> Floats:
        """Columns whose entry leaves their own tolerance, and every other, above the limit."""
        chosen = slice(None) if column is None else slice(column, column + 1)
        sweep = self.within
        residuals = sweep.diagonal[chosen]
        passing = self.varying[chosen] & (residuals >= self.tolerance)
        room = self.moments.dof - len(sweep.swept) >= 2
        inflations = self.inflations(chosen, np.where(passing, residuals, 1.0))
        return np.asarray(passing & room & (inflations <= 1 / self.tolerance))

    def inflations(self, columns: Ints | slice, residuals: Floats) -> Floats:
        """1 / the least tolerance among the variables that are in, were each column to enter."""
        sweep = self.within
        inflations = np.square(sweep.panel[:, columns]) / residuals
        return np.asarray((inflations - sweep.diagonal[sweep.swept, None]).max(axis=0, initial=1.0))

    def ratios(self, columns: Ints) -> Floats:
        """1 / partial lambda. A swept diagonal holds the negated reciprocal of the residual."""
        ratios = self.total.diagonal[columns] / self.within.diagonal[columns]
        return np.asarray(ratios ** np.sign(self.within.diagonal[columns]))

    def trial(self, column: int, action: str) -> StepRecord:
        from scipy.special import fdtrc  # Here, since `--help` reads this module's options.

        ratio, inside = float(self.ratios(np.array(column))), column in self.within.swept
        df1, df2 = self.moments.n_present - 1, self.moments.dof - len(self.within.swept) + inside
        F = max(ratio - 1, 0.0) * df2 / max(df1, 1)
        residual = float(self.within.diagonal[column])
        tolerance, wilks = (
            (-1 / residual, self.wilks * ratio) if inside else (residual, self.wilks / ratio)
        )
        name = self.moments.schema.columns[column]
        return StepRecord(action, name, tolerance, F, df1, df2, float(fdtrc(df1, df2, F)), wilks)

    def take(self, column: int, action: str | None) -> None:
        step = self.trial(column, action or "")
        self.wilks = step.wilks
        self.within.toggle(column)
        self.total.toggle(column)
        if action:
            self.steps.append(step)
