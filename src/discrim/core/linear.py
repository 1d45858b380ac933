"""Rules with one metric for all classes, whose boundaries are planes."""

from dataclasses import dataclass

import numpy as np

from discrim.core.arrays import Floats, Ints, scores_by_row
from discrim.core.canonical import Axes, canonical_axes
from discrim.core.decisions import TIE, first_best
from discrim.core.lazy import lazy
from discrim.core.rule import Rule, finite
from discrim.core.whitening import Metric

# Terms this large, in units of the within-class variance, cancel to leave an error near 1e-11.
_LARGEST_TERM = 1e5


@dataclass(frozen=True, kw_only=True)
class LinearRule(Rule):
    """Score = −d²/2 + bias, less a term that all classes share.

    That term is never formed: on a far row it would swamp the differences between classes.
    """

    metric: Metric
    bias: Floats  # Log priors or a threshold; −∞ for a class without rows.

    def linear_form(self, gaps: Floats) -> tuple[Floats, Floats]:
        """Coefficients and constants for class means that lie at `gaps` from the origin."""
        whitened = self.metric.whiten(gaps)
        return self.metric.directions(whitened), -0.5 * np.square(whitened).sum(axis=1)

    def functions(self) -> tuple[Floats, Floats]:
        """The classification functions S⁻¹m_j, and their constants with the bias."""
        coefficients, constants = self.linear_form(self.moments.means)
        return coefficients, constants + self.bias

    @lazy
    def _form(self) -> tuple[Floats | None, Floats, Floats, bool]:
        """An origin if one is needed, coefficients, constants, and whether a class is remote."""
        centre, limit = self.moments.centre, _LARGEST_TERM * self.tie / TIE
        coefficients, constants = self.linear_form(self.moments.centred_means)
        remote = bool(-constants.min() > limit)
        by_column = np.ascontiguousarray(coefficients.T)
        if (np.abs(coefficients) @ np.abs(centre)).max() > limit / 100:
            return centre, by_column, constants[:, None], remote
        return None, by_column, (constants - coefficients @ centre)[:, None], remote

    def _unbiased_scores(self, block: Floats) -> Floats:
        origin, coefficients, constants, remote = self._form
        scores = scores_by_row(block if origin is None else block - origin, coefficients)
        finite(scores)
        scores += constants
        if remote:
            # No one origin is near every class, so each row is scored from its nearest mean.
            nearest = self._nearest(scores)
            for label in np.unique(nearest):
                rows, origin = nearest == label, self.moments.means[label]
                coefficients, constants = self.linear_form(self.moments.means_from(origin))
                scores[:, rows] = coefficients @ (block[rows] - origin).T + constants[:, None]
        return scores

    def _nearest(self, scores: Floats) -> Ints:
        present = self.moments.present
        return first_best(
            scores if present.all() else np.where(present[:, None], scores, -np.inf), 0.0
        )

    def block_scores(self, block: Floats) -> Floats:
        scores = self._unbiased_scores(block)
        scores += self.bias[:, None]
        return scores

    def block_textbook_function(self, block: Floats) -> Floats:
        first, second = self._unbiased_scores(block)
        return np.asarray(first - second)

    def block_distances(self, block: Floats) -> Floats:
        scores = self._unbiased_scores(block)
        nearest = self._nearest(scores)
        residuals = block - self.moments.anchors.take(nearest, axis=0)
        residuals -= self.moments.offsets.take(nearest, axis=0)
        whitened = self.metric.whiten(residuals)
        least = finite(np.einsum("ij,ij->i", whitened, whitened))
        distances: Floats = least + 2 * (scores[nearest, np.arange(len(block))] - scores)
        distances[~self.moments.present] = np.inf
        return distances

    @lazy
    def prior_axes(self) -> Axes:
        """Canonical axes that weight the classes by their priors, as in MASS."""
        assert self.priors is not None
        return canonical_axes(self.moments, self.metric, self.priors)

    @lazy
    def separations(self) -> Floats:
        """Squared distances between the class means, classes × classes."""
        whitened = self.metric.whiten(self.moments.centred_means)
        return np.array([np.square(whitened - mean).sum(axis=1) for mean in whitened])
