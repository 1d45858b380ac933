"""ROC for each class against the rest: the curve, the AUC with DeLong's interval, and cut-offs.

A row is ranked by its margin for the class: the log posterior odds or, for a rule that has no
posteriors, the lead of the class's score over its nearest rival's. Rows of the class are positive,
and all others negative.

Areas come from placements (DeLong et al., 1988). A positive row's placement is the share of the
negative rows that rank below it, and a negative row's is the share of the positive rows that rank
above it. The AUC is the mean placement of either side, and its variance follows from theirs.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from discrim.base import threads
from discrim.core.arrays import Floats, Ints, Mask, cached_rows, spans
from discrim.core.decisions import margins
from discrim.validation.arithmetic import ratio, sum_by
from discrim.validation.intervals import Z_95, auc_score_interval, t_quantile
from discrim.validation.scored import Scored
from discrim.validation.tally import Tallier, Tally

# A curve is thinned to this many points, which is enough to draw it. Its area is from all of them.
_MAX_CURVE_POINTS = 400
# DeLong's interval is trusted once the smaller side's size × min(AUC, 1 − AUC), which is the rows'
# worth of wrong rankings, reaches this. The value is a judgement, like the rule that a binomial
# count must reach 5 for the normal approximation. With fewer, the interval is widened.
_MIN_MISRANKED_ROWS = 5
# Margins that differ by less than this share of their size differ by rounding alone, and are tied.
_TIE_TOLERANCE = 1e-11
# Likewise for rates that agree to this many decimals.
_RATE_DECIMALS = 12
# Above this many rows, the classes' curves are worked out on several threads.
_MAX_UNTHREADED_ROWS = 5000


@dataclass(frozen=True)
class Auc:
    """The area under a ROC curve, with DeLong's variance and 95% limits."""

    auc: float
    variance: float
    low: float
    high: float


@dataclass(frozen=True)
class OperatingPoint:
    """A cut-off, with the true and false positive rates that it gives.

    Rows at or above `value` go to the class. It is a posterior or, for a rule that has none, a
    margin in squared distance.
    """

    value: float
    tpr: float
    fpr: float


@dataclass(frozen=True)
class Roc:
    """The ROC curve of one class against the rest.

    Attributes
    ----------
    area : Auc
        From the pooled scores, with DeLong's interval, as in R's pROC.
    quoted : Auc
        The area to report. Its interval is wider where DeLong's does not hold, and under
        leave-one-out it may be a mean within folds.
    fpr, tpr : arrays of shape (n_points,)
        The false and true positive rates along the curve.
    youden : OperatingPoint
        The cut-off with the greatest sensitivity + specificity.
    least_cost : OperatingPoint
        The cut-off with the least expected cost.
    """

    area: Auc
    quoted: Auc
    fpr: Floats
    tpr: Floats
    youden: OperatingPoint
    least_cost: OperatingPoint


class _AucUncertainty(NamedTuple):
    """What the interval of an AUC is made from."""

    variance: float
    quantile: float  # The number of standard errors in half a 95% interval.
    sizes: Floats  # (2,): the independent observations that are negative, and that are positive.


class RocSample:
    """The scored rows that the tallies kept, from every repeat of a validation together.

    A large table's rows are a sample, drawn with a different chance in each class. For an area
    or a curve, a row is ranked only against the rows of its own repeat.

    Attributes
    ----------
    rows : Scored
        The rows, without their scores.
    margins : array of shape (n_classes, n_samples)
    weights : array of shape (n_samples,)
        Each row's weight, divided by its chance of being in the sample.
    repeats : int
    """

    def __init__(self, tallies: Sequence[Tally], tallier: Tallier, probabilistic: bool) -> None:
        self.tallier = tallier
        self.probabilistic = probabilistic
        self.repeats = len(tallies)
        parts = [part for tally in tallies for part in tally.samples]
        # The scores of thousands of classes are too large to copy whole.
        self.rows = Scored.joined([replace(part, scores=part.scores[:0]) for part in parts])
        self.margins = _joined_margins(parts, len(tallier.keep_probabilities), probabilistic)
        repeat_sizes = [tally.sampled_rows for tally in tallies]
        self._repeat_of_row = np.repeat(np.arange(self.repeats), repeat_sizes)
        self._inverse_chances = 1 / tallier.keep_probabilities[self.rows.codes]
        self.weights = self.rows.weights * self._inverse_chances

    def curves(self, priors: Floats | None, costs: Floats | None) -> list[Roc]:
        """Return each class's curve.

        The `priors`, shape (n_classes,), and `costs`, shape (n_classes, n_classes), affect only the
        cut-off of least cost. Without them, classes count as they occur and every error costs 1.
        """
        n_classes = len(self.margins)
        shares = sum_by(self.rows.codes, self.weights, n_classes) if priors is None else priors
        losses = shares[:, None] * (1 - np.eye(n_classes))
        if costs is not None:
            losses = losses * costs

        def curve_of(label: int) -> Roc:
            # A missed row could go to any other class, so a miss has the mean of those costs.
            miss_cost = losses[label].sum() / (n_classes - 1)
            false_alarm_cost = losses[:, label].sum()
            return self._curve(label, miss_cost, false_alarm_cost)

        threaded = len(self.rows) > _MAX_UNTHREADED_ROWS
        return threads.parallel_map(curve_of, list(range(n_classes)), threaded)

    def within_folds(self, pooled: Sequence[Roc]) -> list[Roc]:
        """Return the `pooled` curves, with points and a quoted area that are means within folds.

        Each of this sample's rows is ranked only against those of its own fold. A class keeps its
        pooled curve if no fold has both positive and negative rows.
        """
        strata = self._repeat_of_row * (self.rows.folds.max() + 1) + self.rows.folds
        curves = []
        for label, (class_margins, curve) in enumerate(zip(self.margins, pooled, strict=True)):
            ranks, _ = _dense_ranks(class_margins)
            positive = self.rows.codes == label
            placements = _placements_within(strata, ranks, positive, self.weights)
            _, quoted = self._areas(positive, placements)
            if not np.isnan(quoted.auc):
                fpr, tpr = self._mean_curve(positive, placements)
                curve = replace(curve, quoted=quoted, fpr=fpr, tpr=tpr)
            curves.append(curve)
        return curves

    def at_cutoffs_of(self, own: Sequence[Roc], others: Sequence[Roc]) -> list[Roc]:
        """Return this sample's `own` curves, with the cut-offs that were chosen on `others`.

        The rates at those cut-offs are measured on this sample's rows.
        """
        curves = []
        for label, (curve, other) in enumerate(zip(own, others, strict=True)):
            youden = self._operating_point(label, other.youden.value)
            least_cost = self._operating_point(label, other.least_cost.value)
            curves.append(replace(curve, youden=youden, least_cost=least_cost))
        return curves

    def _operating_point(self, label: int, cutoff: float) -> OperatingPoint:
        """Return the rates that a cut-off for the class gives on these rows."""
        called_positive = self._on_cutoff_scale(self.margins[label]) >= cutoff
        sides = (self.rows.codes == label).astype(np.intp)
        called_weights = sum_by(sides, self.weights * called_positive, 2)
        fpr, tpr = ratio(called_weights, sum_by(sides, self.weights, 2))
        return OperatingPoint(cutoff, float(tpr), float(fpr))

    def _on_cutoff_scale(self, margins: Floats) -> Floats:
        """Return margins as posteriors or, since a score is −d²/2, as leads in squared distance."""
        return np.asarray(expit(margins)) if self.probabilistic else 2 * margins

    def _curve(self, label: int, miss_cost: float, false_alarm_cost: float) -> Roc:
        """Return one class's curve. The costs are per unit of the two error rates."""
        ranks, distinct_margins = _dense_ranks(self.margins[label])
        positive = self.rows.codes == label

        # One entry for each possible cut-off, from the highest to the lowest.
        tpr = _shares_above_cutoffs(ranks, self.weights * positive)
        fpr = _shares_above_cutoffs(ranks, self.weights * ~positive)
        # A cut-off lies midway between neighbouring scores, as in pROC.
        values = self._on_cutoff_scale(distinct_margins)
        midpoints = (values[1:] + values[:-1]) / 2
        cutoffs = np.concatenate([[np.inf], midpoints[::-1], [-np.inf]])

        def best_point(merits: Floats) -> OperatingPoint:
            # Of equally good cut-offs, this takes the highest.
            best = int(np.nan_to_num(merits).round(_RATE_DECIMALS).argmax())
            return OperatingPoint(float(cutoffs[best]), float(tpr[best]), float(fpr[best]))

        if self.repeats > 1:
            placements = _placements_within(self._repeat_of_row, ranks, positive, self.weights)
            drawn_fpr, drawn_tpr = self._mean_curve(positive, placements)
        else:
            placements = _placements(ranks, positive, self.weights)
            drawn_fpr, drawn_tpr = _thinned(fpr, tpr)
        area, quoted = self._areas(positive, placements)
        savings = ratio(miss_cost * tpr - false_alarm_cost * fpr, miss_cost + false_alarm_cost)
        return Roc(
            area=area,
            quoted=quoted,
            fpr=drawn_fpr,
            tpr=drawn_tpr,
            youden=best_point(tpr - fpr),
            least_cost=best_point(savings),
        )

    def _mean_curve(self, positive: Mask, placements: Floats) -> tuple[Floats, Floats]:
        """Return the false and true positive rates along the mean of several strata's curves.

        The curve steps up for each positive row, at the share of the negative rows in its stratum
        that outrank it. Its area is the strata's mean AUC.
        """
        placed = positive & ~np.isnan(placements)
        outranked_by = (1 - placements[placed]).round(_RATE_DECIMALS)
        step_fprs, step_of_row = np.unique(outranked_by, return_inverse=True)
        heights = sum_by(step_of_row, self.weights[placed]).cumsum()
        step_tprs = ratio(heights, heights[-1:])
        # Each step has two points, at its foot and at its top.
        fpr = np.concatenate([[0], step_fprs.repeat(2), [1]])
        tpr = np.concatenate([[0, 0], step_tprs.repeat(2)])
        return _thinned(fpr, tpr)

    def _areas(self, positive: Mask, placements: Floats) -> tuple[Auc, Auc]:
        """Return the AUC twice: with DeLong's interval, and with the interval to quote.

        Where DeLong's does not hold, the second is widened to take in Newcombe's score interval.
        Rows whose placement is NaN are left out.
        """
        sides = positive.astype(np.intp)
        weights = np.where(np.isnan(placements), 0.0, self.weights)
        placements = np.nan_to_num(placements)
        totals = sum_by(sides, weights, 2)
        means = ratio(sum_by(sides, weights * placements, 2), totals)
        auc = float(means[1])

        deviations = placements - np.nan_to_num(means)[sides]
        if self.tallier.grouped:
            variance, quantile, sizes = self._between_groups(sides, weights, deviations, totals)
        else:
            variance, quantile, sizes = self._between_rows(sides, weights, deviations, totals)
        half_width = quantile * np.sqrt(variance)
        low = float(np.maximum(auc - half_width, 0))
        high = float(np.minimum(auc + half_width, 1))
        delong = Auc(auc, variance, low, high)

        misranked_rows = sizes.min() * min(auc, 1 - auc)
        if np.isnan(misranked_rows) or misranked_rows >= _MIN_MISRANKED_ROWS:
            return delong, delong
        score_low, score_high = auc_score_interval(auc, *sizes.clip(1))
        wider_low = float(np.fmin(score_low, low))
        wider_high = float(np.fmax(score_high, high))
        return delong, Auc(auc, variance, wider_low, wider_high)

    def _between_rows(
        self, sides: Ints, weights: Floats, deviations: Floats, totals: Floats
    ) -> _AucUncertainty:
        """Return DeLong's variance for independent rows, at each side's effective size.

        `sides` is 0 for a negative row and 1 for a positive, and `deviations` are the placements
        less their side's mean. `totals`, shape (2,), are the sides' sums of `weights`.
        """
        # A row with a count is so many observations, each weighted only for the sampling.
        observation_weights = self.weights if self.tallier.whole_rows else self._inverse_chances
        squared_weights = weights * observation_weights
        # These are Kish's sizes. Repeats score the same rows again, and so must not add to them.
        sizes = ratio(totals**2, self.repeats * sum_by(sides, squared_weights, 2))
        squares = sum_by(sides, squared_weights * deviations**2, 2)
        side_variances = ratio(self.repeats * squares * sizes, totals**2 * (sizes - 1))
        return _AucUncertainty(float(side_variances.sum()), Z_95, sizes)

    def _between_groups(
        self, sides: Ints, weights: Floats, deviations: Floats, totals: Floats
    ) -> _AucUncertainty:
        """Return the variance from how placements vary between groups. See `_between_rows`.

        A side's size is the number of groups that have a row on that side.
        """
        _, groups = np.unique(self.rows.groups, return_inverse=True)
        residuals = sum_by(groups, weights * deviations / totals.clip(1e-300)[sides])
        n_groups = len(residuals)
        variance = float(ratio(residuals @ residuals * n_groups, n_groups - 1))
        sizes = [np.count_nonzero(sum_by(groups, sides == side)) for side in (0, 1)]
        return _AucUncertainty(variance, float(t_quantile(n_groups)), np.array(sizes, np.float64))


def _joined_margins(parts: Sequence[Scored], n_classes: int, probabilistic: bool) -> Floats:
    """Return the margins of all the parts' rows, shape (n_classes, n_samples), block by block."""
    joined = np.empty((n_classes, sum(len(part) for part in parts)))
    start = 0
    for part in parts:
        for span in spans(0, len(part), cached_rows(n_classes)):
            scores = part.scores[:, span]
            stop = start + scores.shape[1]
            joined[:, start:stop] = margins(scores, probabilistic)
            start = stop
    return joined


def _dense_ranks(scores: Floats) -> tuple[Ints, Floats]:
    """Return each score's rank from 0 among the distinct scores, and those in ascending order.

    Scores that differ by rounding alone have the same rank.
    """
    order = np.argsort(scores)
    ascending = scores[order].clip(-1e300, 1e300)  # Infinities would have a difference of NaN.
    # A score near zero is a difference of larger ones, and has the rounding error of those.
    quartiles = ascending[[len(order) // 4, -1 - len(order) // 4]]
    typical_size = min(np.abs(quartiles).max(), 1.0)
    tolerances = _TIE_TOLERANCE * (typical_size + np.abs(ascending[1:]))
    starts_rank = np.concatenate([[True], np.diff(ascending) > tolerances])
    ranks = np.empty(len(order), np.intp)
    ranks[order] = starts_rank.cumsum() - 1
    return ranks, ascending[starts_rank]


def _shares_above_cutoffs(ranks: Ints, weights: Floats) -> Floats:
    """Return the share of the weight in the k highest ranks, for k from 0 to all of them."""
    from_the_top = sum_by(ranks, weights)[::-1].cumsum()
    return ratio(np.concatenate([[0], from_the_top]), weights.sum()).clip(0, 1)


def placements_of(margins: Floats, positive: Mask, weights: Floats) -> Floats:
    """Return the placements of rows that are ranked by these margins, shape (n_samples,)."""
    ranks, _ = _dense_ranks(margins)
    return _placements(ranks, positive, weights)


def _placements(ranks: Ints, positive: Mask, weights: Floats) -> Floats:
    """Return the share of the other side that each row is rightly ranked against.

    The result has shape (n_samples,). A tie counts half. It is NaN if the other side is empty.
    """
    positives = sum_by(ranks, weights * positive)
    negatives = sum_by(ranks, weights * ~positive)
    negatives_below = ratio(negatives.cumsum() - negatives / 2, negatives.sum())
    positives_above = 1 - ratio(positives.cumsum() - positives / 2, positives.sum())
    return np.where(positive, negatives_below[ranks], positives_above[ranks])


def _placements_within(strata: Ints, ranks: Ints, positive: Mask, weights: Floats) -> Floats:
    """Return each row's placement among the rows of its own stratum, shape (n_samples,)."""
    placements = np.empty(len(ranks))
    for stratum in np.unique(strata):
        rows = strata == stratum
        _, stratum_ranks = np.unique(ranks[rows], return_inverse=True)
        placements[rows] = _placements(stratum_ranks, positive[rows], weights[rows])
    return placements


def _thinned(fpr: Floats, tpr: Floats) -> tuple[Floats, Floats]:
    """Return at most `_MAX_CURVE_POINTS` of a curve's points, evenly spaced along it."""
    if len(tpr) <= _MAX_CURVE_POINTS:
        return fpr, tpr
    progress = np.nan_to_num(tpr + fpr)  # It rises from 0 to 2 along the curve.
    nearest = np.searchsorted(progress, np.linspace(0, 2, _MAX_CURVE_POINTS))
    kept = np.unique(nearest.clip(max=len(tpr) - 1))
    return fpr[kept], tpr[kept]
