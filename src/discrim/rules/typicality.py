"""Typicality: the chance that a new member of a class lies as far out as a given row."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from discrim.base.lazy import lazy
from discrim.base.messages import DiscrimError
from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.moments import Moments
from discrim.core.rows import Batch
from discrim.core.scatter import sum_scatters
from discrim.core.whitening import Metric
from discrim.rules.covariance import class_metrics
from discrim.rules.incomplete import for_gaps
from discrim.rules.linear import nearest_mean
from discrim.rules.quadratic import QuadraticRule
from discrim.rules.rule import Rule

# A row is flagged below this typicality, the usual level for multivariate outliers.
ATYPICAL = 0.001
# The tails count as heavy once five times the expected share of the training rows, and at least
# five rows, are past the normal law's limit. Fewer could be chance, or a few slips.
_HEAVY_SHARE = 0.005
_LEAST_HEAVY_ROWS = 5
# A heavy tail is fitted through the distances that these two shares of the rows exceed. They are
# near enough to the middle that a few outliers do not move them.
_SHOULDER_SHARE = 0.2
_FURTHER_SHARE = 0.05


@dataclass(frozen=True)
class TailCalibration:
    """What the training rows showed of ordinary rows' distances, beyond their moments.

    If the tails were heavier than normal, a fifth of the rows lay past `shoulder` times the normal
    law's limit. Beyond that, their share fell off as the distance to the power −1/`heaviness`.
    """

    columns: Ints  # The columns that are measurements. A rare "yes" makes no outlier.
    shoulder: float | None = None
    heaviness: float | None = None


@dataclass(frozen=True)
class Typicality:
    """The law of a new member's squared distance d² to its class (Hotelling's T²).

    For class j, d² / scale[j] follows F(df1, df2[j]).

    Attributes
    ----------
    rule : Rule
        The rule that measures the distances.
    scale, df2 : arrays of shape (n_classes,)
    columns : array or slice
        The columns on which rows are judged.
    dof : array of shape (n_classes,), or None
        The degrees of freedom of each class's covariance; None if only its diagonal is used.
    """

    rule: Rule
    scale: Floats
    df1: float
    df2: Floats
    columns: Ints | slice = field(default_factory=lambda: slice(None))
    tail: TailCalibration | None = None
    dof: Floats | None = None

    @staticmethod
    def of(
        rule: Rule,
        unresampled: Moments | None = None,
        tail: TailCalibration | None = None,
        selected: bool = False,
    ) -> Typicality | None:
        """Return the law for a rule's classes, or None if no column can be judged.

        It uses each class's own covariance if the rule does so unregularized, and otherwise the
        pooled covariance, or its diagonal if that is singular. `unresampled` are the real rows'
        moments, if the rule's are of resampled rows. `selected` says that the columns were
        chosen from many.
        """
        moments = unresampled or rule.moments
        columns = _non_indicator_columns(moments) if tail is None else tail.columns
        if not len(columns):
            return None
        all_columns = len(columns) == moments.width
        moments = moments.select(columns)
        class_dofs = moments.counts.clip(1) - 1
        per_class = rule.class_metrics and not rule.state.regularized
        try:
            if selected:
                law = _diagonal_law(moments, overall=True)
            elif not per_class:
                pooled = nearest_mean(moments)
                law = _exact_law(pooled, [pooled.metric], np.full(len(class_dofs), moments.dof))
            elif rule.class_metrics and all_columns and unresampled is None:
                law = _exact_law(rule, rule.class_metrics, class_dofs)
            else:
                metrics = class_metrics(moments, None).metrics
                bias = np.zeros(len(class_dofs))
                refitted = QuadraticRule(moments=moments, metrics=metrics, bias=bias)
                law = _exact_law(refitted, metrics, class_dofs)
        except DiscrimError:
            law = _diagonal_law(moments, overall=False)
        if law is None:
            return None
        return replace(law, columns=slice(None) if all_columns else columns, tail=tail)

    def calibrated(self, sample: Batch, columns: Ints) -> TailCalibration:
        """Return the tail that a sample of the training rows shows.

        Real measurements often have heavy tails, and then far more than 0.1% pass the limit.
        """
        codes = sample.codes
        distances = self.rule.distances(sample.X[:, self.columns])[np.arange(len(codes)), codes]
        if self.dof is not None:
            # Each distance becomes what it would be had the row been left out; see `Removal`.
            stretch = 1 + 1 / (self.rule.moments.counts[codes] - 1).clip(1)
            remainder = 1 - stretch * distances / self.dof[codes].clip(1)
            distances *= stretch**2 / remainder.clip(1e-3)
        excess = distances / self._limits[codes]
        if (excess > 1).sum() < max(_LEAST_HEAVY_ROWS, _HEAVY_SHARE * len(codes)):
            return TailCalibration(columns)
        levels = [1 - _SHOULDER_SHARE, 1 - _FURTHER_SHARE]
        shoulder, further = np.quantile(excess, levels).clip(1e-9)
        heaviness = np.log(further / shoulder) / np.log(_SHOULDER_SHARE / _FURTHER_SHARE)
        return TailCalibration(columns, float(shoulder), max(float(heaviness), 1e-3))

    def flagged(self, X: Floats, incomplete: bool) -> tuple[Mask, Floats | None]:
        """Return which rows are atypical, and their squared distances in `rule`.

        The shapes are (n_samples,) and (n_samples, n_classes). Incomplete rows get no distances.
        For complete rows this is quicker than `probabilities`, since it needs no F distribution.
        """
        if incomplete:
            return self.probabilities(X, True) < ATYPICAL, None
        distances = self.rule.distances(X[:, self.columns])
        excess = (distances / self._limits).min(axis=1)
        within_limit = (excess <= 1).astype(np.float64)
        return self._with_heavy_tail(within_limit, excess) < ATYPICAL, distances

    def probabilities(self, X: Floats, incomplete: bool) -> Floats:
        """Return each row's greatest tail probability over the classes, shape (n_samples,)."""
        from scipy.special import fdtrc  # Here, since `--help` and the estimators need no SciPy.

        X = X[:, self.columns]
        if incomplete:
            return self._probabilities_of_incomplete(X)
        distances = self.rule.distances(X)
        ratios = distances / self.scale
        if (self.df2 == self.df2[0]).all():  # One law, so only the nearest class need be looked up.
            normal = fdtrc(self.df1, self.df2[0], ratios.min(axis=1))
        else:
            normal = fdtrc(self.df1, self.df2, ratios).max(axis=1)
        return self._with_heavy_tail(normal, (distances / self._limits).min(axis=1))

    def _probabilities_of_incomplete(self, X: Floats) -> Floats:
        from scipy.special import fdtrc, fdtri

        # Each missing value takes a degree of freedom from the distance, and gives its error one.
        observed_share = 1 - np.isnan(X).mean(axis=1, keepdims=True)
        df1 = (self.df1 * observed_share).clip(1e-3)
        df2 = self.df2 + self.df1 - df1
        scale = self.scale * df1 / self.df1 * self.df2 / df2
        ratios = self._rule_for_gaps.distances(X) / scale
        excess = (ratios / fdtri(df1, df2, 1 - ATYPICAL)).min(axis=1)
        return self._with_heavy_tail(fdtrc(df1, df2, ratios).max(axis=1), excess)

    def _with_heavy_tail(self, normal: Floats, excess: Floats) -> Floats:
        """Return the normal law's probabilities, or the fitted tail's where those are greater.

        `excess` is each row's squared distance, divided by the normal law's limit.
        """
        tail = self.tail
        if tail is None or tail.shoulder is None or not tail.heaviness:
            return normal
        beyond = (excess / tail.shoulder).clip(1)
        return np.asarray(np.maximum(normal, _SHOULDER_SHARE * beyond ** (-1 / tail.heaviness)))

    @lazy
    def _limits(self) -> Floats:
        """The squared distance from each class past which a row is atypical of it."""
        from scipy.special import fdtri

        return np.asarray(self.scale * fdtri(self.df1, self.df2, 1 - ATYPICAL))

    @lazy
    def _rule_for_gaps(self) -> Rule:
        return for_gaps(self.rule)


def measured_columns(sample: Batch) -> Ints:
    """Return the columns with more than two values, none of them in over two thirds of the rows."""
    ordered = np.sort(sample.X, axis=0)
    has_three_values = (np.diff(ordered, axis=0) > 0).sum(axis=0) > 1
    two_thirds = len(sample) * 2 // 3
    not_mostly_one = (ordered[two_thirds:] > ordered[: len(sample) - two_thirds]).all(axis=0)
    return np.flatnonzero(has_three_values & not_mostly_one)


def _non_indicator_columns(moments: Moments) -> Ints:
    """Return the columns that are not 0/1 indicators, judged from their moments alone.

    An indicator with mean m has variance m(1 − m), and no other column between 0 and 1 does.
    """
    variances = (moments.within.diagonal + moments.between.diagonal) / moments.n
    indicator_variances = moments.centre * (1 - moments.centre)
    return np.flatnonzero(np.abs(variances - indicator_variances) > 1e-9 * variances)


def _exact_law(rule: Rule, metrics: Sequence[Metric], dof: Floats) -> Typicality:
    """Return Hotelling's law for covariances with `dof` degrees of freedom, shape (n_classes,)."""
    rank = metrics[0].rank
    inflation = 1 + 1 / rule.moments.counts.clip(1)  # The mean is estimated too.
    df2 = np.maximum(dof - rank + 1, 1e-3)
    scale = inflation * rank * np.maximum(dof, 1e-3) / df2
    return Typicality(rule, scale, rank, df2, dof=dof)


def _diagonal_law(moments: Moments, overall: bool) -> Typicality | None:
    """Return Satterthwaite's approximation to the law of a sum of correlated squared z-scores.

    Selection favours columns whose spread within classes is small by luck, and whose means are
    apart by luck. The `overall` spread has neither bias.
    """
    moments = moments.pooled()
    dof = moments.dof
    if dof <= 2:  # A squared t has no mean.
        return None
    if overall:
        moments = replace(moments, scatters=(sum_scatters([moments.within, moments.between]),))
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
    return Typicality(diagonal, scale, df1, np.full(len(inflation), dof * df1))
