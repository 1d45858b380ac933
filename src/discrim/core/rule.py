"""What every fitted rule is, and the kernel that runs one over rows, a block at a time."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from discrim.core import decisions, parallel
from discrim.core.arrays import Floats, Ints, Labels, spans
from discrim.core.canonical import Axes
from discrim.core.lazy import lazy
from discrim.core.moments import Moments
from discrim.core.rows import not_finite
from discrim.messages import Message

_BLOCK_CELLS = 1 << 19


class NotFinite(ArithmeticError):
    """A block's arithmetic met NaN or infinity."""


def finite(values: Floats) -> Floats:
    """Checking a block's results costs less than checking its cells, and finds the same."""
    if not math.isfinite(values.sum()):
        raise NotFinite
    return values


@dataclass(frozen=True, kw_only=True)
class Rule:
    """Gives each row a score for each class, on the scale of a log posterior or of −d²/2."""

    moments: Moments
    priors: Floats | None = None  # None for the rules that have no posteriors.
    costs: Floats | None = None
    notices: Sequence[Message] = ()
    # What the fit chose or kept. With the moments and the options, it rebuilds the rule.
    state: Mapping[str, Any] = field(default_factory=dict)
    axes: Axes | None = None  # For the rules that classify on canonical axes.
    tie: float = decisions.TIE

    def block_scores(self, block: Floats) -> Floats:
        """Scores, classes × rows, for a float64 block."""
        raise NotImplementedError

    def block_distances(self, block: Floats) -> Floats:
        return -2 * self.block_scores(block)

    def block_classes(self, block: Floats) -> Ints:
        return self.decide(self.block_scores(block))

    @property
    def probabilistic(self) -> bool:
        return self.priors is not None

    @property
    def n_classes(self) -> int:
        return len(self.moments.counts)

    @lazy
    def block_size(self) -> int:
        return max(_BLOCK_CELLS // (self.moments.width + 3 * self.n_classes), 16)

    def scores(self, X: Floats) -> Floats:
        """Classes × rows, as the functions in `decisions` take them."""
        return self.over_rows(X, self.block_scores, "F").T

    def distances(self, X: Floats) -> Floats:
        """Rows × classes, as are the posteriors."""
        return self.over_rows(X, self.block_distances)

    def posterior(self, X: Floats) -> Floats:
        return self.over_rows(X, lambda block: decisions.posterior(self.block_scores(block)))

    def log_posterior(self, X: Floats) -> Floats:
        return self.over_rows(X, lambda block: decisions.log_posterior(self.block_scores(block)))

    def decide(self, scores: Floats) -> Ints:
        return decisions.first_best(decisions.merits(scores, self.costs), self.tie)

    def predict(self, X: Floats, labels: Labels) -> Labels:
        return self.over_rows(X, lambda block: labels.take(self.block_classes(block)))

    def project(self, X: Floats, axes: Axes) -> Floats:
        return self.over_rows(X, lambda block: finite(axes.scores(block)).T)

    def over_rows(
        self, X: Floats, work: Callable[[Floats], Floats], order: Literal["C", "F"] = "C"
    ) -> Floats:
        """Apply `work`, whose result has the rows on its last axis, and put the rows first."""

        def run(span: slice) -> Floats:
            return work(X[span].astype(np.float64, copy=False)).T

        def fill(blocks: list[slice]) -> None:
            for span in blocks:
                result[span] = run(span)

        size = self.block_size
        try:
            with np.errstate(invalid="ignore", over="ignore"):
                if len(X) <= size:
                    return np.asarray(run(slice(None)), order=order)
                first = run(slice(0, 1))
                size = -(-len(X) // (2 * -(-len(X) // (2 * size))))
                result = np.empty((len(X), *first.shape[1:]), first.dtype, order)
                blocks = spans(0, len(X), size)
                share = min(-(-len(blocks) // 4), 32)
                parallel.gathered(fill, [blocks[part] for part in spans(0, len(blocks), share)])
                return result
        except NotFinite:
            raise not_finite(X, self.moments.schema.columns) from None


@dataclass(frozen=True, kw_only=True)
class SelectedRule(Rule):
    """A rule on some of the columns."""

    inner: Rule
    columns: Ints

    def block_scores(self, block: Floats) -> Floats:
        return self.inner.block_scores(block[:, self.columns])

    @lazy
    def block_size(self) -> int:
        return self.inner.block_size


@dataclass(frozen=True, kw_only=True)
class EnsembleRule(Rule):
    """The mean of several rules' posteriors or, where they have none, of their distances."""

    members: Sequence[Rule]

    @staticmethod
    def of(members: Sequence[Rule], moments: Moments) -> EnsembleRule:
        first = members[0]
        return EnsembleRule(
            members=members,
            moments=moments,
            priors=first.priors,
            costs=first.costs,
            notices=first.notices,
        )

    def block_scores(self, block: Floats) -> Floats:
        scores = [member.block_scores(block) for member in self.members]
        if not self.probabilistic:
            return np.asarray(np.mean(scores, axis=0))
        return decisions.log_sum(np.array([decisions.log_posterior(each) for each in scores]))

    def block_distances(self, block: Floats) -> Floats:
        return np.asarray(
            np.mean([member.block_distances(block) for member in self.members], axis=0)
        )

    @lazy
    def block_size(self) -> int:
        return self.members[0].block_size
