"""ROC for each class against the rest: the curve, the AUC with DeLong's interval, and cut-offs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from discrim.base import threads
from discrim.core.arrays import Floats, Ints, Mask, cached_rows, spans
from discrim.core.decisions import margins
from discrim.validation.intervals import Z, auc_score_interval, ratio, student
from discrim.validation.scored import Scored
from discrim.validation.tally import Tallier, Tally

_CURVE_POINTS = 400
# DeLong's interval holds once the smaller side has about so many rows' worth of wrong rankings.
_LEAST_MISRANKED = 5


@dataclass(frozen=True)
class Auc:
    auc: float
    variance: float
    low: float
    high: float


@dataclass(frozen=True)
class OperatingPoint:
    """Rows at or above `value`, a posterior or a margin in squared distance, go to the class."""

    value: float
    tpr: float
    fpr: float


@dataclass(frozen=True)
class Roc:
    area: Auc  # With DeLong's interval, as in pROC.
    quoted: Auc  # With a wider one where that does not hold.
    fpr: Floats
    tpr: Floats
    youden: OperatingPoint
    least_cost: OperatingPoint


def _levels(scores: Floats) -> tuple[Ints, Floats]:
    """Each score's rank among the distinct values, and those values. Rounding breaks no tie."""
    order = np.argsort(scores)
    ordered = scores[order].clip(-1e300, 1e300)
    typical = min(np.abs(ordered[[len(order) // 4, -1 - len(order) // 4]]).max(), 1.0)
    new = np.concatenate([[True], np.diff(ordered) > 1e-11 * (typical + np.abs(ordered[1:]))])
    levels = np.empty(len(order), np.intp)
    levels[order] = new.cumsum() - 1
    return levels, ordered[new]


def _placements(levels: Ints, positive: Mask, weights: Floats, strata: Ints | None) -> Floats:
    """The share of the other side, in its stratum, that each row is ranked rightly against."""
    if strata is not None:
        placements = np.empty(len(levels))
        for stratum in np.unique(strata):
            rows = strata == stratum
            ranks = np.unique(levels[rows], return_inverse=True)[1]
            placements[rows] = _placements(ranks, positive[rows], weights[rows], None)
        return placements
    ups, downs = np.bincount(levels, weights * positive), np.bincount(levels, weights * ~positive)
    below = ratio(downs.cumsum() - downs / 2, downs.sum())
    above = 1 - ratio(ups.cumsum() - ups / 2, ups.sum())
    return np.where(positive, below[levels], above[levels])


class RocSample:
    """The sampled rows of every repeat together. Rows are compared only within their repeat."""

    def __init__(self, tallies: Sequence[Tally], tallier: Tallier, probabilistic: bool) -> None:
        parts = [part for tally in tallies for part in tally.samples]
        # The scores of thousands of classes are too large to copy whole.
        self.rows = Scored.joined([replace(part, scores=part.scores[:0]) for part in parts])
        self.repeats = len(tallies)
        self.repeat = np.repeat(np.arange(self.repeats), [tally.sampled_rows for tally in tallies])
        self.margins, start = np.empty((len(tallier.chances), len(self.rows))), 0
        for part in parts:
            for span in spans(0, len(part), cached_rows(len(part.scores))):
                scores = part.scores[:, span]
                self.margins[:, start : start + scores.shape[1]] = margins(scores, probabilistic)
                start += scores.shape[1]
        self.lifts = 1 / tallier.chances[self.rows.codes]
        self.weights = self.rows.weights * self.lifts
        self.probabilistic, self.tallier = probabilistic, tallier

    def within_folds(self, pooled: Sequence[Roc]) -> list[Roc]:
        """The pooled curves, with each row ranked only against those of its own fold."""
        strata = self.repeat * (self.rows.folds.max() + 1) + self.rows.folds
        found = []
        for label, (scores, curve) in enumerate(zip(self.margins, pooled, strict=True)):
            placements = _placements(
                _levels(scores)[0], self.rows.codes == label, self.weights, strata
            )
            quoted = self._areas(label, placements)[1]
            fpr, tpr = self._placement_curve(label, placements)
            found.append(
                curve if np.isnan(quoted.auc) else replace(curve, quoted=quoted, fpr=fpr, tpr=tpr)
            )
        return found

    def _placement_curve(self, label: int, placements: Floats) -> tuple[Floats, Floats]:
        """A step up for each of the class's rows, at the share of the rest that outranks it.

        It is the mean of the strata's curves, and its area is their mean AUC.
        """
        counted = (self.rows.codes == label) & ~np.isnan(placements)
        steps, places = np.unique((1 - placements[counted]).round(12), return_inverse=True)
        heights = np.bincount(places, self.weights[counted]).cumsum()
        fpr = np.concatenate([[0], steps.repeat(2), [1]])
        return _thinned(fpr, np.concatenate([[0, 0], ratio(heights, heights[-1:]).repeat(2)]))

    def curves(self, priors: Floats | None, costs: Floats | None) -> list[Roc]:
        classes = len(self.margins)
        shares = np.bincount(self.rows.codes, self.weights, classes) if priors is None else priors
        losses = shares[:, None] * (1 - np.eye(classes)) * (1 if costs is None else costs)
        return threads.parallel_map(
            lambda label: self._curve(
                label, losses[label].sum() / (classes - 1), losses[:, label].sum()
            ),
            list(range(classes)),
            len(self.rows) > 5000,
        )

    def at_cutoffs_of(self, own: Sequence[Roc], others: Sequence[Roc]) -> list[Roc]:
        """Its `own` curves, with the cut-offs of `others` and what they give on these rows."""

        def applied(label: int, cutoff: OperatingPoint) -> OperatingPoint:
            called = self._on_cutoff_scale(self.margins[label]) >= cutoff.value
            side = (self.rows.codes == label).astype(np.intp)
            fpr, tpr = ratio(*(np.bincount(side, self.weights * each, 2) for each in (called, 1)))
            return OperatingPoint(cutoff.value, float(tpr), float(fpr))

        return [
            replace(
                curve, youden=applied(at, other.youden), least_cost=applied(at, other.least_cost)
            )
            for at, (curve, other) in enumerate(zip(own, others, strict=True))
        ]

    def _on_cutoff_scale(self, margins: Floats) -> Floats:
        return np.exp(-np.logaddexp(0, -margins)) if self.probabilistic else 2 * margins

    def _curve(self, label: int, miss_cost: float, false_cost: float) -> Roc:
        levels, values = _levels(self.margins[label])
        positive = self.rows.codes == label
        tpr, fpr = (
            ratio(
                np.concatenate([[0], np.bincount(levels, weights)[::-1].cumsum()]), weights.sum()
            ).clip(0, 1)
            for weights in (self.weights * positive, self.weights * ~positive)
        )
        # A cut-off lies midway between neighbouring scores, as in pROC.
        scale = self._on_cutoff_scale(values)
        edges = np.concatenate([[np.inf], ((scale[1:] + scale[:-1]) / 2)[::-1], [-np.inf]])

        def best(merit: Floats) -> OperatingPoint:
            at = int(np.nan_to_num(merit).round(12).argmax())
            return OperatingPoint(float(edges[at]), float(tpr[at]), float(fpr[at]))

        placements = _placements(
            levels, positive, self.weights, self.repeat if self.repeats > 1 else None
        )
        curve = self._placement_curve(label, placements) if self.repeats > 1 else _thinned(fpr, tpr)
        thrift = ratio(miss_cost * tpr - false_cost * fpr, miss_cost + false_cost)
        return Roc(*self._areas(label, placements), *curve, best(tpr - fpr), best(thrift))

    def _areas(self, label: int, placements: Floats) -> tuple[Auc, Auc]:
        """The AUC is the mean placement of either side (DeLong et al., 1988)."""
        side = (self.rows.codes == label).astype(np.intp)
        weights = np.where(np.isnan(placements), 0.0, self.weights)
        placements, totals = np.nan_to_num(placements), np.bincount(side, weights, 2)
        means = ratio(np.bincount(side, weights * placements, 2), totals)
        deviations, auc = placements - np.nan_to_num(means)[side], float(means[1])
        if self.tallier.grouped:
            groups = np.unique(self.rows.groups, return_inverse=True)[1]
            sums = np.bincount(groups, weights * deviations / totals.clip(1e-300)[side])
            sizes = np.array(
                [np.count_nonzero(np.bincount(groups, side == each)) for each in (0, 1)]
            )
            spread, reach = float(ratio(sums @ sums * len(sums), len(sums) - 1)), student(len(sums))
        else:
            lumps = weights * (self.weights if self.tallier.whole_rows else self.lifts)
            sizes = ratio(totals**2, self.repeats * np.bincount(side, lumps, 2))
            squares = np.bincount(side, lumps * deviations**2, 2)
            spread, reach = (
                float(ratio(self.repeats * squares * sizes, totals**2 * (sizes - 1)).sum()),
                np.array(Z),
            )
        half = reach * np.sqrt(spread)
        area = Auc(auc, spread, float(np.maximum(auc - half, 0)), float(np.minimum(auc + half, 1)))
        if np.isnan(sizes.sum() + auc) or sizes.min() * min(auc, 1 - auc) >= _LEAST_MISRANKED:
            return area, area
        low, high = auc_score_interval(auc, *sizes.clip(1))
        return area, replace(
            area, low=float(np.fmin(low, area.low)), high=float(np.fmax(high, area.high))
        )


def _thinned(fpr: Floats, tpr: Floats) -> tuple[Floats, Floats]:
    if len(tpr) <= _CURVE_POINTS:
        return fpr, tpr
    along = np.linspace(0, 2, _CURVE_POINTS)
    shown = np.unique(np.searchsorted(np.nan_to_num(tpr + fpr), along).clip(max=len(tpr) - 1))
    return fpr[shown], tpr[shown]
