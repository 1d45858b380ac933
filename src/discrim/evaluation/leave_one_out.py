"""Leave-one-out in closed form: a rank-one update takes each row out of the fit."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from discrim.core import parallel
from discrim.core.arrays import Floats, Ints, Mask, spans
from discrim.core.fisher import Fisher
from discrim.core.gaussian import Distance, Linear, Quadratic
from discrim.core.learner import Learner
from discrim.core.linear import LinearRule
from discrim.core.progress import tracked
from discrim.core.quadratic import QuadraticRule
from discrim.core.rows import Batch, Rows
from discrim.core.rule import Rule
from discrim.evaluation.scored import Scored
from discrim.messages import DiscrimError

# A row with leverage this close to 1 holds nearly all the variance in some direction.
# The update would lose its digits, so that row is refitted.
_LEAST_REMAINDER = 1e-5


class NeedsRefit(Exception):
    """Scoring met a row that `with_refits` must deal with first."""


def has_closed_form(learner: Learner, whole: Rule) -> bool:
    if not isinstance(learner, Linear | Quadratic | Distance | Fisher):
        return False
    asked = (getattr(learner, name, 0) for name in ("pooling", "shrinkage"))
    if any(whole.state.values()) or "auto" in asked:
        return False
    if isinstance(learner, Fisher):
        all_axes = learner.components is None or learner.components >= whole.n_classes - 1
        return (
            all_axes and learner.spread == "pooled" and learner.threshold in ("midpoint", "prior")
        )
    return True


@dataclass(frozen=True)
class LeaveOneOut:
    rule: LinearRule | QuadraticRule
    euclidean: bool
    refits: Mapping[int, Floats | None] = field(default_factory=dict)  # None: it was refused.

    @staticmethod
    def of(learner: Learner, whole: Rule) -> LeaveOneOut:
        assert isinstance(whole, LinearRule | QuadraticRule)
        if isinstance(learner, Fisher):
            # On all its axes, Fisher's rule ranks the classes as the pooled distance does.
            pooled = Distance(shrinkage=0.0).build(whole.moments, None)
            assert isinstance(pooled, LinearRule)
            whole = replace(pooled, bias=whole.bias)
        return LeaveOneOut(
            whole, isinstance(learner, Distance) and learner.covariance == "identity"
        )

    def scored(self, batch: Batch, repeat: int = 0) -> Scored:
        scores, unfitted, delicate = self._update(batch)
        for row, position in zip(
            np.flatnonzero(delicate), batch.positions[delicate].tolist(), strict=True
        ):
            if position not in self.refits:
                raise NeedsRefit
            if (refit := self.refits[position]) is None:
                unfitted[row] = True
            else:
                scores[:, row] = refit
        scores[batch.codes[unfitted], unfitted] = -np.inf
        if unfitted.any():  # The other classes may all have a prior of zero.
            stranded = np.isneginf(scores).all(axis=0)
            scores[:, stranded] = np.where(
                np.arange(len(scores))[:, None] == batch.codes[stranded], -np.inf, 0.0
            )
        return Scored.of(batch, scores, self.rule.decide(scores), unfitted)

    def with_refits(self, learner: Learner, rows: Rows) -> LeaveOneOut:
        delicate = rows.where(lambda batch: self._update(batch)[2]).gather()
        refits: dict[int, Floats | None] = {}
        for row, position in enumerate(tracked(delicate.positions.tolist(), len(delicate))):
            try:
                rule = learner.fit(rows.where(lambda batch, left=position: batch.positions != left))  # type: ignore[misc]
                refits[position] = rule.scores(delicate.X[row : row + 1])[:, 0]
            except DiscrimError:
                refits[position] = None
        return replace(self, refits=refits)

    def _update(self, batch: Batch) -> tuple[Floats, Mask, Mask]:
        """Scores, the rows whose class is lost with them, and the rows that need a refit."""
        scores = np.empty((self.rule.n_classes, len(batch)))
        unfitted, delicate = np.empty((2, len(batch)), bool)
        weights, size = batch.frequencies, self.rule.block_size

        def fill(stretch: slice) -> None:
            X, codes = batch.X[stretch], batch.codes[stretch]
            distances = np.hstack(
                [
                    self.rule.block_distances(X[span].astype(np.float64, copy=False))
                    for span in spans(0, len(X), size)
                ]
            )
            scores[:, stretch], unfitted[stretch], delicate[stretch] = self._without(
                distances, codes, weights[stretch]
            )

        parallel.gathered(fill, spans(0, len(batch), max(size, (1 << 16) // self.rule.n_classes)))
        return scores, unfitted, delicate

    def _without(
        self, distances: Floats, codes: Ints, weights: Floats
    ) -> tuple[Floats, Mask, Mask]:
        """Removing weight w at u from its class mean takes w·stretch·uu' from the scatter.

        The row then lies at stretch·u, stretch = n_j/(n_j − w). Sherman-Morrison gives the rest.
        """
        rule, moments = self.rule, self.rule.moments
        cells = (codes, np.arange(len(codes)))
        own, sizes = distances[cells], moments.counts[codes]
        pooled = isinstance(rule, LinearRule)
        rank = rule.metric.rank if isinstance(rule, LinearRule) else rule.metrics[0].rank
        unfitted = sizes - weights <= (1e-9 * sizes if pooled else rank)
        stretch = np.where(unfitted, 0.0, sizes / np.where(unfitted, 1.0, sizes - weights))
        own[unfitted] = 0.0
        if self.euclidean:
            distances[cells] = own * stretch**2
            return rule.bias[:, None] - 0.5 * distances, unfitted, np.zeros_like(unfitted)

        dof = moments.dof if pooled else (sizes - 1).clip(1e-300)
        shrink = (dof - weights + unfitted) / dof
        pull = weights * stretch / dof
        remainder = 1 - pull * own
        delicate = ((remainder < _LEAST_REMAINDER) | (shrink <= 0)) & ~unfitted
        remainder[delicate], shrink[delicate | (shrink <= 0)] = 1.0, 1.0
        if isinstance(rule, LinearRule):
            products = (own + distances - rule.separations[:, codes]) / 2
            products[~moments.present] = 0.0
            distances += pull / remainder * np.square(products)
            distances[cells] = stretch**2 * own / remainder
            distances *= shrink
        else:
            log_det_change = np.log(remainder) - rank * np.log(shrink)
            distances[cells] = (
                shrink * stretch**2 * own / remainder + log_det_change * rule.probabilistic
            )
        return rule.bias[:, None] - 0.5 * distances, unfitted, delicate
