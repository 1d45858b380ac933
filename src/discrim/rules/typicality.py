"""How likely a member of a class is to lie as far out as a given row."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc, fdtri

from discrim.core.arrays import Floats, Mask
from discrim.messages import DiscrimError
from discrim.rules.incomplete import for_gaps
from discrim.rules.linear import nearest_mean
from discrim.rules.rule import Rule
from discrim.runtime.lazy import lazy

ATYPICAL = 0.001


@dataclass(frozen=True)
class Typicality:
    """For a new member of class j, d²/scale_j follows F(df1, df2_j) (Hotelling's T²)."""

    rule: Rule
    scale: Floats
    df1: float
    df2: Floats

    @staticmethod
    def of(rule: Rule) -> Typicality | None:
        """In the rule's own covariances if it has plain ones, else the pooled or its diagonal."""
        moments = rule.moments
        if not moments.width:
            return None
        sizes = moments.counts.clip(1)
        inflation = 1 + 1 / sizes  # The mean is estimated too.
        if rule.class_metrics and not rule.state.regularized:
            rank, dof = rule.class_metrics[0].rank, sizes - 1
        else:
            try:
                rule = pooled = nearest_mean(moments)
            except DiscrimError:
                return _diagonal(rule, inflation)
            rank, dof = pooled.metric.rank, np.full(len(sizes), moments.dof)
        df2 = np.maximum(dof - rank + 1, 1e-3)
        return Typicality(rule, inflation * rank * np.maximum(dof, 1e-3) / df2, rank, df2)

    @lazy
    def _limits(self) -> Floats:
        """The squared distance from each class past which a row is atypical of it."""
        return np.asarray(self.scale * fdtri(self.df1, self.df2, 1 - ATYPICAL))

    @lazy
    def _for_gaps(self) -> Rule:
        return for_gaps(self.rule)

    def flagged(self, X: Floats, incomplete: bool) -> tuple[Mask, Floats | None]:
        """Which rows are atypical; and for complete rows, their distances in `rule`."""
        if incomplete:
            return self.probabilities(X, True) < ATYPICAL, None
        distances = self.rule.distances(X)
        return np.asarray((distances > self._limits).all(axis=1)), distances

    def probabilities(self, X: Floats, incomplete: bool) -> Floats:
        """The greatest tail probability over the classes."""
        if incomplete:
            # Each missing value takes a dimension from the distance, and gives its error one.
            df1 = (self.df1 * (1 - np.isnan(X).mean(axis=1, keepdims=True))).clip(1e-3)
            df2 = self.df2 + self.df1 - df1
            ratios = self._for_gaps.distances(X) / (self.scale * df1 / self.df1 * self.df2 / df2)
            return np.asarray(fdtrc(df1, df2, ratios).max(axis=1))
        ratios = self.rule.distances(X) / self.scale
        if (self.df2 == self.df2[0]).all():
            return np.asarray(fdtrc(self.df1, self.df2[0], ratios.min(axis=1)))
        return np.asarray(fdtrc(self.df1, self.df2, ratios).max(axis=1))


def _diagonal(rule: Rule, inflation: Floats) -> Typicality | None:
    """Satterthwaite's approximation to a sum of correlated squared z-scores."""
    moments, dof = rule.moments.pooled(), rule.moments.dof
    if dof <= 2:
        return None
    try:
        diagonal = nearest_mean(moments, 1.0)
    except DiscrimError:
        return None
    rank = diagonal.metric.rank
    squares = max(moments.within.squared_correlations() - rank**2 / dof, rank)
    df1 = rank**2 / squares
    scale = inflation * rank * dof / (dof - 2)
    return Typicality(diagonal, scale, df1, np.full(len(inflation), dof * df1))
