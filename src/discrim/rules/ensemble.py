"""The average of several rules, as EasyEnsemble fits them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from discrim.base.lazy import lazy
from discrim.core import decisions
from discrim.core.arrays import Floats
from discrim.core.formula import Formula, joined, where
from discrim.core.moments import Moments
from discrim.rules.rule import Rule


@dataclass(frozen=True, kw_only=True)
class EnsembleRule(Rule):
    """The mean of several rules' posteriors or, where they have none, of their distances."""

    averaged: Sequence[Rule]

    @staticmethod
    def of(members: Sequence[Rule], moments: Moments) -> Rule:
        """Return the average of the members, or the only one. `moments` are of all the rows."""
        first = members[0]
        if len(members) == 1:
            return first
        return EnsembleRule(
            averaged=members,
            moments=moments,
            priors=first.priors,
            costs=first.costs,
            notices=first.notices,
        )

    def block_scores(self, block: Floats) -> Floats:
        by_member = [member.block_scores(block) for member in self.members]
        if not self.probabilistic:
            return np.asarray(np.mean(by_member, axis=0))
        log_posteriors = [decisions.log_posterior(scores) for scores in by_member]
        return decisions.log_sum(np.array(log_posteriors))

    def block_distances(self, block: Floats) -> Floats:
        by_member = [member.block_distances(block) for member in self.members]
        return np.asarray(np.mean(by_member, axis=0))

    def formula(self, x: Formula) -> Formula | None:
        by_member = []
        for member in self.members:
            scores = member.formula(x)
            if scores is None:
                return None
            by_member.append(scores)
        if not self.probabilistic:
            return self._mean(by_member)
        # The mean is taken in logarithms, since calibration can raise a posterior that underflows.
        log_posteriors = [scores - scores.log_sum() for scores in by_member]
        top = log_posteriors[0]
        for each in log_posteriors[1:]:
            top = where(top <= each, each, top)
        return top + self._mean([(each - top).exp() for each in log_posteriors]).log()

    def distance_formula(self, x: Formula) -> Formula:
        return self._mean([member.distance_formula(x) for member in self.members])

    def _mean(self, parts: Sequence[Formula]) -> Formula:
        """Return the mean as one product, which SQL writes as one flat sum for each class."""
        return joined(parts) @ np.tile(np.eye(self.n_classes) / len(parts), (len(parts), 1))

    @lazy
    def block_size(self) -> int:
        return self.members[0].block_size

    @property
    def members(self) -> Sequence[Rule]:
        return self.averaged

    def in_plane(self, plane: Moments) -> Rule | None:
        return self.members[0].in_plane(plane)
