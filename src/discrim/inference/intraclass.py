"""Tests whether the rows of a group resemble each other more than the rows of their class do.

The test is a one-way analysis of variance on the within-class residuals, pooled over the variables.
It is run unasked on tables of every kind, so its p-value must hold for variables that are
correlated, heavy-tailed or coarse, and for classes that differ in spread.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from discrim.core.arrays import Floats, Ints, squared_norms
from discrim.core.kernels.summing import class_residuals, class_sums

# Rows resemble each other if the p-value is below this. A table has several columns to try, and
# should seldom be grouped by chance. A resemblance that could flatter a rule is far beyond it.
SIGNIFICANCE = 0.001

# Of more columns than this, evenly spaced ones are tested, which bounds the time.
_MOST_COLUMNS = 48
# One principal component is kept for every so many degrees of freedom. With as many components as
# degrees, all rows would be equally far apart.
_DEGREES_PER_COMPONENT = 3
# A variance below this share of the one that it came from is rounding error.
_NEGLIGIBLE_VARIANCE = 1e-10
# A trend is a polynomial in a column's ranks, with a degree for every so many distinct values, up
# to a cubic. It follows a curve, but cannot follow the values one by one.
_VALUES_PER_DEGREE = 5
_HIGHEST_DEGREE = 3


@dataclass(frozen=True)
class Variation:
    """A sum of squares of the residuals, with its degrees of freedom for one variable."""

    squares: float
    df: float

    def __sub__(self, part: Variation) -> Variation:
        return Variation(self.squares - part.squares, self.df - part.df)

    @property
    def mean_square(self) -> float:
        return self.squares / self.df


@dataclass(frozen=True)
class Residuals:
    """What is left of some rows once their classes are allowed for, ready to be tested.

    Attributes
    ----------
    scores : array of shape (n_samples, n_components)
        The residuals' principal components, with one spread in every class.
    codes : array of shape (n_samples,)
        Each row's class, numbered from 0 with no number left out.
    dimension : float
        The number of independent variables that the components are worth.
    trend_df : int
        The degrees of freedom that trends have taken.
    """

    scores: Floats
    codes: Ints
    dimension: float
    trend_df: int

    @staticmethod
    def of(X: Floats, codes: Ints, trends: Floats | None = None) -> Residuals:
        """Return the residuals of X, of shape (n_samples, n_features), which may have gaps.

        `trends` has shape (n_samples, n_trends). Whatever varies smoothly with those columns is
        taken out too, in each class, since rows that agree in a measurement are alike in whatever
        depends on it.
        """
        _, codes, sizes = np.unique(codes, return_inverse=True, return_counts=True)
        members = np.split(np.argsort(codes, kind="stable"), sizes.cumsum()[:-1])
        residuals = _standardized_residuals(tested_columns(X), codes)
        trend_df = 0
        if trends is not None and trends.size:
            trends = _standardized_residuals(trends, codes)
            for rows in members:
                residuals[rows], df = _without_trends(residuals[rows], trends[rows])
                trend_df += df

        scores = _whitened(residuals, len(codes) - len(sizes) - trend_df)
        scores = class_residuals(_without_long_rows(scores), codes)
        spreads = np.sqrt(np.bincount(codes, squared_norms(scores)) / (sizes - 1).clip(1))
        scores /= spreads.clip(math.sqrt(_NEGLIGIBLE_VARIANCE))[codes, None]
        return Residuals(scores, codes, _dimension(scores, members), trend_df)

    @property
    def total(self) -> Variation:
        """All the variation within the classes."""
        df = len(self.codes) - int(self.codes.max()) - 1 - self.trend_df
        return Variation(float(squared_norms(self.scores).sum()), df)

    def between(self, groups: Ints) -> Variation:
        """Return the variation between the groups, given each row's group from 0."""
        sizes = np.bincount(groups).clip(1)
        sums = class_sums(self.scores, groups, None, len(sizes))
        # The classes' means have taken one degree of freedom from groups that lie across them, and
        # one for each class from groups that lie within them. This is the trace that covers both.
        class_sizes = np.bincount(self.codes)
        cells, counts = np.unique(groups * len(class_sizes) + self.codes, return_counts=True)
        cell_groups, cell_classes = np.divmod(cells, len(class_sizes))
        class_df = (counts**2 / (sizes[cell_groups] * class_sizes[cell_classes])).sum()
        df = len(np.unique(cell_groups)) - class_df
        return Variation(float((squared_norms(sums) / sizes).sum()), float(df))

    def within(self, groups: Ints) -> Variation:
        """Return the variation within the groups, with one average degree of freedom added.

        Without that, a single pair of coarse rows that tie by chance would give an infinite F.
        """
        total = self.total
        within = total - self.between(groups)
        return Variation(within.squares + total.squares / max(total.df, 1), within.df + 1)

    def interaction(self, groups: Ints, cells: Ints) -> Variation:
        """Return the variation between the classes within groups, beyond what all groups share.

        `cells` numbers each row's combination of group and class from 0.
        """
        # Where groups differ in their mix of classes, the classes' means have taken up some of the
        # groups' effects. That leaves the same difference between the classes in every group.
        indicators = np.equal.outer(self.codes, np.arange(self.codes.max() + 1)).astype(np.float64)
        contrasts = class_residuals(indicators, groups)
        coefficients, *_ = np.linalg.lstsq(contrasts, self.scores, rcond=None)
        shared = Variation(float(np.square(contrasts @ coefficients).sum()), 0)
        return self.between(cells) - self.between(groups) - shared

    def p_value(self, effect: Variation, error: Variation) -> float:
        """Return the p-value of the F ratio of two variations, or 1 if there is nothing to test."""
        if min(effect.df, error.df) < 1 or error.squares <= 0 or not self.dimension:
            return 1.0
        F = max(effect.mean_square / error.mean_square, 0.0)
        return float(fdtrc(self.dimension * effect.df, self.dimension * error.df, F))

    def are_alike(self, groups: Ints) -> bool:
        """Return whether rows of one group resemble each other, given each row's group from 0."""
        return self.p_value(self.between(groups), self.within(groups)) < SIGNIFICANCE

    def correlation(self, groups: Ints) -> float:
        """Return the intraclass correlation, for groups whose rows `are_alike`."""
        return 1 - self.within(groups).mean_square / self.total.mean_square


def tested_columns(X: Floats) -> Floats:
    """Return the columns of X that a test looks at, in double precision."""
    return X[:, :: math.ceil(X.shape[1] / _MOST_COLUMNS)].astype(np.float64, copy=False)


def _standardized_residuals(X: Floats, codes: Ints) -> Floats:
    """Return the columns less their classes' means, with variance 1 or 0. A gap becomes 0."""
    present = np.isfinite(X)
    values = np.where(present, X, 0.0)
    values /= np.abs(values).max(axis=0).clip(1e-300)  # So that no square overflows.
    n_classes = int(codes.max()) + 1
    counts = class_sums(present.astype(np.float64), codes, None, n_classes)
    means = class_sums(values, codes, None, n_classes) / counts.clip(1)
    residuals = (values - means[codes]) * present
    deviations = np.sqrt(np.square(residuals).mean(axis=0))
    return np.asarray(residuals / np.where(deviations > _NEGLIGIBLE_VARIANCE, deviations, np.inf))


def _without_trends(residuals: Floats, trends: Floats) -> tuple[Floats, int]:
    """Return one class's residuals less their fit to the trends, and the fit's degrees."""
    terms = [np.ones(len(trends))]
    for column in trends.T:
        values, ranks = np.unique(column, return_inverse=True)
        degree = min(len(values) // _VALUES_PER_DEGREE, _HIGHEST_DEGREE)
        terms.append(column)
        if degree > 1:
            terms += [(ranks / len(values)) ** power for power in range(1, degree + 1)]
    design = np.column_stack(terms)
    coefficients, _, rank, _ = np.linalg.lstsq(design, residuals, rcond=None)
    return residuals - design @ coefficients, int(rank) - 1


def _whitened(residuals: Floats, df: int) -> Floats:
    """Return the leading principal components of standardized residuals, each with variance 1.

    A rule weighs a direction of small variance as much as any other, so the test must too.
    """
    variances, axes = np.linalg.eigh(residuals.T @ residuals / len(residuals))
    kept = np.flatnonzero(variances > _NEGLIGIBLE_VARIANCE)[::-1]
    kept = kept[: max(df // _DEGREES_PER_COMPONENT, 1)]
    return np.asarray(residuals @ (axes[:, kept] / np.sqrt(variances[kept])))


def _without_long_rows(scores: Floats) -> Floats:
    """Return the scores with no row longer than the median, so that no outliers decide a test."""
    lengths = np.sqrt(squared_norms(scores))
    longest = max(float(np.median(lengths)), math.sqrt(_NEGLIGIBLE_VARIANCE))
    return np.asarray(scores * (longest / lengths.clip(longest))[:, None])


def _dimension(scores: Floats, members: Sequence[Ints]) -> float:
    """Return Box's (1954) effective number of variables, (tr Σ)² / tr Σ², or 0 if none varies.

    `members` has the rows of each class. Each class has its own Σ, with trace 1, and tr Σ² is
    estimated by the mean squared inner product of two of its rows.
    """
    total = 0.0
    for rows in members:
        block = scores[rows]
        all_pairs = np.square(block.T @ block).sum()
        with_themselves = np.square(squared_norms(block)).sum()
        total += (all_pairs - with_themselves) / max(len(rows), 1)
    df = len(scores) - len(members)
    return float(df / total) if total > _NEGLIGIBLE_VARIANCE else 0.0
