"""A rule's counterpart for rows with gaps. A row's class plays no part in it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from discrim.base.lazy import lazy
from discrim.core.arrays import Floats
from discrim.core.decisions import log, posterior
from discrim.core.gaps import conditional, filling_metric, gap_block_rows
from discrim.core.kernels.scoring import finite
from discrim.core.moments import Moments
from discrim.core.rank import flat_columns
from discrim.core.whitening import Metric
from discrim.rules.ensemble import EnsembleRule
from discrim.rules.rule import Rule


@dataclass(frozen=True, kw_only=True)
class Marginal(Rule):
    """Exact: a normal class's law on some columns is the normal law of those columns' moments."""

    metrics: Sequence[Metric]  # One for all classes, or one for each that has rows.
    bias: Floats

    @staticmethod
    def pooled(moments: Moments) -> "Marginal":
        """Normal classes with one covariance, in their proportions: what gaps are filled from."""
        varying = np.flatnonzero(~flat_columns(moments, moments.within, moments.n))
        full = moments.dof >= 3 * len(varying)
        metric = filling_metric(moments.within, max(moments.dof, 1.0), varying, full)
        return Marginal(moments=moments, metrics=[metric], bias=log(moments.counts / moments.n))

    @lazy
    def block_size(self) -> int:
        return gap_block_rows(self.moments.width)

    def _by_class(self, block: Floats) -> Iterator[tuple[int, Floats, Floats, Floats]]:
        """Each class's completed residuals, squared distances and change of log-determinant."""
        missing, moments = np.isnan(block), self.moments
        for at, label in enumerate(np.flatnonzero(moments.present).tolist()):
            if at < len(self.metrics):
                metric, given = self.metrics[at], conditional(self.metrics[at], missing)
            residuals = given.complete(block - moments.anchors[label] - moments.offsets[label])
            distances = finite(np.square(metric.whiten(residuals)).sum(axis=1))
            yield label, residuals, distances, given.log_det_change

    def block_distances(self, block: Floats) -> Floats:
        found = np.full((self.n_classes, len(block)), np.inf)
        for label, _, distances, _ in self._by_class(block):
            found[label] = distances
        return found

    def block_scores(self, block: Floats) -> Floats:
        scores = np.full((self.n_classes, len(block)), -np.inf)
        volumes = self.probabilistic and len(self.metrics) > 1
        for label, _, distances, change in self._by_class(block):
            scores[label] = self.bias[label] - 0.5 * (distances + change * volumes)
        return scores

    def block_filled(self, block: Floats) -> Floats:
        """Each gap's expected value: the classes' own, weighted by their posteriors."""
        shares, expected = posterior(self.block_scores(block)), np.zeros(block.shape)
        for label, residuals, _, _ in self._by_class(block):
            expected += shares[label, :, None] * (residuals + self.moments.means[label])
        return np.where(np.isnan(block), expected, block)

    def filled(self, X: Floats) -> Floats:
        lacking = np.flatnonzero(np.isnan(X).any(axis=1))
        if not len(lacking):
            return X
        filled = X.astype(np.float64)
        filled[lacking] = self.over_rows(X[lacking], lambda block: self.block_filled(block).T)
        return filled


@dataclass(frozen=True, kw_only=True)
class _Filling(Rule):
    """For a rule that has no marginal form."""

    whole: Rule
    normal: Marginal

    @lazy
    def block_size(self) -> int:
        return min(self.whole.block_size, self.normal.block_size)

    def block_scores(self, block: Floats) -> Floats:
        return self.whole.block_scores(self.normal.block_filled(block))

    def block_distances(self, block: Floats) -> Floats:
        return self.whole.block_distances(self.normal.block_filled(block))


def for_gaps(rule: Rule) -> Rule:
    moments, priors, costs, tie = rule.moments, rule.priors, rule.costs, rule.tie
    if len(rule.members) > 1:
        return EnsembleRule.of([for_gaps(member) for member in rule.members], moments)
    if (laws := rule.normal_laws) is None:
        normal = Marginal.pooled(moments)
        return _Filling(
            moments=moments, priors=priors, costs=costs, tie=tie, whole=rule, normal=normal
        )
    return Marginal(
        moments=moments, priors=priors, costs=costs, tie=tie, metrics=laws[0], bias=laws[1]
    )
