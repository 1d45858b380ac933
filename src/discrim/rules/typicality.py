"""How likely a member of a class is to lie as far out as a given row."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from discrim.base.lazy import lazy
from discrim.base.messages import DiscrimError
from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.moments import Moments
from discrim.core.rows import Batch
from discrim.core.scatter import total
from discrim.core.whitening import Metric
from discrim.rules.covariance import class_metrics
from discrim.rules.incomplete import for_gaps
from discrim.rules.linear import nearest_mean
from discrim.rules.quadratic import QuadraticRule
from discrim.rules.rule import Rule

ATYPICAL = 0.001
_SHOULDER, _FURTHER = 0.2, 0.05


@dataclass(frozen=True)
class TailCalibration:
    """What the training rows showed of ordinary rows, beyond their moments."""

    columns: Ints  # Those that are measurements. A rare yes is no outlier.
    # If the tails were heavier than normal: a fifth of the rows lay past `shoulder` times the
    # normal limit, and their share fell off as a power, with this tail index.
    shoulder: float | None = None
    heaviness: float | None = None


@dataclass(frozen=True)
class Typicality:
    """For a new member of class j, d²/scale_j follows F(df1, df2_j) (Hotelling's T²)."""

    rule: Rule
    scale: Floats
    df1: float
    df2: Floats
    columns: Ints | slice = field(default_factory=lambda: slice(None))  # Those that it judges.
    ordinary: TailCalibration | None = None
    dof: Floats | None = None  # Of each class's covariance, if it is a full one.

    @staticmethod
    def of(
        rule: Rule,
        real: Moments | None = None,
        ordinary: TailCalibration | None = None,
        selected: bool = False,
    ) -> Typicality | None:
        """In the rule's own covariances if it has plain ones, else the pooled or its diagonal.

        It goes by the `real` rows' moments, if the rule's are resampled. `selected` says that the
        columns were chosen from many.
        """
        moments, own = real or rule.moments, bool(rule.class_metrics) and not rule.state.regularized
        columns = _not_indicators(moments) if ordinary is None else ordinary.columns
        if not len(columns):
            return None
        every = len(columns) == moments.width
        moments, sizes = moments.select(columns), moments.counts.clip(1)
        try:
            if selected:
                found = _diagonal(moments, True)
            elif own and every and real is None:
                found = _exact(rule, rule.class_metrics, sizes - 1)
            elif own:
                metrics = class_metrics(moments, None)[1]
                apart = QuadraticRule(moments=moments, metrics=metrics, bias=np.zeros(len(sizes)))
                found = _exact(apart, metrics, sizes - 1)
            else:
                pooled = nearest_mean(moments)
                found = _exact(pooled, [pooled.metric], np.full(len(sizes), moments.dof))
        except DiscrimError:
            found = _diagonal(moments, False)
        if found is None:
            return None
        return replace(found, columns=slice(None) if every else columns, ordinary=ordinary)

    def calibrated(self, sample: Batch, columns: Ints) -> TailCalibration:
        """Real measurements often have heavy tails, and then far more than 0.1% pass the limit."""
        own = sample.codes
        distances = self.rule.distances(sample.X[:, self.columns])[np.arange(len(own)), own]
        if self.dof is not None:  # As if each row had been left out.
            stretch = 1 + 1 / (self.rule.moments.counts[own] - 1).clip(1)
            distances *= stretch**2 / (1 - stretch * distances / self.dof[own].clip(1)).clip(1e-3)
        excess = distances / self._limits[own]
        if (excess > 1).sum() < max(5, 0.005 * len(own)):
            return TailCalibration(columns)
        shoulder, further = np.quantile(excess, [1 - _SHOULDER, 1 - _FURTHER]).clip(1e-9)
        heaviness = np.log(further / shoulder) / np.log(_SHOULDER / _FURTHER)
        return TailCalibration(columns, float(shoulder), max(float(heaviness), 1e-3))

    def _with_tail(self, normal: Floats, excess: Floats) -> Floats:
        if self.ordinary is None or self.ordinary.shoulder is None or not self.ordinary.heaviness:
            return normal
        beyond = (excess / self.ordinary.shoulder).clip(1)
        return np.asarray(np.maximum(normal, _SHOULDER * beyond ** (-1 / self.ordinary.heaviness)))

    @lazy
    def _limits(self) -> Floats:
        """The squared distance from each class past which a row is atypical of it."""
        from scipy.special import fdtri  # Here, since `--help` and the estimators need no SciPy.

        return np.asarray(self.scale * fdtri(self.df1, self.df2, 1 - ATYPICAL))

    @lazy
    def _for_gaps(self) -> Rule:
        return for_gaps(self.rule)

    def flagged(self, X: Floats, incomplete: bool) -> tuple[Mask, Floats | None]:
        """Which rows are atypical; and for complete rows, their distances in `rule`."""
        if incomplete:
            return self.probabilities(X, True) < ATYPICAL, None
        distances = self.rule.distances(X[:, self.columns])
        excess = (distances / self._limits).min(axis=1)
        return self._with_tail(1.0 * (excess <= 1), excess) < ATYPICAL, distances

    def probabilities(self, X: Floats, incomplete: bool) -> Floats:
        """The greatest tail probability over the classes."""
        from scipy.special import fdtrc, fdtri

        X = X[:, self.columns]
        if incomplete:
            # Each missing value takes a dimension from the distance, and gives its error one.
            df1 = (self.df1 * (1 - np.isnan(X).mean(axis=1, keepdims=True))).clip(1e-3)
            df2 = self.df2 + self.df1 - df1
            ratios = self._for_gaps.distances(X) / (self.scale * df1 / self.df1 * self.df2 / df2)
            excess = (ratios / fdtri(df1, df2, 1 - ATYPICAL)).min(axis=1)
            return self._with_tail(fdtrc(df1, df2, ratios).max(axis=1), excess)
        distances = self.rule.distances(X)
        ratios, excess = distances / self.scale, (distances / self._limits).min(axis=1)
        if (self.df2 == self.df2[0]).all():
            return self._with_tail(fdtrc(self.df1, self.df2[0], ratios.min(axis=1)), excess)
        return self._with_tail(fdtrc(self.df1, self.df2, ratios).max(axis=1), excess)


def _not_indicators(moments: Moments) -> Ints:
    """A column of zeros and ones, and no other between them, has variance m(1 − m)."""
    variances = (moments.within.diagonal + moments.between.diagonal) / moments.n
    return np.flatnonzero(
        np.abs(variances - moments.centre * (1 - moments.centre)) > 1e-9 * variances
    )


def _exact(rule: Rule, metrics: Sequence[Metric] | None, dof: Floats) -> Typicality:
    assert metrics is not None
    rank, inflation = (
        metrics[0].rank,
        1 + 1 / rule.moments.counts.clip(1),
    )  # The mean is estimated too.
    df2 = np.maximum(dof - rank + 1, 1e-3)
    return Typicality(rule, inflation * rank * np.maximum(dof, 1e-3) / df2, rank, df2, dof=dof)


def _diagonal(moments: Moments, overall: bool) -> Typicality | None:
    """Satterthwaite's approximation to a sum of correlated squared z-scores.

    Selection favours columns whose spread within classes is small by luck, and whose means are
    apart by luck. The `overall` spread has neither bias.
    """
    moments, dof = moments.pooled(), moments.dof
    if dof <= 2:
        return None
    if overall:
        moments = replace(moments, scatters=(total([moments.within, moments.between]),))
    try:
        diagonal = nearest_mean(moments, 1.0)
    except DiscrimError:
        return None
    rank, inflation = diagonal.metric.rank, 1 + 1 / moments.counts.clip(1)
    squares = max(moments.within.squared_correlations() - rank**2 / dof, rank)
    df1 = rank**2 / squares
    return Typicality(
        diagonal, inflation * rank * dof / (dof - 2), df1, np.full(len(inflation), dof * df1)
    )


def measured_columns(sample: Batch) -> Ints:
    """Those with more than two values, of which none is that of two thirds of the rows."""
    ordered, most = np.sort(sample.X, axis=0), len(sample) * 2 // 3
    many = (np.diff(ordered, axis=0) > 0).sum(axis=0) > 1
    return np.flatnonzero(many & (ordered[most:] > ordered[: len(sample) - most]).all(axis=0))
