"""What the chart of canonical scores shows: points, spreads, and the rule's regions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from discrim.core import decisions
from discrim.core.arrays import Floats
from discrim.core.canonical import Axes
from discrim.core.given import given_moments
from discrim.core.rows import Batch, Schema
from discrim.rules.rule import Rule


@dataclass(frozen=True)
class ScorePlot:
    """On the first two axes, or the only one."""

    rule: Rule
    axes: Axes
    sample: Batch

    @cached_property
    def scores(self) -> Floats:
        return self.rule.project(self.sample.X, self.axes)[:, :2]

    @property
    def centroids(self) -> Floats:
        return self.axes.centroids[:, :2]

    @cached_property
    def spreads(self) -> list[Floats | None]:
        """Each class's covariance in the plane, where it has one."""
        members = (self.sample.codes == at for at in range(len(self.centroids)))
        return [_spread(self.scores[rows], self.sample.frequencies[rows]) for rows in members]

    @cached_property
    def _plane_rule(self) -> Rule | None:
        covariances = [np.eye(2) if spread is None else spread for spread in self.spreads]
        schema = Schema(["1", "2"], self.rule.moments.schema.classes)
        return self.rule.in_plane(given_moments(schema, self.centroids, covariances, None))

    @property
    def has_regions(self) -> bool:
        return self.axes.count > 1 and self._plane_rule is not None

    def leads(self, points: Floats) -> Floats:
        """Classes × points: each class's lead over the rest, which is positive in its region."""
        assert self._plane_rule is not None
        merits = decisions.merits(self._plane_rule.scores(points), self._plane_rule.costs)
        return decisions.margins(merits.clip(-1e6), False)


def _spread(points: Floats, weights: Floats) -> Floats | None:
    if len(points) < 3:
        return None
    covariance = np.cov(points.T, aweights=weights)
    return covariance if np.linalg.det(covariance) > 1e-12 * np.trace(covariance) ** 2 else None
