"""Weighs the evidence that a row of numbers is a statistic of other rows, such as their means.

A row *agrees* with a statistic in a column if it equals it to the digits that it shows. The
evidence is the chance that one more case would agree as well: the lower, the stronger. A column of
coarse values, in which any case may hit the median, therefore counts for little.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from discrim.core.arrays import Floats, Mask

# Numbers are compared to at most so many significant digits, which single precision still holds.
_MOST_DIGITS = 6
# A number is a multiple of a unit if it is off by less than this share of itself.
_ROUNDING_ERROR = 2e-7
# One column in so many may differ, since it may hold the row's number, another statistic or a slip.
_COLUMNS_PER_SLIP = 5
# A column is a rating or a count if it has at most so many values, and they repeat.
_MOST_RATING_VALUES = 20
# These are on a scale of ratings, even if the few cases above have not reached them.
_USUAL_RATINGS = range(11)
# The digits and steps of a column's values are judged from so many rows.
_ROWS_FOR_STEPS = 50


@dataclass(frozen=True)
class Totals:
    """The mergeable sums and extremes of some rows' columns, each of shape (n_columns,)."""

    counts: Floats
    sums: Floats
    squares: Floats  # About the mean.
    least: Floats
    greatest: Floats

    @staticmethod
    def of(values: Floats) -> Totals:
        """Return the totals of `values`, of shape (n_rows, n_columns), in which NaN is a gap."""
        counts = np.isfinite(values).sum(axis=0, dtype=np.float64)
        sums = np.nansum(values, axis=0)
        return Totals(
            counts=counts,
            sums=sums,
            squares=np.nansum(np.square(values - sums / counts.clip(1)), axis=0),
            least=np.fmin.reduce(values, axis=0, initial=np.inf),
            greatest=np.fmax.reduce(values, axis=0, initial=-np.inf),
        )

    @property
    def means(self) -> Floats:
        return np.asarray(self.sums / self.counts.clip(1))

    def merge(self, other: Totals) -> Totals:
        """Return the totals of these rows and the other's together."""
        counts = self.counts + other.counts
        between = np.square(self.means - other.means) * self.counts * other.counts / counts.clip(1)
        return Totals(
            counts=counts,
            sums=self.sums + other.sums,
            squares=self.squares + other.squares + between,
            least=np.minimum(self.least, other.least),
            greatest=np.maximum(self.greatest, other.greatest),
        )


def statistics_of(values: Floats, earlier: Totals | None = None) -> Floats:
    """Return the statistics that people put under a table, of shape (n_statistics, n_columns).

    They are those of `values`, (n_rows, n_columns), and of any `earlier` rows; the quartiles leave
    the earlier rows out. The sums come first and the means second. A column with fewer than two
    values has NaN.
    """
    totals = Totals.of(values)
    last_places = (totals.counts - 1).clip(0)
    if earlier is not None:
        totals = earlier.merge(totals)
    in_order = np.sort(values, axis=0)  # NaN goes last.
    places = np.outer([0.25, 0.5, 0.75], last_places)
    lower = np.take_along_axis(in_order, np.floor(places).astype(np.intp), axis=0)
    upper = np.take_along_axis(in_order, np.ceil(places).astype(np.intp), axis=0)
    variances = totals.squares / (totals.counts - 1)
    deviations = np.sqrt(variances)
    statistics = [
        totals.sums,
        totals.means,
        totals.counts,
        totals.least,
        totals.greatest,
        totals.greatest - totals.least,
        *(lower + places % 1 * (upper - lower)),
        variances,
        deviations,
        np.sqrt(totals.squares / totals.counts),
        deviations / np.sqrt(totals.counts),
        deviations / totals.means,  # The coefficient of variation, as a share and in per cent.
        100 * deviations / totals.means,
    ]
    return np.where(totals.counts > 1, statistics, np.nan)


def _last_digit_units(values: Floats) -> Floats:
    """Return the unit of each number's last digit, in the same shape: 0.01 for 2.35, 1 for 200."""
    sizes = np.abs(np.nan_to_num(values))
    leading = 10 ** np.floor(np.log10(np.where(sizes > 0, sizes, 1)))
    finest = leading / 10 ** (_MOST_DIGITS - 1)
    units = finest
    for n_dropped in range(1, _MOST_DIGITS):
        unit = finest * 10**n_dropped
        is_multiple = np.abs(sizes - np.round(sizes / unit) * unit) <= _ROUNDING_ERROR * sizes
        units = np.where(is_multiple, unit, units)
    return np.asarray(np.minimum(units, np.maximum(finest, 1)))


def _finest_units(cases: Floats) -> Floats:
    """Return the unit of the last digit that each column shows, of shape (n_columns,)."""
    return np.asarray(_last_digit_units(cases[-_ROWS_FOR_STEPS:]).min(axis=0))


def shows_more_digits(values: Floats, cases: Floats) -> Mask:
    """Return which of `values`, whose last axis is the columns, have digits that no case shows."""
    return _last_digit_units(values) < _finest_units(cases) / 2


@dataclass(frozen=True)
class Agreement:
    """One row, and the cases by which to judge how easily another case would equal it.

    Attributes
    ----------
    row : array of shape (n_columns,)
    cases : array of shape (n_cases, n_columns)
    titled : bool
        Whether a title, or its place under a summary, already says that the row is no case.
    """

    row: Floats
    cases: Floats
    titled: bool

    def chance(self, statistics: Floats) -> float:
        """Return the chance that a case would agree as well as the row does with some statistic.

        `statistics`, of shape (n_sets_of_cases, n_statistics, n_columns), is from `statistics_of`.
        The chance is 1 unless nearly all columns agree.
        """
        errors = np.abs(statistics - self.row)
        # A row of totals often has sums in some columns and means in others.
        errors = np.vstack([*errors, np.fmin(errors[:, 0], errors[:, 1])])
        agrees = errors <= self._units / 2 + _ROUNDING_ERROR * np.abs(self.row)
        n_compared = np.isfinite(errors).sum(axis=1)
        n_differing = n_compared - agrees.sum(axis=1)
        may_differ = np.maximum(n_compared // _COLUMNS_PER_SLIP, 1)
        is_near = (n_differing <= may_differ) & (n_differing < n_compared / 2)
        chances = [
            self._joint_chance(agrees[index], errors[index], int(n_compared[index]))
            for index in np.flatnonzero(is_near)
        ]
        return min(chances, default=1.0)

    def _joint_chance(self, agrees: Mask, errors: Floats, n_compared: int) -> float:
        """Return the chance that a case agrees in as many of the compared columns as `agrees`."""
        # The row shows 5.0 as 5, so it is given the column's digits where it agrees to those.
        finer = np.minimum(self._units, self._column_units)
        widths = np.where(
            errors <= finer / 2 + _ROUNDING_ERROR * np.abs(self.row), finer, self._units
        )
        is_equal = self._distances <= widths / 2
        if not self.titled and is_equal[:, agrees].all(axis=1).any():
            return 1.0  # One of the cases does so.

        # The density of the cases near the row's value is that of its nearest neighbours.
        widths = np.maximum(widths, self._steps)
        n_neighbours = math.isqrt(len(self.cases))
        radii = np.fmax(np.sort(self._distances, axis=0)[n_neighbours - 1], widths / 2)
        n_values = np.isfinite(self._distances).sum(axis=0)
        shares = ((self._distances <= radii).sum(axis=0) + 1) / (n_values + 1)
        chances = shares * widths / (2 * radii)
        if not self.titled:
            # Ratings and zeros go together, as when someone ticks 5 all the way down.
            is_on_scale = (self._distances <= widths).any(axis=0) | np.isin(
                self.row, _USUAL_RATINGS
            )
            chances[is_on_scale & (self._is_rating | (self.row == 0))] = 1
        return float(chances[agrees].prod()) * math.comb(n_compared, int(agrees.sum()))

    @cached_property
    def _units(self) -> Floats:
        return _last_digit_units(self.row)

    @cached_property
    def _column_units(self) -> Floats:
        return _finest_units(self.cases)

    @cached_property
    def _distances(self) -> Floats:
        return np.abs(self.cases - self.row)

    @cached_property
    def _steps(self) -> Floats:
        """The step of the coarsest grid that has the row and the cases: 10 for doses 10, 20, 40."""
        units = np.minimum(self._units, self._column_units)
        multiples = np.nan_to_num(self._distances[-_ROWS_FOR_STEPS:] / units).clip(max=2**62)
        return np.asarray(np.gcd.reduce(multiples.round().astype(np.int64), axis=0) * units)

    @cached_property
    def _is_rating(self) -> Mask:
        n_values = (np.diff(np.sort(self.cases, axis=0), axis=0) > 0).sum(axis=0) + 1
        return np.asarray(n_values <= min(_MOST_RATING_VALUES, len(self.cases) - 1))
