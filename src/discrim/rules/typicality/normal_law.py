"""Typicality from moments alone, as it would be if the classes were normal: Hotelling's F."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from discrim.base.lazy import lazy
from discrim.base.messages import DiscrimError
from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.formula import HUGE, Formula
from discrim.core.moments import Moments
from discrim.core.whitening import Metric
from discrim.rules.covariance import class_metrics
from discrim.rules.incomplete import for_gaps
from discrim.rules.linear import nearest_mean, no_bias
from discrim.rules.quadratic import QuadraticRule
from discrim.rules.rule import Rule
from discrim.rules.typicality import ATYPICAL
from discrim.rules.typicality.gauge import with_overall_spread

# The share of the training rows that lay past a `RetiredTail`'s shoulder.
_SHOULDER_SHARE = 0.2


@dataclass(frozen=True)
class RetiredTail:
    """What a model file of version 3 or earlier knows of its training rows. No fit makes one.

    If their tails were heavy, a fifth of the rows lay past `shoulder` times the normal law's limit
    for `ATYPICAL`. Beyond that, their share fell off as the distance to the power −1/`heaviness`.
    """

    columns: Ints  # The columns that are measurements.
    shoulder: float | None = None
    heaviness: float | None = None


@dataclass(frozen=True)
class NormalLaw:
    """The law of a new member's squared distance d² to its class.

    For class j, d² / scale[j] follows F(df1, df2[j]).

    Attributes
    ----------
    rule : Rule
        The rule that measures the distances.
    scale, df2 : arrays of shape (n_classes,)
    columns : array or slice
        The columns on which rows are judged.
    """

    rule: Rule
    scale: Floats
    df1: Floats | float
    df2: Floats
    columns: Ints | slice = field(default_factory=lambda: slice(None))
    tail: RetiredTail | None = None

    @staticmethod
    def hotelling(moments: Moments, per_class: bool) -> NormalLaw | None:
        """Return the exact law in the pooled covariance, or in each class's own if `per_class`.

        It is None if such a covariance is singular.
        """
        try:
            if per_class:
                metrics = class_metrics(moments, None).metrics
                own = QuadraticRule(moments=moments, metrics=metrics, bias=no_bias(moments))
                return _exact_law(own, metrics, moments.counts.clip(1) - 1)
            pooled = nearest_mean(moments)
        except DiscrimError:
            return None
        return _exact_law(pooled, [pooled.metric], np.full(pooled.n_classes, moments.dof))

    @staticmethod
    def of(
        moments: Moments, per_class: bool, overall: bool, tail: RetiredTail | None
    ) -> NormalLaw | None:
        """Return the law on the columns that could be normal, or None if there are none.

        It is Hotelling's where that exists, and otherwise that of the diagonal distance. That is
        also taken if the spread is to be the `overall` one.
        """
        columns = _non_indicator_columns(moments) if tail is None else tail.columns
        if not len(columns):
            return None
        moments = moments.select(columns)
        law = None if overall else NormalLaw.hotelling(moments, per_class)
        law = law or _diagonal_law(moments, overall)
        return None if law is None else replace(law, columns=columns, tail=tail)

    def by_class(self, X: Floats) -> tuple[Floats, Floats]:
        """Return the squared distances to each class, and the chances of distances as great.

        Both have shape (n_samples, n_classes). X may have missing values.
        """
        from scipy.special import fdtrc  # Here, since `--help` and the estimators need no SciPy.

        distances, ratios, df1, df2 = self._f_ratios(X)
        chances = fdtrc(df1, df2, ratios)
        tail = self.tail
        if tail is None or tail.shoulder is None or not tail.heaviness:
            return distances, chances
        beyond = (ratios / _f_limit(df1, df2, ATYPICAL) / tail.shoulder).clip(1)
        heavy = _SHOULDER_SHARE * beyond ** (-1 / tail.heaviness)
        return distances, np.maximum(chances, heavy)

    def probabilities(self, X: Floats) -> Floats:
        """Return each row's greatest chance over the classes, shape (n_samples,)."""
        _, chances = self.by_class(X)
        return np.asarray(chances.max(axis=1))

    def below(self, X: Floats, level: float, likeliest: Ints) -> Mask:
        """Return `probabilities(X) < level`, with no F distribution for complete rows."""
        if np.isnan(X).any():
            return self.probabilities(X) < level
        distances = self.rule.distances(X[:, self.columns])
        return np.asarray((distances > self._limits(level)).all(axis=1))

    def excess_formula(self, x: Formula, level: float) -> Formula:
        """Return a column for each class that is over 1 where the chance is under `level`."""
        judged = x[np.arange(x.width)[self.columns]]
        return self.rule.distance_formula(judged) / self._limits(level)

    def incomplete_excess_formula(self, x: Formula, level: float) -> Formula:
        """Return `excess_formula` for rows with missing values."""
        judged = x[np.arange(x.width)[self.columns]]
        # The limits depend only on how many values a row has, and are looked up by that.
        counts = np.arange(judged.width + 1)
        limits = self._on_share(counts[:, None] / judged.width)._limits(level)
        row_limits = judged.count_present().indicators(counts) @ limits.clip(max=HUGE)
        return self._rule_for_gaps.distance_formula(judged) / row_limits

    def _on_share(self, shares: Floats) -> NormalLaw:
        """Return the law of rows that have these shares of their values, shape (n_samples, 1).

        Each missing value takes a degree of freedom from the distance, and gives its error one.
        """
        df1 = (self.df1 * shares).clip(1e-3)
        df2 = self.df2 + self.df1 - df1
        return replace(self, scale=self.scale * df1 / self.df1 * self.df2 / df2, df1=df1, df2=df2)

    def _limits(self, level: float) -> Floats:
        """Return the squared distance from each class whose chance is `level`."""
        limits = _f_limit(self.df1, self.df2, level)
        tail = self.tail
        if tail and tail.shoulder and tail.heaviness and level <= _SHOULDER_SHARE:
            shoulders = _f_limit(self.df1, self.df2, ATYPICAL) * tail.shoulder
            limits = np.maximum(limits, shoulders * (_SHOULDER_SHARE / level) ** tail.heaviness)
        return self.scale * limits

    def _f_ratios(self, X: Floats) -> tuple[Floats, Floats, Floats | float, Floats]:
        """Return the squared distances, their F ratios, and the two degrees of freedom of those."""
        X = X[:, self.columns]
        missing = np.isnan(X)
        if not missing.any():
            distances = self.rule.distances(X)
            return distances, distances / self.scale, self.df1, self.df2
        law = self._on_share(1 - missing.mean(axis=1, keepdims=True))
        distances = self._rule_for_gaps.distances(X)
        return distances, distances / law.scale, law.df1, law.df2

    @lazy
    def _rule_for_gaps(self) -> Rule:
        return for_gaps(self.rule)


def _f_limit(df1: Floats | float, df2: Floats, level: float) -> Floats:
    """Return the value that an F ratio exceeds with the chance `level`."""
    from scipy.special import fdtri

    return np.asarray(fdtri(df1, df2, 1 - level))


def _non_indicator_columns(moments: Moments) -> Ints:
    """Return the columns that are not 0/1 indicators, judged from their moments alone.

    An indicator with mean m has variance m(1 − m), and no other column between 0 and 1 does.
    """
    variances = (moments.within.diagonal + moments.between.diagonal) / moments.n
    indicator_variances = moments.centre * (1 - moments.centre)
    return np.flatnonzero(np.abs(variances - indicator_variances) > 1e-9 * variances)


def _exact_law(rule: Rule, metrics: Sequence[Metric], dof: Floats) -> NormalLaw:
    """Return Hotelling's law for covariances with `dof` degrees of freedom, shape (n_classes,)."""
    rank = metrics[0].rank
    inflation = 1 + 1 / rule.moments.counts.clip(1)  # The mean is estimated too.
    df2 = np.maximum(dof - rank + 1, 1e-3)
    scale = inflation * rank * np.maximum(dof, 1e-3) / df2
    return NormalLaw(rule, scale, rank, df2)


def _diagonal_law(moments: Moments, overall: bool) -> NormalLaw | None:
    """Return Satterthwaite's approximation to the law of a sum of correlated squared z-scores."""
    moments = with_overall_spread(moments) if overall else moments.pooled()
    dof = moments.dof
    if dof <= 2:  # A squared t has no mean.
        return None
    try:
        diagonal = nearest_mean(moments, 1.0)
    except DiscrimError:
        return None
    rank = diagonal.metric.rank
    inflation = 1 + 1 / moments.counts.clip(1)
    # Chance alone adds about 1/dof to each squared correlation.
    squared_correlations = max(moments.within.squared_correlations() - rank**2 / dof, rank)
    df1 = rank**2 / squared_correlations
    scale = inflation * rank * dof / (dof - 2)
    return NormalLaw(diagonal, scale, df1, np.full(len(inflation), dof * df1))
