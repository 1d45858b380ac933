"""ROC for each class against the rest: the curve, the AUC with DeLong's interval, and cut-offs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from discrim.core.arrays import Floats, Ints, Mask
from discrim.core.decisions import margins
from discrim.evaluation.intervals import Z, ratio, resampled_sums, variance
from discrim.evaluation.scored import Scored
from discrim.evaluation.tally import Tallier, Tally
from discrim.runtime import threads

_CURVE_POINTS = 400


@dataclass(frozen=True)
class Auc:
    auc: float
    variance: float
    low: float
    high: float


@dataclass(frozen=True)
class Cutoff:
    """Rows at or above `value`, a posterior or a margin in squared distance, go to the class."""

    value: float
    tpr: float
    fpr: float


@dataclass(frozen=True)
class Roc:
    area: Auc
    fpr: Floats
    tpr: Floats
    youden: Cutoff
    least_cost: Cutoff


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

    def __init__(
        self, tallies: Sequence[Tally], tallier: Tallier, probabilistic: bool, grouped: bool
    ) -> None:
        samples = [tally.sample for tally in tallies]
        self.rows, self.repeats = Scored.joined(samples), len(samples)
        self.repeat = np.repeat(np.arange(len(samples)), [len(sample) for sample in samples])
        self.margins = margins(self.rows.scores, probabilistic)
        self.lifts = 1 / tallier.chances[self.rows.codes]
        self.weights = self.rows.weights * self.lifts
        self.probabilistic, self.grouped, self.seed = probabilistic, grouped, tallier.seed

    def areas_within_folds(self) -> list[Auc]:
        strata = self.repeat * (self.rows.folds.max() + 1) + self.rows.folds
        return [
            self._area(label, _levels(scores)[0], strata)
            for label, scores in enumerate(self.margins)
        ]

    def curves(self, priors: Floats | None, costs: Floats | None) -> list[Roc]:
        classes = len(self.margins)
        shares = np.bincount(self.rows.codes, self.weights, classes) if priors is None else priors
        losses = shares[:, None] * (1 - np.eye(classes)) * (1 if costs is None else costs)
        return threads.gathered(
            lambda label: self._curve(
                label, losses[label].sum() / (classes - 1), losses[:, label].sum()
            ),
            list(range(classes)),
            len(self.rows) > 5000,
        )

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
        scale = np.exp(-np.logaddexp(0, -values)) if self.probabilistic else 2 * values
        edges = np.concatenate([[np.inf], ((scale[1:] + scale[:-1]) / 2)[::-1], [-np.inf]])

        def best(merit: Floats) -> Cutoff:
            at = int(np.nan_to_num(merit).round(12).argmax())
            return Cutoff(float(edges[at]), float(tpr[at]), float(fpr[at]))

        along = np.linspace(0, 2, _CURVE_POINTS)
        shown = np.unique(np.searchsorted(np.nan_to_num(tpr + fpr), along).clip(max=len(tpr) - 1))
        points = slice(None) if len(tpr) <= _CURVE_POINTS else shown
        area = self._area(label, levels, self.repeat if self.repeats > 1 else None)
        thrift = ratio(miss_cost * tpr - false_cost * fpr, miss_cost + false_cost)
        return Roc(area, fpr[points], tpr[points], best(tpr - fpr), best(thrift))

    def _area(self, label: int, levels: Ints, strata: Ints | None) -> Auc:
        """The AUC is the mean placement of either side (DeLong et al., 1988)."""
        positive = self.rows.codes == label
        placements = _placements(levels, positive, self.weights, strata)
        weights, placements = (
            np.where(np.isnan(placements), 0.0, self.weights),
            np.nan_to_num(placements),
        )
        totals = np.bincount(positive, weights, 2)
        means = ratio(np.bincount(positive, weights * placements, 2), totals)
        if self.grouped:
            columns = np.concatenate([positive, positive + 2]).astype(np.intp)
            values = np.concatenate([weights * placements, weights])
            sums = resampled_sums(np.tile(self.rows.groups, 2), columns, values, 4, self.seed)
            spread = float(variance(ratio(sums[:, :2], sums[:, 2:]).sum(axis=1)))
        else:
            squares = np.bincount(
                positive,
                weights * self.lifts * np.square(placements - means[positive.astype(np.intp)]),
                2,
            )
            spread = float(ratio(squares, totals * (totals / self.repeats - 1)).sum())
        auc, half = float(means[1]), Z * np.sqrt(spread)
        return Auc(auc, spread, float(np.maximum(auc - half, 0)), float(np.minimum(auc + half, 1)))
